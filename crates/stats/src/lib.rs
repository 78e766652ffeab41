//! Distributions, fits and order statistics.
