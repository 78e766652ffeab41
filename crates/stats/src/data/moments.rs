//! The sufficient statistics of most families, in a form that merges without cancellation.

use crate::numeric::simd::{self, Points};

#[derive(Clone, Copy, Default)]
pub struct Spread {
    pub mean: f64,
    pub variance: f64,
}

impl Spread {
    /// The spread of a mixture in which `other` has the given share.
    fn mixed(self, other: Self, share: f64) -> Self {
        let gap = other.mean - self.mean;
        Self {
            mean: self.mean + share * gap,
            variance: (1.0 - share) * (self.variance + share * gap * gap) + share * other.variance,
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Moments {
    pub count: f64,
    pub x: Spread,
    /// NaN unless every value is positive.
    pub ln_x: Spread,
}

impl Moments {
    pub fn of(sorted: &[f64]) -> Self {
        let count = sorted.len() as f64;
        let (first, ln_first) = (sorted[0], simd::ln(sorted[0]));
        let [d, dd, l, ll] = if sorted.last() == Some(&first) {
            [0.0; 4]
        } else {
            Points::each_once(sorted).sum(
                #[inline(always)]
                |x| {
                    let (d, l) = (x - first, simd::ln(x) - ln_first);
                    [d, d * d, l, l * l]
                },
            )
        };
        let spread = |origin: f64, sum: f64, squares: f64| Spread {
            mean: origin + sum / count,
            variance: (squares / count - (sum / count).powi(2)).max(0.0),
        };
        Self { count, x: spread(first, d, dd), ln_x: spread(ln_first, l, ll) }
    }

    pub fn merged(self, other: Self) -> Self {
        let count = self.count + other.count;
        let share = other.count / count;
        Self { count, x: self.x.mixed(other.x, share), ln_x: self.ln_x.mixed(other.ln_x, share) }
    }
}
