//! Numerical tools that know nothing of response times.

pub mod ks;
pub mod newton;
pub mod simd;
pub mod special;

/// The least `x` in `[low, high]` at which `reached` holds, given that it then holds for all larger `x`.
pub fn bisect(mut low: f64, mut high: f64, reached: impl Fn(f64) -> bool) -> f64 {
    while high - low > 1e-13 * low.abs().max(high.abs()) {
        let middle = if low > 0.0 { low.sqrt() * high.sqrt() } else { low.midpoint(high) };
        if middle <= low || middle >= high {
            break;
        }
        *(if reached(middle) { &mut high } else { &mut low }) = middle;
    }
    high
}

/// The `p` quantile of ascending values, which stand at the plotting positions `(i + 1/2) / n`.
pub fn quantile(sorted: &[f64], p: f64) -> f64 {
    let position = (p * sorted.len() as f64 - 0.5).clamp(0.0, (sorted.len() - 1) as f64);
    let (below, above) = (sorted[position as usize], sorted[position.ceil() as usize]);
    if below == above { below } else { below + position.fract() * (above - below) }
}

pub fn sorted(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    if values.len() > simd::CHUNK {
        rayon::slice::ParallelSliceMut::par_sort_unstable_by(&mut values[..], f64::total_cmp);
    } else {
        values.sort_unstable_by(f64::total_cmp);
    }
    values
}
