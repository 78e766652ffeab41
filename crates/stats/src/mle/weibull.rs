//! The Weibull distribution, whole or from a pivot upwards.

use super::Fitted;
use crate::data::Moments;
use crate::distribution::Single;
use crate::numeric::newton::{Quadratic, minimise};
use crate::numeric::simd::{Points, exp};

/// As the shape falls to zero a truncated Weibull becomes a power law, and its scale underflows.
const LEAST_TAIL_SHAPE: f64 = 0.08;

/// `logs` are the ascending logarithms of the values. The scale is profiled out, which leaves a convex cost.
pub fn fit(logs: Points, moments: Moments, start: f64, pivot: Option<f64>) -> Option<Fitted> {
    let n = moments.count;
    let top = logs.values[logs.values.len() - 1];
    // The mean of (x / max)^shape less the pivot's own, with its two derivatives by the shape.
    let power_mean = |shape: f64| {
        let terms = |y: f64, power: f64| [power, y * power, y * y * power];
        let sums = logs.sum(
            #[inline(always)]
            |ln_x| terms(ln_x - top, exp(shape * (ln_x - top))),
        );
        let cut = pivot.map_or([0.0; 3], |pivot| terms(pivot.ln() - top, (shape * (pivot.ln() - top)).exp()));
        let [value, slope, bend] = std::array::from_fn(|i| sums[i] / n - cut[i]);
        Quadratic { value, gradient: [slope], hessian: [[bend]] }
    };
    let gap = top - moments.ln_x.mean;
    let least = if pivot.is_some() { LEAST_TAIL_SHAPE } else { 1e-4 };
    let minimum = minimise([start], [[least, f64::INFINITY]], |[shape]| {
        let rest = Quadratic {
            value: n * (shape * gap - shape.ln() + 1.0),
            gradient: [n * (gap - 1.0 / shape)],
            hessian: [[n / (shape * shape)]],
        };
        rest.plus_log(n, power_mean(shape))
    })?;
    let [shape] = minimum.at;
    let mean = power_mean(shape);
    let ln_scale = top + mean.value.ln() / shape;

    // The information is diagonal in the shape and the scale at that shape; the delta method does the rest.
    let [shape_error] = minimum.standard_errors();
    let scale_by_shape = (mean.gradient[0] / mean.value - mean.value.ln() / shape) / shape;
    let ln_scale_error = (scale_by_shape * shape_error).hypot(1.0 / (shape * n.sqrt()));
    let scale = ln_scale.exp();
    let loglik = -minimum.local.value - n * moments.ln_x.mean;
    Some(Fitted::new(Single::Weibull { shape, scale }, loglik, [shape_error, scale * ln_scale_error]))
}
