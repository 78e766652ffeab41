//! The mathematics of longpole, with no I/O and no Python. `docs/internals/methods.md` states each method.
//!
//! Each module builds on those before it:
//!
//! - [`numeric`]: vectorised sums, Newton's method, special functions;
//! - [`distribution`]: the families and the splice;
//! - [`data`]: a sample, its compressed cells, its diagnosis and its bootstrap;
//! - [`mle`]: maximum likelihood for each model;
//! - [`inference`]: intervals, goodness of fit and the ranking;
//! - [`prediction`]: the slowest of N;
//! - [`changes`]: when a series of benchmark results changed.

pub mod changes;
pub mod data;
pub mod distribution;
pub mod inference;
pub mod mle;
pub mod numeric;
pub mod prediction;
