"""Fits, predictions and scores, over the native core. The mathematics is in crates/stats."""
