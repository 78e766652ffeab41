//! Special functions, defined for every argument so that no input can cause a panic.

use std::f64::consts::{PI, SQRT_2};

use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::function::{beta, erf, gamma};

/// The normal quantile that leaves 2.5% above it.
pub const Z95: f64 = 1.959_963_984_540_054;

pub fn ln_gamma(x: f64) -> f64 {
    libm::lgamma(x)
}

pub fn normal_ln_pdf(z: f64) -> f64 {
    -0.5 * (z * z + (2.0 * PI).ln())
}

pub fn normal_sf(z: f64) -> f64 {
    0.5 * libm::erfc(z / SQRT_2)
}

pub fn normal_isf(s: f64) -> f64 {
    SQRT_2 * erf::erfc_inv(2.0 * s)
}

/// Student's counterpart of [`Z95`].
pub fn t95(freedom: f64) -> f64 {
    StudentsT::new(0.0, 1.0, freedom).map_or(f64::NAN, |t| t.inverse_cdf(0.975))
}

pub fn gamma_cdf(shape: f64, x: f64) -> f64 {
    match x {
        ..=0.0 => 0.0,
        // statrs takes a tiny argument for zero, which is far off when the shape is small.
        ..1e-12 => (shape * x.ln() - ln_gamma(shape + 1.0)).exp(),
        f64::INFINITY => 1.0,
        _ => gamma::checked_gamma_lr(shape, x).unwrap_or(f64::NAN),
    }
}

pub fn gamma_sf(shape: f64, x: f64) -> f64 {
    if x < 1e-12 || x == f64::INFINITY {
        return 1.0 - gamma_cdf(shape, x);
    }
    gamma::checked_gamma_ur(shape, x).unwrap_or(f64::NAN)
}

/// The `x` with `below` of the standard gamma distribution under it and `above` over it.
pub fn gamma_quantile(shape: f64, below: f64, above: f64) -> f64 {
    if below <= 0.0 || above <= 0.0 {
        return if below <= 0.0 { 0.0 } else { f64::INFINITY };
    }
    let upper = above < below;
    let z = if upper { normal_isf(above) } else { -normal_isf(below) };
    let wilson_hilferty = shape * (1.0 - 1.0 / (9.0 * shape) + z / (3.0 * shape.sqrt())).powi(3);
    let near_zero = (below.ln() + ln_gamma(shape + 1.0)) / shape;
    let mut ln_x = wilson_hilferty.ln().max(near_zero);
    // Both tails are log-concave in ln x, so Newton's method converges from any start.
    for _ in 0..100 {
        let x = ln_x.exp();
        let (tail, wanted) = if upper { (gamma_sf(shape, x), above) } else { (gamma_cdf(shape, x), below) };
        let slope = (shape * ln_x - x - ln_gamma(shape)).exp() / tail;
        let step = if tail > 0.0 { ((tail / wanted).ln() / slope).clamp(-1.0, 1.0) } else { -0.02 };
        ln_x += if upper { step } else { -step };
        if step.abs() < 1e-12 || step.is_nan() {
            break;
        }
    }
    ln_x.exp()
}

/// The chance of more than `allowed` events in `trials`, each with chance `p`.
pub fn binomial_sf(allowed: u64, trials: u64, p: f64) -> f64 {
    match allowed {
        _ if allowed >= trials => 0.0,
        0 => -(trials as f64 * (-p).ln_1p()).exp_m1(),
        _ => beta::checked_beta_reg(allowed as f64 + 1.0, (trials - allowed) as f64, p).unwrap_or(f64::NAN),
    }
}

/// `(e^(shape * x) - 1) / shape`, which tends to `x` as the shape tends to zero.
pub fn box_cox(x: f64, shape: f64) -> f64 {
    if shape == 0.0 { x } else { (shape * x).exp_m1() / shape }
}
