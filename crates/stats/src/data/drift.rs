//! A change of level during the run.

use serde::Serialize;

use super::dependence::Series;
use super::{Ordered, Spread};

const BATCHES: usize = 16;
/// Of 13 splits with 14 degrees of freedom, the largest t exceeds this by chance about once in 500 samples.
const SIGNIFICANT_T: f64 = 5.0;

#[derive(Clone, Serialize)]
pub struct Drift {
    /// The row that best divides the run in two, counting from zero.
    pub row: usize,
    pub median_before: f64,
    pub median_after: f64,
}

impl Drift {
    /// Compares the mean ranks of long batches, which short-range dependence hardly affects.
    pub fn find(values: &[f64], ordered: &Ordered, series: &Series) -> Option<Self> {
        if values.len() < 3 * BATCHES {
            return None;
        }
        let start = |batch: usize| batch * values.len() / BATCHES;
        let mean_rank = |batch: usize| {
            let cells = &series.cell_of[start(batch)..start(batch + 1)];
            cells.iter().map(|&cell| series.levels[usize::from(cell)]).sum::<f64>() / cells.len() as f64
        };
        let means: Vec<f64> = (0..BATCHES).map(mean_rank).collect();
        let splits = (2..=BATCHES - 2).map(|split| (split, student_t(&means[..split], &means[split..])));
        let (split, _) = splits.filter(|&(_, t)| t > SIGNIFICANT_T).max_by(|a, b| a.1.total_cmp(&b.1))?;
        let row = start(split);
        let (median_before, median_after) = (median(&values[..row]), median(&values[row..]));
        let matters = (median_after - median_before).abs() > 0.25 * ordered.cells.centre_and_spread(1.0).1;
        matters.then_some(Self { row, median_before, median_after })
    }
}

fn student_t(a: &[f64], b: &[f64]) -> f64 {
    let spread = |values: &[f64]| {
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        Spread {
            mean,
            variance: values.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / values.len() as f64,
        }
    };
    let (n, m, a, b) = (a.len() as f64, b.len() as f64, spread(a), spread(b));
    let pooled = (n * a.variance + m * b.variance) / (n + m - 2.0);
    (a.mean - b.mean).abs() / (pooled * (1.0 / n + 1.0 / m)).sqrt()
}

fn median(values: &[f64]) -> f64 {
    *values.to_vec().select_nth_unstable_by(values.len() / 2, f64::total_cmp).1
}
