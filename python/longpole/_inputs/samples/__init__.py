"""Samples from a table.

A ``Schema`` says what the table's columns mean, ``extract`` follows it, and ``pool`` joins several inputs.
"""
