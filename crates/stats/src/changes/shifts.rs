//! The size, the date and the clearness of each step and drift.

use serde::Serialize;

use super::leaps::Leap;
use super::onset::{FEWEST_RUNS, Onset};
use super::ramps::{Fit, Ramp, room};
use super::robust::{Level, jitter};
use super::steps::{chance_anywhere, dependence, rank_statistic};

/// In spreads of the noisier side.
const APART: f64 = 4.0;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Shift {
    #[serde(flatten)]
    pub onset: Onset,
    /// The run at which a drift reached its end.
    pub until: Option<usize>,
    pub before: f64,
    pub after: f64,
    /// Half the widths of their 95% intervals.
    pub before_margin: f64,
    pub after_margin: f64,
    /// Of the runs before.
    pub spread: f64,
    pub p_value: f64,
}

pub fn measure(values: &[f64], calm: &[f64], ramps: &[Ramp]) -> Vec<Shift> {
    let measured = |place: usize| {
        let room = room(ramps, place..place + 1, values.len());
        let ramp = ramps[place].within(room.start);
        let shift = match ramp.is_step() {
            true => step(&values[room.clone()], ramp, values.len()),
            false => drift(&values[room.clone()], &calm[room.clone()], ramp, values.len()),
        };
        Shift {
            onset: shift.onset.shifted(room.start),
            until: shift.until.map(|run| room.start + run),
            ..shift
        }
    };
    let beyond_rounding = |shift: &Shift| (shift.after - shift.before).abs() > 1e-12 * shift.before.abs();
    (0..ramps.len()).map(measured).filter(beyond_rounding).collect()
}

fn step(values: &[f64], ramp: Ramp, n: usize) -> Shift {
    let cut = ramp.start;
    let (before, after) = (Level::of(&values[..cut]), Level::of(&values[cut..]));
    let inflation = dependence(values, &[cut]);
    let mut statistic = rank_statistic(values, |run| ramp.progress(run), inflation);
    let apart = (after.median - before.median).abs() > APART * before.spread.max(after.spread);
    if apart || Leap::at(values, cut).is_some() {
        // Neither side is a streak of stragglers, so the size of the step is evidence too.
        let spreads = ((after.median - before.median) / before.pooled_spread(after)).abs().min(1e9);
        let runs = before.runs + after.runs;
        statistic = statistic.max(runs * (spreads.powi(2) * before.runs * after.runs / runs.powi(2)).ln_1p());
    }
    // A few runs can agree by chance, so they are trusted no further than the noise on both sides allows.
    let margin = |level: Level| {
        let least = if level.runs < 10.0 { before.pooled_spread(after) } else { 0.0 };
        Level { spread: level.spread.max(least), ..level }.margin(inflation)
    };
    Shift {
        onset: Onset::of_step(values, cut, inflation).including(cut),
        until: None,
        before: before.median,
        after: after.median,
        before_margin: margin(before),
        after_margin: margin(after),
        spread: before.spread,
        p_value: chance_anywhere(statistic, n),
    }
}

fn drift(values: &[f64], calm: &[f64], ramp: Ramp, n: usize) -> Shift {
    let (fit, spread) = (Fit::of(calm, ramp), jitter(values));
    // Nobody can tell where it began, over the runs that it needs to climb out of the noise.
    let length = (ramp.end - ramp.start) as f64;
    let blur = (length * (1.5 * spread / (fit.after - fit.before).abs()).min(0.5)) as usize + FEWEST_RUNS;
    Shift {
        onset: Onset {
            index: ramp.start,
            earliest: ramp.start.saturating_sub(blur),
            latest: ramp.end.min(ramp.start + blur),
        },
        until: Some(ramp.end),
        before: fit.before,
        after: fit.after,
        before_margin: 0.0,
        after_margin: fit.margin,
        spread,
        p_value: chance_anywhere(rank_statistic(values, |run| ramp.progress(run), fit.inflation), n),
    }
}
