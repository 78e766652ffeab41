"""Runs kernels on a schedule, collects them, and raises alerts."""
