//! Serial dependence, measured on ranks so that a heavy tail cannot dominate it.

use std::f64::consts::PI;

use rayon::prelude::*;
use serde::Serialize;

use super::Cells;
use crate::numeric::simd::{CHUNK, dot};

/// Values above this level count as extreme.
const EXTREME: f64 = 0.95;

/// The sample in time order, with each value replaced by the index of its cell.
pub struct Series {
    pub cell_of: Vec<u16>,
    /// Each cell's middle rank, between zero and one.
    pub levels: Vec<f64>,
}

impl Series {
    pub fn new(values: &[f64], cells: &Cells) -> Self {
        let tops: Vec<f64> = cells.as_slice().iter().map(|cell| cell.max).collect();
        let find = |x: &f64| tops.partition_point(|top| top < x) as u16;
        Self {
            cell_of: values.par_iter().with_min_len(CHUNK).map(find).collect(),
            levels: cells.ranks().windows(2).map(|r| r[0].midpoint(r[1]) / cells.total()).collect(),
        }
    }

    /// A function of each value's level, less its mean.
    pub fn centred(&self, of_level: impl Fn(f64) -> f64) -> Vec<f64> {
        let table: Vec<f64> = self.levels.iter().map(|&level| of_level(level)).collect();
        let scores = self.cell_of.iter().map(|&cell| table[usize::from(cell)]);
        let mean = scores.clone().sum::<f64>() / self.cell_of.len() as f64;
        scores.map(|score| score - mean).collect()
    }

    fn is_sorted(&self) -> bool {
        self.cell_of.is_sorted() || self.cell_of.iter().rev().is_sorted()
    }

    /// The correlation time of "above this level or not".
    pub fn exceedance_time(&self, threshold: f64) -> f64 {
        correlation_time(&self.centred(|level| f64::from(level > threshold)))
    }

    /// The intervals estimator of Ferro and Segers (2003): one over the mean size of a cluster of extremes.
    fn extremal_index(&self) -> Option<f64> {
        let extreme = |&row: &usize| self.levels[usize::from(self.cell_of[row])] > EXTREME;
        let rows: Vec<usize> = (0..self.cell_of.len()).filter(extreme).collect();
        if rows.len() < 10 {
            return None;
        }
        let gaps = rows.windows(2).map(|pair| (pair[1] - pair[0]) as f64);
        let (first, second) =
            gaps.fold((0.0, 0.0), |(a, b), gap| (a + gap - 1.0, b + (gap - 1.0) * (gap - 2.0)));
        let clustered_whole = 1.0 / rows.len() as f64;
        Some(if second > 0.0 {
            (2.0 * first * first / ((rows.len() - 1) as f64 * second)).min(1.0)
        } else {
            clustered_whole
        })
    }
}

#[derive(Clone, Serialize)]
pub struct Dependence {
    /// The values only rise or only fall, so their order says nothing about time.
    pub sorted: bool,
    pub lag1: f64,
    /// How many consecutive values are worth one independent value. Exactly one unless that is disproved.
    pub correlation_time: f64,
    pub extremal_index: Option<f64>,
    /// The correlation time of what a fit leaves unexplained, after it has absorbed location and scale.
    #[serde(skip)]
    pub residual_time: f64,
}

impl Dependence {
    pub fn new(series: &Series) -> Self {
        let noise = (series.cell_of.len() as f64).sqrt().recip();
        let ranks = series.centred(|level| level);
        let lag1 = dot(&ranks, &ranks[1..]) / dot(&ranks, &ranks);
        let body = correlation_time(&ranks);
        drop(ranks);
        let tail = series.exceedance_time(EXTREME);
        let sorted = series.is_sorted();
        let correlated = lag1 > (3.0 * noise).max(0.1)
            || body > 1.0 + (16.0 * noise).max(0.25)
            || tail > 1.0 + (30.0 * noise).max(0.25);
        let dependent = correlated && !sorted;
        let residual = || correlation_time(&series.centred(|level| (3.0 * PI * level).cos()));
        Self {
            sorted,
            lag1,
            correlation_time: if dependent { body.max(tail) } else { 1.0 },
            extremal_index: series.extremal_index().filter(|_| !sorted),
            residual_time: if dependent { residual() } else { 1.0 },
        }
    }

    pub fn is_present(&self) -> bool {
        self.correlation_time > 1.0
    }
}

/// One plus twice the sum of the autocorrelations, cut off by the initial positive sequence of Geyer (1992).
fn correlation_time(centred: &[f64]) -> f64 {
    const LAGS: usize = 16;
    const BATCH: usize = 8;
    let covariance = |lag: usize| dot(centred, &centred[lag.min(centred.len())..]);
    let variance = covariance(0);
    let mut time = -1.0f64;
    for lag in (0..LAGS).step_by(2) {
        let pair = covariance(lag) + covariance(lag + 1);
        if pair <= 1e-12 * centred.len() as f64 {
            return time.max(1.0);
        }
        time += 2.0 * pair / variance;
    }
    // The memory is long. Sums of batches have the same long-run variance in fewer lags.
    let batches: Vec<f64> = centred.chunks(BATCH).map(|batch| batch.iter().sum()).collect();
    time.max(correlation_time(&batches) * dot(&batches, &batches) / variance).max(1.0)
}
