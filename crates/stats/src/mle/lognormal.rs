//! The log-normal distribution, whole or from a pivot upwards.

use super::{Fitted, symmetric};
use crate::data::Moments;
use crate::distribution::Single;
use crate::numeric::newton::{Quadratic, minimise};
use crate::numeric::special::{normal_ln_pdf, normal_sf};

/// How many deviations the pivot may lie from the median. Far above it, the tail is a power law.
const CUTS: [f64; 2] = [-8.0, 12.0];

pub fn fit(moments: Moments) -> Fitted {
    let of_logs = symmetric::normal(moments.ln_x, moments.count);
    Fitted {
        distribution: Single::LogNormal { meanlog: moments.ln_x.mean, sdlog: moments.ln_x.variance.sqrt() },
        loglik: of_logs.loglik - moments.count * moments.ln_x.mean,
        ..of_logs
    }
}

pub fn fit_above(moments: Moments, pivot: f64) -> Option<Fitted> {
    let excess = moments.ln_x.mean - pivot.ln();
    let square = 1.0 + moments.ln_x.variance / (excess * excess);
    // With the pivot at `cut` deviations, the best excess / sdlog solves a quadratic equation.
    let precision = |cut: f64| ((cut * cut + 4.0 * square).sqrt() - cut) / (2.0 * square);
    let cost = |[cut]: [f64; 1]| {
        let u = precision(cut);
        moments.count * (normal_sf(cut).ln() - u.ln() - normal_ln_pdf(cut) + cut * u + square * u * u / 2.0)
    };
    let minimum = minimise([0.0], [CUTS], |at| Quadratic::by_differences(at, cost))?;
    let sdlog = excess / precision(minimum.at[0]);
    let distribution = Single::LogNormal { meanlog: pivot.ln() - minimum.at[0] * sdlog, sdlog };
    Some(Fitted::new(
        distribution,
        -minimum.local.value - moments.count * (excess.ln() + moments.ln_x.mean),
        [],
    ))
}
