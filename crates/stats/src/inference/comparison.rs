//! Student's t for Welch's test, at any number of degrees of freedom.

use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::numeric::special::{normal_isf, normal_sf};

/// Beyond this, the incomplete beta function loses more digits than the normal approximation does.
const NEARLY_NORMAL: f64 = 1e5;

/// The chance of a value above `t`.
pub fn student_sf(t: f64, freedom: f64) -> f64 {
    if t.is_nan() {
        return t;
    }
    if freedom > NEARLY_NORMAL {
        let squared = (freedom - 0.5) * (t * t / freedom).ln_1p();
        return normal_sf(squared.sqrt().copysign(t));
    }
    StudentsT::new(0.0, 1.0, freedom).map_or(f64::NAN, |student| student.sf(t))
}

/// The value that is exceeded with this `chance`, which is at most one half.
pub fn student_isf(chance: f64, freedom: f64) -> f64 {
    if !(chance > 0.0 && chance <= 0.5 && freedom >= 1.0) {
        return f64::NAN;
    }
    // It lies between the normal's and Cauchy's.
    let (mut low, mut high) = (normal_isf(chance), chance.recip());
    while high - low > 1e-12 * high.max(1.0) {
        let middle = low.midpoint(high);
        if student_sf(middle, freedom) > chance { low = middle } else { high = middle }
    }
    high
}
