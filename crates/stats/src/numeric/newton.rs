//! Damped Newton minimisation of a negative log-likelihood, within a box.

use std::array::from_fn;

pub type Matrix<const N: usize> = [[f64; N]; N];

const MAX_STEPS: usize = 200;

/// A function's value and first two derivatives at one point.
#[derive(Clone, Copy)]
pub struct Quadratic<const N: usize> {
    pub value: f64,
    pub gradient: [f64; N],
    pub hessian: Matrix<N>,
}

#[derive(Clone, Copy)]
pub struct Minimum<const N: usize> {
    pub at: [f64; N],
    pub local: Quadratic<N>,
    /// The coordinates that rest against the box.
    pub pinned: [bool; N],
}

impl<const N: usize> Quadratic<N> {
    /// By central differences, for functions that are cheap and whose arguments are of order one.
    pub fn by_differences(at: [f64; N], f: impl Fn([f64; N]) -> f64) -> Self {
        const H: f64 = 2e-4;
        let moved =
            |i: usize, j: usize, by: f64| f(from_fn(|k| at[k] + if k == i || k == j { by } else { 0.0 }));
        let value = f(at);
        let sides: [[f64; 2]; N] = from_fn(|i| [moved(i, i, H), moved(i, i, -H)]);
        let bend = |[ahead, behind]: [f64; 2]| (ahead - 2.0 * value + behind) / (H * H);
        let mut hessian = [[0.0; N]; N];
        for i in 0..N {
            hessian[i][i] = bend(sides[i]);
            for j in 0..i {
                let along_both = bend([moved(i, j, H), moved(i, j, -H)]);
                hessian[i][j] = (along_both - hessian[i][i] - hessian[j][j]) / 2.0;
                hessian[j][i] = hessian[i][j];
            }
        }
        Self { value, gradient: sides.map(|[ahead, behind]| (ahead - behind) / (2.0 * H)), hessian }
    }

    /// This function plus `weight` times the logarithm of `other`.
    pub fn plus_log(self, weight: f64, other: Self) -> Self {
        let slope = other.gradient.map(|g| g / other.value);
        let bend = |i: usize, j: usize| other.hessian[i][j] / other.value - slope[i] * slope[j];
        Self {
            value: self.value + weight * other.value.ln(),
            gradient: from_fn(|i| self.gradient[i] + weight * slope[i]),
            hessian: from_fn(|i| from_fn(|j| self.hessian[i][j] + weight * bend(i, j))),
        }
    }

    fn is_finite(&self) -> bool {
        self.value.is_finite() && self.hessian.iter().flatten().chain(&self.gradient).all(|v| v.is_finite())
    }

    /// Solves `(H + damping * |diag H|) x = right` over the free coordinates, if that is positive definite.
    pub fn solve(&self, right: [f64; N], pinned: [bool; N], damping: f64) -> Option<[f64; N]> {
        let mut x: [f64; N] = from_fn(|i| if pinned[i] { 0.0 } else { right[i] });
        let mut rows: Matrix<N> = from_fn(|i| {
            from_fn(|j| match (i == j, pinned[i] || pinned[j]) {
                (true, true) => 1.0,
                (false, true) => 0.0,
                (true, false) => self.hessian[i][i] + damping * self.hessian[i][i].abs(),
                (false, false) => self.hessian[i][j],
            })
        });
        for i in 0..N {
            let pivot = rows[i];
            if pivot[i] <= 0.0 {
                return None;
            }
            for j in (0..N).filter(|&j| j != i) {
                let factor = rows[j][i] / pivot[i];
                rows[j] = from_fn(|k| rows[j][k] - factor * pivot[k]);
                x[j] -= factor * x[i];
            }
        }
        Some(from_fn(|i| x[i] / rows[i][i]))
    }
}

impl<const N: usize> Minimum<N> {
    /// The inverse of the observed information. Pinned coordinates do not vary.
    pub fn covariance(&self) -> Matrix<N> {
        let column = |i| self.local.solve(from_fn(|j| f64::from(i == j)), self.pinned, 0.0);
        from_fn(|i| column(i).unwrap_or([f64::NAN; N]))
    }

    pub fn standard_errors(&self) -> [f64; N] {
        let covariance = self.covariance();
        from_fn(|i| covariance[i][i].sqrt())
    }
}

/// A local minimum of `objective`, which is not finite outside its domain. `None` if there is none in reach.
/// Equal bounds fix a coordinate.
pub fn minimise<const N: usize>(
    start: [f64; N],
    bounds: [[f64; 2]; N],
    objective: impl Fn([f64; N]) -> Quadratic<N>,
) -> Option<Minimum<N>> {
    let confine = |point: [f64; N]| from_fn(|i| point[i].clamp(bounds[i][0], bounds[i][1]));
    let mut at: [f64; N] = confine(start);
    let mut local = Some(objective(at)).filter(Quadratic::is_finite)?;
    for _ in 0..MAX_STEPS {
        let downhill = local.gradient.map(|g| -g);
        let leaves =
            |i: usize, by: f64| (by <= 0.0 && at[i] <= bounds[i][0]) || (by >= 0.0 && at[i] >= bounds[i][1]);
        let damped = |pinned| {
            let mut dampings = [0.0, 1e-3, 1e-2, 0.1, 0.5, 2.0, 10.0, 1e3, 1e6].into_iter();
            dampings.find_map(|damping| Some((local.solve(downhill, pinned, damping)?, damping == 0.0)))
        };
        let pinned: [bool; N] = from_fn(|i| leaves(i, downhill[i]));
        let (step, _) = damped(pinned)?;
        // The step may lead out of the box even where the slope does not.
        let pinned = from_fn(|i| pinned[i] || leaves(i, step[i]));
        let (step, convex) = damped(pinned)?;
        // Twice the gain that the step promises, in units of log-likelihood.
        let decrement: f64 = (0..N).map(|i| step[i] * downhill[i]).sum();
        let here = convex.then_some(Minimum { at, local, pinned });
        if decrement < 1e-11 + 1e-15 * local.value.abs() {
            return here;
        }
        let lengths = std::iter::successors(Some(1.0), |length| Some(length * 0.4));
        let lower = lengths.take_while(|length| length * decrement > 1e-12).take(40).find_map(|length| {
            let next: [f64; N] = confine(from_fn(|i| at[i] + length * step[i]));
            let there = objective(next);
            (there.is_finite() && there.value < local.value).then_some((next, there))
        });
        match lower {
            Some(next) => (at, local) = next,
            // Rounding hides the last sliver of gain.
            None => return here.filter(|_| decrement < 1e-3),
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    const FREE: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

    fn valley(at: [f64; 2]) -> Quadratic<2> {
        Quadratic::by_differences(at, |[x, y]| (1.0 - x).powi(2) + 10.0 * (y - x * x).powi(2))
    }

    #[test]
    fn follows_a_curved_valley() {
        let [x, y] = minimise([-1.2, 2.0], [FREE; 2], valley).unwrap().at;
        assert!((x - 1.0).abs() < 1e-4 && (y - 1.0).abs() < 1e-4, "{x} {y}");
    }

    #[test]
    fn stops_at_the_box_and_says_so() {
        let minimum = minimise([0.0, 0.0], [[-1.0, 0.5], FREE], valley).unwrap();
        assert_eq!((minimum.at[0], minimum.pinned), (0.5, [true, false]));
        assert!((minimum.at[1] - 0.25).abs() < 1e-5);
    }

    #[test]
    fn finds_nothing_on_an_endless_slope() {
        assert!(minimise([1.0], [FREE], |at| Quadratic::by_differences(at, |[x]| -x * x)).is_none());
    }
}
