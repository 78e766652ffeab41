"""Samples from a table.

A ``Recipe`` says what the table's columns mean, ``extract`` follows it, and ``pool`` joins several inputs.
"""
