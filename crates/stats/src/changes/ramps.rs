//! Tells a slow drift from the staircase of steps that it is first taken for.

use std::ops::{Range, RangeInclusive};

use super::onset::FEWEST_RUNS;
use super::partition::pieces;
use super::robust::{detrended, inflation, jitter, mean, median};
use super::steps::penalty;
use crate::numeric::special::t95;

const SHORTEST: usize = 15;
const MOST_JOINED: usize = 3;
const GRID: usize = 24;

/// Flat before `start`, flat from `end` on, and straight between. A step has `start == end`.
#[derive(Clone, Copy, Debug)]
pub struct Ramp {
    pub start: usize,
    pub end: usize,
}

impl Ramp {
    /// How far along it is at `run`, from 0 to 1.
    pub fn progress(self, run: usize) -> f64 {
        ((run + 1).saturating_sub(self.start) as f64 / (self.end + 1 - self.start) as f64).min(1.0)
    }

    pub fn is_step(self) -> bool {
        self.start == self.end
    }

    /// As seen in the stretch that begins at run `first`.
    pub fn within(self, first: usize) -> Self {
        Self { start: self.start - first, end: self.end - first }
    }
}

/// These cut a series into flat and sloping pieces by turns.
pub fn corners(ramps: &[Ramp]) -> Vec<usize> {
    ramps.iter().flat_map(|ramp| [ramp.start, ramp.end]).collect()
}

/// From where the previous ramp ended to where the next starts.
pub fn room(ramps: &[Ramp], some: Range<usize>, n: usize) -> Range<usize> {
    some.start.checked_sub(1).map_or(0, |previous| ramps[previous].end)
        ..ramps.get(some.end).map_or(n, |next| next.start)
}

/// The values with each straggler replaced by the median of its neighbours, which keeps steps and slopes.
pub fn despiked(values: &[f64], cuts: &[usize]) -> Vec<f64> {
    let despike = |piece: &[f64]| {
        let nearby = |run: usize| median(&piece[run.saturating_sub(5)..piece.len().min(run + 6)]);
        let limit = 2.5 * jitter(piece);
        let tamed = |(run, &x): (usize, &f64)| {
            Some(nearby(run)).filter(|usual| (x - usual).abs() > limit).unwrap_or(x)
        };
        piece.iter().enumerate().map(tamed).collect::<Vec<_>>()
    };
    pieces(cuts, values.len()).flat_map(|piece| despike(&values[piece])).collect()
}

/// Replaces neighbouring `cuts` by one ramp, wherever that explains the values better.
pub fn from_cuts(calm: &[f64], cuts: &[usize]) -> Vec<Ramp> {
    let mut ramps: Vec<Ramp> = cuts.iter().map(|&cut| Ramp { start: cut, end: cut }).collect();
    let mut first = 0;
    while first < ramps.len() {
        let better = |count: usize| Some((count, replacement(calm, &ramps, first..first + count)?));
        let found = (1..=MOST_JOINED.min(ramps.len() - first)).rev().find_map(better);
        if let Some((count, ramp)) = found {
            ramps.splice(first..first + count, [ramp]);
        }
        first = if matches!(found, Some((2.., _))) { first.saturating_sub(1) } else { first + 1 };
    }
    ramps
}

fn replacement(calm: &[f64], ramps: &[Ramp], some: Range<usize>) -> Option<Ramp> {
    let room = room(ramps, some.clone(), calm.len());
    let values = &calm[room.clone()];
    let old: Vec<Ramp> = ramps[some.clone()].iter().map(|ramp| ramp.within(room.start)).collect();
    // A neighbour needs some flat runs to measure its level by.
    let spare = |has_neighbour: bool| if has_neighbour { FEWEST_RUNS } else { 1 };
    let fit = Fit::best(values, spare(some.start > 0)..=values.len() - spare(some.end < ramps.len()))?;
    let squares = |(place, piece): (usize, Range<usize>)| {
        let (piece, level) = (&values[piece.clone()], mean(&values[piece]));
        let residuals =
            if place % 2 == 0 { piece.iter().map(|x| x - level).collect() } else { detrended(piece) };
        residuals.iter().map(|x| x * x).sum::<f64>()
    };
    let stairs: f64 = pieces(&corners(&old), values.len()).enumerate().map(squares).sum();
    let evidence = values.len() as f64 * (stairs / fit.squares).ln();
    // A ramp must clearly beat one step, and is forgiven a little for each further change that it replaces.
    let handicap = if old.iter().all(|ramp| ramp.is_step()) { 0.6 * fit.inflation } else { 0.0 };
    let needed = penalty(calm.len()) * (handicap - 0.75 * (old.len() - 1) as f64);
    (evidence > needed).then_some(Ramp { start: room.start + fit.ramp.start, end: room.start + fit.ramp.end })
}

/// A ramp by least squares.
pub struct Fit {
    pub ramp: Ramp,
    pub before: f64,
    pub after: f64,
    /// Half the width of the 95% interval of `after - before`.
    pub margin: f64,
    pub inflation: f64,
    squares: f64,
}

impl Fit {
    pub fn of(values: &[f64], ramp: Ramp) -> Self {
        let progress: Vec<f64> = (0..values.len()).map(|run| ramp.progress(run)).collect();
        let (middle, level) = (mean(&progress), mean(values));
        let leverage: f64 = progress.iter().map(|p| (p - middle).powi(2)).sum();
        let rise =
            progress.iter().zip(values).map(|(p, x)| (p - middle) * (x - level)).sum::<f64>() / leverage;
        let before = level - rise * middle;
        let residuals: Vec<f64> = progress.iter().zip(values).map(|(p, x)| x - before - rise * p).collect();
        let (squares, freedom) = (residuals.iter().map(|x| x * x).sum::<f64>(), values.len() as f64 - 4.0);
        let inflation = inflation(&residuals);
        // The factor allows for the stragglers removed, and for the two corners being estimates too.
        let margin = 1.5 * t95(freedom) * (squares / freedom * inflation / leverage).sqrt();
        Self { ramp, before, after: before + rise, margin, inflation, squares }
    }

    /// Searches a coarse grid of corners, and then ever finer ones around the best.
    fn best(values: &[f64], allowed: RangeInclusive<usize>) -> Option<Self> {
        let (n, level) = (values.len(), mean(values));
        // Sums of x and of run × x over each prefix give any ramp's fit in constant time.
        let mut sums = vec![(0.0, 0.0)];
        for (run, x) in values.iter().enumerate() {
            sums.push((sums[run].0 + (x - level), sums[run].1 + run as f64 * (x - level)));
        }
        let explained = |&Ramp { start, end }: &Ramp| {
            let (length, flat) = ((end - start) as f64, (n - end) as f64);
            let within = sums[end].1 - sums[start].1 + (1.0 - start as f64) * (sums[end].0 - sums[start].0);
            let moment = within / (length + 1.0) - sums[end].0;
            let squares = length * (2.0 * length + 1.0) / (6.0 * (length + 1.0)) + flat;
            moment * moment / (squares - (length / 2.0 + flat).powi(2) / n as f64)
        };
        let (first, last) = allowed.into_inner();
        let (mut best, mut reach) = (Ramp { start: n / 2, end: n / 2 }, n);
        while reach > 1 {
            let stride = reach.div_ceil(GRID);
            let near = move |corner: usize| {
                (0..=2 * GRID).map(move |place| {
                    (corner + place * stride).saturating_sub(GRID * stride).clamp(first, last)
                })
            };
            let ramps = near(best.start).flat_map(|start| near(best.end).map(move |end| Ramp { start, end }));
            let scored = ramps.filter(|ramp| ramp.start <= ramp.end).map(|ramp| (explained(&ramp), ramp));
            (best, reach) = (scored.max_by(|a, b| a.0.total_cmp(&b.0))?.1, stride);
        }
        (best.end - best.start >= SHORTEST).then(|| Self::of(values, best))
    }
}
