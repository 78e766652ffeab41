//! The gamma and exponential distributions, whole or from a pivot upwards.

use special::Gamma;

use super::Fitted;
use crate::data::Moments;
use crate::distribution::Single;
use crate::numeric::newton::{Quadratic, minimise};
use crate::numeric::special::{gamma_sf, ln_gamma};

/// Beyond this shape the distribution is as good as normal, and its CDF is slow and inexact.
const MAX_SHAPE: f64 = 1e5;
const TAIL_SHAPES: [f64; 2] = [0.05, 2e3];

pub fn exponential(moments: Moments, from: f64) -> Fitted {
    let rate = (moments.x.mean - from).recip();
    Fitted::new(
        Single::Exponential { rate },
        moments.count * (rate.ln() - 1.0),
        [rate / moments.count.sqrt()],
    )
}

fn mean_ln_pdf(moments: Moments, shape: f64, rate: f64) -> f64 {
    shape * (rate.ln() + moments.ln_x.mean) - moments.ln_x.mean - rate * moments.x.mean - ln_gamma(shape)
}

pub fn fit(moments: Moments) -> Option<Fitted> {
    let gap = moments.x.mean.ln() - moments.ln_x.mean;
    if gap < 0.5 / MAX_SHAPE {
        return None;
    }
    // Newton's method on 1 / shape, in which ln shape - digamma(shape) = gap is nearly linear (Minka, 2002).
    let mut shape = 0.5 / gap;
    for _ in 0..8 {
        let miss = shape.ln() - shape.digamma() - gap;
        shape = (shape.recip() + miss / (shape - shape * shape * shape.trigamma())).recip();
    }
    let rate = shape / moments.x.mean;
    let information = moments.count * (shape * shape.trigamma() - 1.0);
    let errors = [(shape / information).sqrt(), rate * (shape.trigamma() / information).sqrt()];
    Some(Fitted::new(
        Single::Gamma { shape, rate },
        moments.count * mean_ln_pdf(moments, shape, rate),
        errors,
    ))
}

pub fn fit_above(moments: Moments, pivot: f64) -> Option<Fitted> {
    // Over a narrow tail, shape and rate are nearly collinear. The curvature and the slope of the log
    // density at the mean are not, and the cost stays convex in them.
    let (mean, excess) = (moments.x.mean, moments.x.mean - pivot);
    let shape_per_curvature = (mean / excess).powi(2);
    let parameters = |[curvature, slope]: [f64; 2]| {
        let shape = 1.0 + curvature * shape_per_curvature;
        (shape, slope / excess + (shape - 1.0) / mean)
    };
    let cost = |at: [f64; 2]| {
        let (shape, rate) = parameters(at);
        moments.count * (gamma_sf(shape, rate * pivot).ln() - mean_ln_pdf(moments, shape, rate) - excess.ln())
    };
    let bounds = [TAIL_SHAPES.map(|shape| (shape - 1.0) / shape_per_curvature), [-10.0, 10.0]];
    let minimum = minimise([0.0, 1.0], bounds, |at| Quadratic::by_differences(at, cost))?;
    let (shape, rate) = parameters(minimum.at);
    Some(Fitted::new(Single::Gamma { shape, rate }, -minimum.local.value - moments.count * excess.ln(), []))
}
