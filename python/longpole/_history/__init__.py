"""Runs over time: the store, importing, comparing and watching."""
