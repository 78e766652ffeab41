//! Medians and ranks within strata. A counting sort gathers each stratum, so there is no sort of the whole.

use rayon::prelude::*;

/// Calls `visit` with each stratum's items, in parallel. Every code is below `count`.
fn by_stratum<T: Copy + Default + Send, R: Send>(
    items: impl Iterator<Item = T>,
    codes: &[isize],
    count: usize,
    visit: impl Fn(&mut [T]) -> R + Send + Sync,
) -> (Vec<T>, Vec<R>) {
    let mut sizes = vec![0; count];
    codes.iter().for_each(|&code| sizes[code as usize] += 1);
    let mut next: Vec<usize> =
        sizes.iter().scan(0, |start, size| Some(std::mem::replace(start, *start + size))).collect();
    let mut gathered = vec![T::default(); codes.len()];
    for (item, &code) in items.zip(codes) {
        gathered[next[code as usize]] = item;
        next[code as usize] += 1;
    }
    let mut rest = &mut gathered[..];
    let strata: Vec<_> = sizes.iter().map_while(|&size| rest.split_off_mut(..size)).collect();
    let results = strata.into_par_iter().map(visit).collect();
    (gathered, results)
}

/// NaN for a stratum that has no values. A NaN among them counts as the largest.
pub fn medians(values: &[f64], codes: &[isize], count: usize) -> Vec<f64> {
    let median = |own: &mut [i64]| {
        if own.is_empty() {
            return f64::NAN;
        }
        let is_even = own.len().is_multiple_of(2);
        let (lower, &mut upper, _) = own.select_nth_unstable(own.len() / 2);
        let lower = if is_even { lower.iter().copied().max() } else { None };
        f64::midpoint(value_of(lower.unwrap_or(upper)), value_of(upper))
    };
    by_stratum(values.iter().copied().map(key_of), codes, count, median).1
}

/// Each value's middle rank within its stratum, between zero and one. Ties share theirs.
pub fn levels(values: &[f64], codes: &[isize], count: usize) -> Vec<f64> {
    // Each key is replaced by the bits of its level.
    let rank = |own: &mut [(i64, usize)]| {
        own.sort_unstable_by_key(|&(key, _)| key);
        let (size, mut below) = (own.len() as f64, 0.0);
        for ties in own.chunk_by_mut(|a, b| a.0 == b.0) {
            let level = (below + ties.len() as f64 / 2.0) / size;
            below += ties.len() as f64;
            ties.iter_mut().for_each(|tie| tie.0 = key_of(level));
        }
    };
    let (ranked, _) = by_stratum(values.iter().copied().map(key_of).zip(0..), codes, count, rank);
    let mut levels = vec![0.0; values.len()];
    ranked.into_iter().for_each(|(level, row)| levels[row] = value_of(level));
    levels
}

/// An integer that sorts as the value does, and faster.
fn key_of(value: f64) -> i64 {
    flipped(if value.is_nan() { f64::NAN.abs() } else { value + 0.0 }.to_bits() as i64)
}

fn value_of(key: i64) -> f64 {
    f64::from_bits(flipped(key) as u64)
}

fn flipped(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

#[cfg(test)]
mod tests {
    use super::*;

    const VALUES: [f64; 7] = [3.0, -1.0, 0.0, -5.0, 9.0, -0.0, 4.0];
    const CODES: [isize; 7] = [0, 2, 0, 2, 2, 0, 0];

    #[test]
    fn each_stratum_has_its_own_median() {
        let found = medians(&VALUES, &CODES, 3);
        assert!(found[0] == 1.5 && found[1].is_nan() && found[2] == -1.0);
    }

    #[test]
    fn ties_share_their_level() {
        assert_eq!(levels(&VALUES, &CODES, 3), [0.625, 0.5, 0.25, 0.5 / 3.0, 2.5 / 3.0, 0.25, 0.875]);
    }
}
