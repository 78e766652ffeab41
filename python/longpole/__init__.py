"""Measure a file system's response times, model their tail, and predict the slowest of N."""
