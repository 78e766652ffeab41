//! Sums over many values, vectorised for the processor found at run time.
//!
//! libm's `ln` and `exp` are opaque calls, which stop a loop from being vectorised, and the SIMD crates
//! that have them fix the instruction set at compile time. Hence the two branch-free versions here.
//! The order of additions is fixed, so neither the processor nor the number of cores changes a sum.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use multiversion::multiversion;
use rayon::prelude::*;

/// Values per parallel task. Shorter work never touches the thread pool.
pub const CHUNK: usize = 1 << 15;
const LANES: usize = 32;
const TWO_TO_52: f64 = (1u64 << 52) as f64;

/// Values, each with the number of times that it occurs.
#[derive(Clone, Copy)]
pub struct Points<'a> {
    pub values: &'a [f64],
    counts: Option<&'a [f64]>,
}

impl<'a> Points<'a> {
    pub fn each_once(values: &'a [f64]) -> Self {
        Self { values, counts: None }
    }

    pub fn counted(values: &'a [f64], counts: &'a [f64]) -> Self {
        Self { values, counts: Some(counts) }
    }

    pub fn total(&self) -> f64 {
        self.counts.map_or(self.values.len() as f64, |counts| Points::each_once(counts).sum(|c| [c])[0])
    }

    /// Sums `K` terms at once. Mark `terms` `#[inline(always)]` and keep it free of calls.
    pub fn sum<const K: usize>(&self, terms: impl Fn(f64) -> [f64; K] + Sync + Copy) -> [f64; K] {
        if self.counts.is_some() || self.values.len() <= CHUNK {
            return sum_in_lanes(self.values, self.counts, terms);
        }
        let parts: Vec<_> =
            self.values.par_chunks(CHUNK).map(|part| sum_in_lanes(part, None, terms)).collect();
        std::array::from_fn(|k| parts.iter().map(|part| part[k]).sum())
    }
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
#[allow(clippy::needless_range_loop, reason = "with iterators, the compiler leaves this loop scalar")]
fn sum_in_lanes<const K: usize, F: Fn(f64) -> [f64; K]>(
    values: &[f64],
    counts: Option<&[f64]>,
    terms: F,
) -> [f64; K] {
    let mut lanes = [[0.0; LANES]; K];
    let mut last = ([0.0; LANES], [0.0; LANES]);
    for start in (0..values.len()).step_by(LANES) {
        let counts = counts.map_or(&[1.0; LANES][..], |counts| &counts[start..]);
        let (values, counts) = match (values[start..].first_chunk::<LANES>(), counts.first_chunk::<LANES>()) {
            (Some(values), Some(counts)) => (values, counts),
            // The last block is filled up with a value that counts for nothing.
            _ => {
                let rest = values.len() - start;
                last.0.fill(values[start]);
                last.0[..rest].copy_from_slice(&values[start..]);
                last.1[..rest].copy_from_slice(&counts[..rest]);
                (&last.0, &last.1)
            }
        };
        for lane in 0..LANES {
            let terms = terms(values[lane]);
            for k in 0..K {
                lanes[k][lane] += counts[lane] * terms[k];
            }
        }
    }
    let mut sums = [0.0; K];
    for lane in 0..LANES {
        for k in 0..K {
            sums[k] += lanes[k][lane];
        }
    }
    sums
}

/// The logarithm of each value.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
pub fn logarithms(values: &[f64]) -> Vec<f64> {
    let mut logs = values.to_vec();
    for x in &mut logs {
        *x = ln(*x);
    }
    logs
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let shared = a.len().min(b.len());
    sum_in_lanes(&a[..shared], Some(b), |x| [x])[0]
}

/// The natural logarithm of a normal positive number. NaN for zero and below.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    const ATANH: [f64; 10] = {
        let (mut terms, mut i) = ([1.0; 10], 1);
        while i < terms.len() {
            terms[i] /= (2 * i + 1) as f64;
            i += 1;
        }
        terms
    };
    // Split x into 2^exponent * m with m within a factor √2 of one; then ln m = 2 atanh((m - 1) / (m + 1)).
    let bits = x.to_bits().wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let exponent = f64::from_bits(bits >> 52 | TWO_TO_52.to_bits()) - (TWO_TO_52 + 1023.0);
    let m = f64::from_bits((bits & ((1 << 52) - 1)) + FRAC_1_SQRT_2.to_bits());
    let s = (m - 1.0) / (m + 1.0);
    let result = exponent * LN_2 + 2.0 * s * polynomial(s * s, ATANH);
    if x > 0.0 { result } else { f64::NAN }
}

/// `e^x`, with `x` held within ±700.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    const ROUNDER: f64 = 1.5 * TWO_TO_52;
    const TAYLOR: [f64; 13] = {
        let (mut terms, mut i) = ([1.0; 13], 1);
        while i < terms.len() {
            terms[i] = terms[i - 1] / i as f64;
            i += 1;
        }
        terms
    };
    let x = x.clamp(-700.0, 700.0);
    // Adding ROUNDER leaves the nearest whole power of two in the low bits.
    let power = x * LOG2_E + ROUNDER;
    let remainder = x - (power - ROUNDER) * LN_2;
    polynomial(remainder, TAYLOR) * f64::from_bits(power.to_bits().wrapping_add(1023) << 52)
}

/// Coefficients start from the constant. Even and odd powers run as two chains, which halves the latency.
#[inline(always)]
pub fn polynomial<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    let mut chains = [0.0; 2];
    for power in (0..N).rev() {
        let chain = &mut chains[power % 2];
        *chain = if power + 2 < N { *chain * (x * x) + coefficients[power] } else { coefficients[power] };
    }
    chains[0] + x * chains[1]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ln_and_exp_agree_with_libm() {
        for step in -6999..7000 {
            let x = f64::from(step) / 10.0 + 0.0123;
            assert!((exp(x) / x.exp() - 1.0).abs() < 1e-15 * (2.0 + x.abs()), "exp({x})");
            assert!((ln(x.exp()) - x).abs() < 1e-15 * (1.0 + x.abs()), "ln(e^{x})");
        }
        assert!(ln(0.0).is_nan() && ln(-1.0).is_nan() && exp(f64::NAN).is_nan());
    }

    #[test]
    fn sums_count_every_value_once_at_any_length() {
        for n in [0, 1, LANES - 1, LANES + 1, 2 * CHUNK + 7] {
            let values: Vec<f64> = (1..=n).map(|i| i as f64).collect();
            let expected = (n * (n + 1) / 2) as f64;
            assert_eq!(Points::each_once(&values).sum(|x| [x, 1.0]), [expected, n as f64]);
            assert_eq!(Points::counted(&values, &vec![2.0; n]).sum(|x| [x]), [2.0 * expected]);
        }
    }
}
