//! When a series of benchmark results changed. `docs/internals/methods.md` states the method.
//!
//! `steps` and then `leaps` cut the series into levels, and `ramps` joins staircases into drifts. What is
//! left around the resulting `baseline` shows the `tails` and the extreme runs.

mod baseline;
mod leaps;
mod onset;
mod partition;
mod ramps;
mod robust;
mod shifts;
mod steps;
mod tails;

use serde::Serialize;

use baseline::Baseline;
pub use baseline::Extreme;
pub use onset::Onset;
pub use shifts::Shift;
pub use steps::LEAST_SHIFT;
pub use tails::Tail;

#[derive(Debug, Default, Serialize)]
pub struct Detected {
    pub changes: Vec<Shift>,
    pub tails: Vec<Tail>,
    pub extremes: Vec<Extreme>,
}

/// `values` are finite, and in time order. `worse` is 1 if larger is worse, -1 if smaller is, or else 0.
pub fn detect(values: &[f64], worse: i8) -> Detected {
    if values.len() < steps::SHORTEST + onset::FEWEST_RUNS {
        return Detected::default();
    }
    let mut cuts = steps::cuts(values);
    steps::subdivide(values, &mut cuts, leaps::cuts);
    let calm = if cuts.is_empty() { values.to_vec() } else { ramps::despiked(values, &cuts) };
    let ramps = ramps::from_cuts(&calm, &cuts);
    let baseline = Baseline::new(values, &calm, &ramps);
    let sides = [1, -1].into_iter().filter(|&side| side != -worse);
    let mut tails: Vec<Tail> =
        sides.flat_map(|side| tails::find(values, &baseline, f64::from(side))).collect();
    tails.sort_by_key(|tail| tail.shift.onset.index);
    Detected { changes: shifts::measure(values, &calm, &ramps), tails, extremes: baseline.extremes(values) }
}
