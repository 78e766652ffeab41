//! The normal and Cauchy distributions, whole or cut to a window as a splice's head.

use std::f64::consts::PI;

use super::Fitted;
use crate::data::Spread;
use crate::distribution::Single;
use crate::numeric::newton::{Quadratic, minimise};
use crate::numeric::simd::{Points, ln};
use crate::numeric::special::{normal_ln_pdf, normal_sf};

/// Location and ln scale of a head, in units of its own spread. A head that only rises would push them for good.
const HEAD_BOUNDS: [[f64; 2]; 2] = [[-12.0, 12.0], [-4.0, 3.0]];

/// Turns sums of `[f, f', z f', f'', z f'', z² f'']`, where `z = (x - location) / scale`, into the
/// derivatives of `n ln scale + Σ f(z)` by location and ln scale.
pub fn location_scale([f, f1, zf1, f2, zf2, zzf2]: [f64; 6], n: f64, scale: f64) -> Quadratic<2> {
    let cross = (zf2 + f1) / scale;
    Quadratic {
        value: n * scale.ln() + f,
        gradient: [-f1 / scale, n - zf1],
        hessian: [[f2 / (scale * scale), cross], [cross, zzf2 + zf1]],
    }
}

#[inline(always)]
fn with_powers(z: f64, [f, f1, f2]: [f64; 3]) -> [f64; 6] {
    [f, f1, z * f1, f2, z * f2, z * z * f2]
}

/// The probability between two points, given the standard CDF with its two derivatives.
fn mass(window: [f64; 2], location: f64, scale: f64, cdf: impl Fn(f64) -> [f64; 3]) -> Quadratic<2> {
    let [low, high] = window.map(|x| (x - location) / scale).map(|z| match z {
        f64::NEG_INFINITY => [0.0; 6],
        _ => with_powers(z, cdf(z)),
    });
    location_scale(std::array::from_fn(|i| high[i] - low[i]), 0.0, scale)
}

pub fn normal(Spread { mean, variance }: Spread, n: f64) -> Fitted {
    let sd = variance.sqrt();
    let loglik = n * (normal_ln_pdf(1.0) - sd.ln());
    Fitted::new(Single::Normal { mean, sd }, loglik, [sd / n.sqrt(), sd / (2.0 * n).sqrt()])
}

pub fn normal_within(Spread { mean, variance }: Spread, n: f64, window: [f64; 2]) -> Option<Fitted> {
    let unit = variance.sqrt();
    let window = window.map(|x| (x - mean) / unit);
    let minimum = minimise([0.0, 0.0], HEAD_BOUNDS, |[location, ln_scale]| {
        let scale = ln_scale.exp();
        let (z, zz) = (-location / scale, (1.0 + location * location) / (scale * scale));
        let sums = [zz / 2.0 - normal_ln_pdf(0.0), z, zz, 1.0, z, zz].map(|mean| n * mean);
        let cdf = |z: f64| [normal_sf(-z), normal_ln_pdf(z).exp(), -z * normal_ln_pdf(z).exp()];
        location_scale(sums, n, scale).plus_log(n, mass(window, location, scale, cdf))
    })?;
    let distribution = Single::Normal { mean: mean + unit * minimum.at[0], sd: unit * minimum.at[1].exp() };
    Some(Fitted::new(distribution, -minimum.local.value - n * unit.ln(), []))
}

pub fn cauchy(points: Points, (centre, unit): (f64, f64), window: Option<[f64; 2]>) -> Option<Fitted> {
    let n = points.total();
    let window = window.map(|window| window.map(|x| (x - centre) / unit));
    let bounds = if window.is_some() { HEAD_BOUNDS } else { [[-1e6, 1e6], [-12.0, 12.0]] };
    let minimum = minimise([0.0, 0.0], bounds, |[location, ln_scale]| {
        let scale = ln_scale.exp();
        let (origin, per_scale) = (centre + unit * location, (unit * scale).recip());
        let sums = points.sum(
            #[inline(always)]
            |x| {
                let z = (x - origin) * per_scale;
                let r = 1.0 / (1.0 + z * z);
                with_powers(z, [ln(PI * (1.0 + z * z)), 2.0 * z * r, 2.0 * (1.0 - z * z) * r * r])
            },
        );
        let cdf = |z: f64| {
            let r = 1.0 / (1.0 + z * z);
            [0.5 + z.atan() / PI, r / PI, -2.0 * z * r * r / PI]
        };
        let whole = location_scale(sums, n, scale);
        window.map_or(whole, |window| whole.plus_log(n, mass(window, location, scale, cdf)))
    })?;
    // When half the values tie, the best Cauchy distribution is a spike on them.
    let inside = window.is_none_or(|[low, high]| (low..=high).contains(&minimum.at[0]));
    if inside && minimum.at[1] <= bounds[1][0] {
        return None;
    }
    let (location, scale) = (centre + unit * minimum.at[0], unit * minimum.at[1].exp());
    let errors = minimum.standard_errors();
    let loglik = -minimum.local.value - n * unit.ln();
    Some(Fitted::new(Single::Cauchy { location, scale }, loglik, [unit * errors[0], scale * errors[1]]))
}
