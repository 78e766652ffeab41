"""Tails, the model of storage, and statistics. The mathematics is in ``crates/stats``."""
