//! The generalised extreme value distribution, and Gumbel's as its case of shape zero.

use super::Fitted;
use super::symmetric::location_scale;
use crate::data::Cells;
use crate::distribution::{Continuous, Gev, Single};
use crate::numeric::newton::{Minimum, Quadratic, minimise};
use crate::numeric::simd::{Points, exp, ln, polynomial};

/// Below -1 the likelihood is unbounded. It also grows for good as the shape does, if the minimum is tied.
pub const SHAPES: [f64; 2] = [-0.999, 8.0];
/// Below this shape the estimate is not asymptotically normal (Smith, 1985).
pub const LEAST_REGULAR_SHAPE: f64 = -0.5;

/// The negative log-likelihood over `[location, ln scale, shape]`, in units of `frame`.
pub struct Likelihood<'a> {
    points: Points<'a>,
    n: f64,
    frame: Gev,
    pub bounds: [[f64; 2]; 3],
}

impl<'a> Likelihood<'a> {
    /// `None` unless `around` is a GEV or a Gumbel distribution.
    pub fn new(points: Points<'a>, around: Single) -> Option<Self> {
        let shapes = if matches!(around, Single::Gumbel { .. }) { [0.0; 2] } else { SHAPES };
        let bounds = [[f64::NEG_INFINITY, f64::INFINITY], [-25.0, 60.0], shapes];
        Some(Self { points, n: points.total(), frame: around.as_gev()?, bounds })
    }

    pub fn gev_at(&self, [loc, ln_scale, shape]: [f64; 3]) -> Gev {
        Gev { loc: self.frame.loc + loc * self.frame.scale, scale: self.frame.scale * ln_scale.exp(), shape }
    }

    pub fn at(&self, theta: [f64; 3]) -> Quadratic<3> {
        let Gev { loc, scale, shape } = self.gev_at(theta);
        let per_scale = scale.recip();
        let [f, f_z, zf_z, f_zz, zf_zz, zzf_zz, f_s, f_zs, zf_zs, f_ss] = self.points.sum(
            #[inline(always)]
            |x| terms((x - loc) * per_scale, shape),
        );
        let scale = theta[1].exp();
        let plane = location_scale([f, f_z, zf_z, f_zz, zf_zz, zzf_zz], self.n, scale);
        let ([g0, g1], [[h00, h01], [_, h11]]) = (plane.gradient, plane.hessian);
        let (h02, h12) = (-f_zs / scale, -zf_zs);
        Quadratic {
            value: plane.value,
            gradient: [g0, g1, f_s],
            hessian: [[h00, h01, h02], [h01, h11, h12], [h02, h12, f_ss]],
        }
    }

    /// The regular maximum of the likelihood that is reached from the frame, if there is one.
    pub fn maximise(&self) -> Option<Minimum<3>> {
        // A wider scale brings every value into the support, and near enough for a Newton step to be sound.
        let ends = [self.points.values[0], self.points.values[self.points.values.len() - 1]];
        let reaches = |ln_scale: &f64| {
            let [low, high] = ends.map(|x| self.gev_at([0.0, *ln_scale, self.frame.shape]).reduce(x));
            low > -(self.n.ln() + 3.0) && high < 50.0 * self.n
        };
        let ln_scale = (0..600).map(|step| 0.1 * f64::from(step)).find(reaches)?;
        let minimum = minimise([0.0, ln_scale, self.frame.shape], self.bounds, |theta| self.at(theta))?;
        (minimum.pinned == [false, false, self.is_gumbel()]).then_some(minimum)
    }

    fn is_gumbel(&self) -> bool {
        self.bounds[2] == [0.0; 2]
    }
}

/// One value's share `f` of the negative log-likelihood, with its derivatives by `z` and by the shape `s`.
#[inline(always)]
fn terms(z: f64, s: f64) -> [f64; 10] {
    // The reduced variate is y = z * l(a), where a = s * z and l(a) = ln(1 + a) / a.
    let a = s * z;
    let both = 1.0 / (a * (1.0 + a));
    let near_zero = a.abs() < 2e-3;
    let pick = |series: f64, direct: f64| if near_zero { series } else { direct };
    let (per_a, r) = (both * (1.0 + a), pick(polynomial(a, [1.0, -1.0, 1.0, -1.0, 1.0]), both * a));
    let l = pick(polynomial(a, [1.0, -1.0 / 2.0, 1.0 / 3.0, -1.0 / 4.0, 1.0 / 5.0]), ln(1.0 + a) * per_a);
    let l1 = pick(polynomial(a, [-1.0 / 2.0, 2.0 / 3.0, -3.0 / 4.0, 4.0 / 5.0]), (r - l) * per_a);
    let l2 = pick(polynomial(a, [2.0 / 3.0, -3.0 / 2.0, 12.0 / 5.0]), -(r * r + 2.0 * l1) * per_a);
    let (y, y_s, y_ss) = (z * l, z * z * l1, z * z * z * l2);

    let e = exp(-y);
    let f_y = 1.0 + s - e;
    let f_z = f_y * r;
    let f_zz = (e - f_y * s) * r * r;
    let f_zs = (e * y_s + 1.0 - f_z * z) * r;
    let (f_s, f_ss) = (y + f_y * y_s, (2.0 + e * y_s) * y_s + f_y * y_ss);
    [(1.0 + s) * y + e, f_z, z * f_z, f_zz, z * f_zz, z * z * f_zz, f_s, f_zs, z * f_zs, f_ss]
}

/// Climbs from `start`, a GEV or a Gumbel distribution, to the best of the same family. Points must ascend.
pub fn refine(points: Points, start: Single) -> Option<Fitted> {
    let likelihood = Likelihood::new(points, start)?;
    let minimum = likelihood.maximise()?;
    let (gev, unit) = (likelihood.gev_at(minimum.at), likelihood.frame.scale);
    let loglik = -minimum.local.value - likelihood.n * unit.ln();
    let [loc, ln_scale, shape] = minimum.standard_errors();
    let errors = [loc * unit, ln_scale * gev.scale, shape];
    Some(if likelihood.is_gumbel() {
        Fitted::new(Single::Gumbel { loc: gev.loc, scale: gev.scale }, loglik, [errors[0], errors[1]])
    } else if gev.shape < LEAST_REGULAR_SHAPE {
        Fitted::new(Single::Gev(gev), loglik, [])
    } else {
        Fitted::new(Single::Gev(gev), loglik, errors)
    })
}

pub fn fit(cells: &Cells) -> Option<Fitted> {
    // The GEV's quantiles at the reduced variates -1, 0.5 and 2 are spaced in the ratio e^(1.5 shape).
    let [low, middle, high] = [-1.0f64, 0.5, 2.0].map(|y| cells.quantile((-(-y).exp()).exp()));
    let by_quantiles = ((high - middle) / (middle - low)).ln() / 1.5;
    let shape = if by_quantiles.is_nan() { 0.1 } else { by_quantiles.clamp(-0.7, 3.0) };
    let from = |shape: f64| refine(cells.points(cells.all()), Single::Gev(through_quartiles(cells, shape)));
    match from(shape) {
        Some(fitted) if follows_quantiles(&fitted, cells) => Some(fitted),
        // Data that is unlike any GEV, such as a mixture, can have several local maxima.
        first => {
            let others = [-0.6, 0.0, 0.7, 2.0].into_iter().filter_map(from);
            others.chain(first).max_by(|a, b| a.loglik.total_cmp(&b.loglik))
        }
    }
}

pub fn fit_gumbel(cells: &Cells) -> Option<Fitted> {
    let Gev { loc, scale, .. } = through_quartiles(cells, 0.0);
    refine(cells.points(cells.all()), Single::Gumbel { loc, scale })
}

/// The GEV of this shape that has the cells' median and interquartile range.
fn through_quartiles(cells: &Cells, shape: f64) -> Gev {
    let (median, half_range) = cells.centre_and_spread(1.0);
    let [low, middle, high] =
        [0.25f64, 0.5, 0.75].map(|p| Gev { loc: 0.0, scale: 1.0, shape }.expand(-(-p.ln()).ln()));
    let scale = 2.0 * half_range / (high - low);
    Gev { loc: median - scale * middle, scale, shape }
}

fn follows_quantiles(fitted: &Fitted, cells: &Cells) -> bool {
    let mut deciles = (1..10).map(|tenths| f64::from(tenths) / 10.0);
    deciles.all(|p| (fitted.distribution.cdf(cells.quantile(p)) - p).abs() < 0.05)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn derivatives_match_differences_on_both_sides_of_shape_zero() {
        let values = [-1.1, -0.3, 0.0, 0.004, 0.7, 2.5];
        let frame = Single::Gev(Gev { loc: 0.0, scale: 1.0, shape: 0.0 });
        let likelihood = Likelihood::new(Points::each_once(&values), frame).unwrap();
        for shape in [-0.3, -1e-3, 0.0, 1e-9, 0.002, 0.5] {
            let exact = likelihood.at([0.004, 0.2, shape]);
            let rough = Quadratic::by_differences([0.004, 0.2, shape], |theta| likelihood.at(theta).value);
            let flat = |q: Quadratic<3>| q.gradient.into_iter().chain(q.hessian.into_iter().flatten());
            assert!(flat(exact).zip(flat(rough)).all(|(a, b)| (a - b).abs() < 1e-3), "shape {shape}");
        }
    }
}
