//! Steps so large and clean that three runs prove them. Ranks need seven, however large the step.

use super::onset::FEWEST_RUNS;
use super::robust::{Level, jitter, median, quantile};
use super::steps::SHORTEST;

/// How many earlier runs say what is usual.
const MEMORY: usize = 100;
/// Where more runs than this share stray as far, three come in a row now and then.
const RARE: f64 = 0.02;
/// So many runs prove a leap of so many spreads.
const PROOFS: [(usize, f64); 2] = [(FEWEST_RUNS, 5.5), (SHORTEST, 4.0)];

/// The cuts in a stretch where ranks found none.
pub fn cuts(values: &[f64]) -> Vec<usize> {
    let (n, mut cuts) = (values.len(), Vec::new());
    if n < SHORTEST + FEWEST_RUNS {
        return cuts;
    }
    let jitter = jitter(values);
    let (mut start, mut run) = (0, SHORTEST);
    while run + FEWEST_RUNS <= n {
        // A quick look spares most runs the real one.
        let gaps = values[run..run + FEWEST_RUNS].iter().map(|x| x - values[run - 1]);
        let jumps = gaps.clone().all(|gap| gap.abs() > jitter) && gaps.sum::<f64>().abs() > 7.0 * jitter;
        if jumps && let Some(leap) = Leap::at(&values[start..], run - start) {
            let length = leap.length(&values[run..]);
            if length.is_none_or(|length| length >= SHORTEST && leap.is_rare(values)) {
                cuts.push(run);
                cuts.extend(length.map(|length| run + length));
                start = cuts[cuts.len() - 1];
            }
            run = (run + length.unwrap_or(0)).max(start + SHORTEST - 1);
        }
        run += 1;
    }
    cuts
}

pub struct Leap {
    halfway: f64,
    shift: f64,
}

impl Leap {
    /// The one that begins at `run`, if any.
    pub fn at(values: &[f64], run: usize) -> Option<Self> {
        let before = &values[run.saturating_sub(MEMORY)..run];
        let usual = Level::of(before);
        let proven = |(runs, spreads): (usize, f64)| {
            let after = values.get(run..run + runs)?;
            let shift = median(after) - usual.median;
            let leap = Self { halfway: usual.median + shift / 2.0, shift };
            // The spread of a few runs may be far too small.
            let large = shift.abs() > spreads * usual.spread * (1.0 + 5.0 / usual.runs);
            let level = quantile(after, 1.0) - quantile(after, 0.0) < 0.7 * shift.abs();
            let sudden = after.iter().all(|&x| leap.holds(x)) && !leap.holds(values[run - 1]);
            (large && level && sudden && leap.is_rare(before)).then_some(leap)
        };
        PROOFS.into_iter().find_map(proven).filter(|_| run >= SHORTEST)
    }

    fn holds(&self, value: f64) -> bool {
        (value - self.halfway) / self.shift > 0.0
    }

    /// Whether `values` seldom go there for less than a lasting stay.
    fn is_rare(&self, values: &[f64]) -> bool {
        let visits = values.split(|&x| !self.holds(x)).map(<[f64]>::len);
        visits.filter(|&runs| runs < SHORTEST).sum::<usize>() as f64 <= RARE * values.len() as f64
    }

    /// For how many runs it held, if it has ended.
    fn length(&self, after: &[f64]) -> Option<usize> {
        after.windows(FEWEST_RUNS).position(|runs| !runs.iter().any(|&x| self.holds(x)))
    }
}
