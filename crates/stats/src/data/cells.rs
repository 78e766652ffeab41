//! A sorted sample compressed to about 1,500 cells, so that a refit costs the same at any size.
//!
//! Cells hold equal counts in the middle and shrink geometrically to single values at both ends.
//! Ties are never split, and a small sample loses nothing.

use std::ops::Range;

use super::Moments;
use crate::numeric::simd::Points;

const MIDDLE_CELLS: usize = 1200;
/// Near an end, a cell holds this fraction of the values between it and that end.
const END_FRACTION: usize = 25;

#[derive(Clone, Copy)]
pub struct Cell {
    pub min: f64,
    pub max: f64,
    pub moments: Moments,
}

impl Cell {
    pub fn of(sorted: &[f64]) -> Self {
        Self { min: sorted[0], max: sorted[sorted.len() - 1], moments: Moments::of(sorted) }
    }
}

/// Ascending cells, none of them empty, with the columns that inner loops read.
pub struct Cells {
    cells: Vec<Cell>,
    means: Vec<f64>,
    ln_means: Vec<f64>,
    counts: Vec<f64>,
    /// The number of values before each cell, and then the total.
    ranks: Vec<f64>,
}

impl Cells {
    pub fn new(cells: Vec<Cell>) -> Self {
        let column = |of: fn(&Moments) -> f64| cells.iter().map(|cell| of(&cell.moments)).collect::<Vec<_>>();
        let (means, ln_means, counts) = (column(|m| m.x.mean), column(|m| m.ln_x.mean), column(|m| m.count));
        let mut ranks = vec![0.0; cells.len() + 1];
        for (i, count) in counts.iter().enumerate() {
            ranks[i + 1] = ranks[i] + count;
        }
        Self { cells, means, ln_means, counts, ranks }
    }

    pub fn compress(sorted: &[f64]) -> Self {
        let n = sorted.len();
        let mut cells = Vec::with_capacity(n.min(2 * MIDDLE_CELLS));
        let mut rest = sorted;
        while !rest.is_empty() {
            let from_end = rest.len().min(n - rest.len());
            let wanted = (n / MIDDLE_CELLS).min(from_end / END_FRACTION).max(1);
            let mut taken = wanted;
            if rest.get(wanted) == Some(&rest[wanted - 1]) {
                let tie =
                    rest.partition_point(|&x| x < rest[wanted])..rest.partition_point(|&x| x <= rest[wanted]);
                // A long run of ties gets a cell to itself.
                taken = if tie.start > 0 && tie.len() >= wanted { tie.start } else { tie.end };
            }
            cells.push(Cell::of(&rest[..taken]));
            rest = &rest[taken..];
        }
        Self::new(cells)
    }

    /// The same cells with other counts.
    pub fn recounted(&self, counts: &[f64]) -> Self {
        let occupied = self.cells.iter().zip(counts).filter(|&(_, &count)| count > 0.0);
        Self::new(
            occupied
                .map(|(cell, &count)| Cell { moments: Moments { count, ..cell.moments }, ..*cell })
                .collect(),
        )
    }

    pub fn as_slice(&self) -> &[Cell] {
        &self.cells
    }

    pub fn all(&self) -> Range<usize> {
        0..self.cells.len()
    }

    pub fn total(&self) -> f64 {
        self.ranks[self.cells.len()]
    }

    pub fn counts(&self) -> &[f64] {
        &self.counts
    }

    pub fn ranks(&self) -> &[f64] {
        &self.ranks
    }

    pub fn min(&self) -> f64 {
        self.cells[0].min
    }

    pub fn max(&self) -> f64 {
        self.cells[self.cells.len() - 1].max
    }

    pub fn points(&self, range: Range<usize>) -> Points<'_> {
        Points::counted(&self.means[range.clone()], &self.counts[range])
    }

    pub fn ln_points(&self, range: Range<usize>) -> Points<'_> {
        Points::counted(&self.ln_means[range.clone()], &self.counts[range])
    }

    pub fn moments(&self) -> Moments {
        self.moments_from(0)
    }

    pub fn moments_from(&self, cut: usize) -> Moments {
        self.cells[cut..].iter().fold(Moments::default(), |all, cell| all.merged(cell.moments))
    }

    /// The point midway between cell `i` and the one before, which is where a timer would round.
    pub fn edge(&self, i: usize) -> f64 {
        self.cells[i - 1].max.midpoint(self.cells[i].min)
    }

    /// The cell that holds the value with `rank` values below it.
    pub fn at_rank(&self, rank: f64) -> usize {
        self.ranks[1..self.cells.len()].partition_point(|&before| before <= rank)
    }

    /// As [`crate::numeric::quantile`], with each cell's values spread evenly over it.
    pub fn quantile(&self, p: f64) -> f64 {
        let value = |rank: f64| {
            let i = self.at_rank(rank);
            let Cell { min, max, moments } = self.cells[i];
            min + (max - min) * (rank - self.ranks[i]) / (moments.count - 1.0).max(1.0)
        };
        let position = (p * self.total() - 0.5).clamp(0.0, self.total() - 1.0);
        let below = value(position.floor());
        below + position.fract() * (value(position.ceil()) - below)
    }

    /// A robust centre and a positive measure of spread for the lowest `share` of the values.
    pub fn centre_and_spread(&self, share: f64) -> (f64, f64) {
        let half_range = |p: f64| (self.quantile(share * (1.0 - p)) - self.quantile(share * p)) / 2.0;
        let spread = [0.25, 0.05, 0.0].into_iter().map(half_range).find(|&spread| spread > 0.0);
        (self.quantile(share / 2.0), spread.unwrap_or(self.max() - self.min()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_sample_keeps_its_moments_its_quantiles_and_its_extremes() {
        let values: Vec<f64> = (1..=200_000).map(|i| 1e6 + f64::from(i)).collect();
        let cells = Cells::compress(&values);
        assert!(cells.all().len() < 1700);
        assert_eq!(cells.counts().last(), Some(&1.0));
        assert!((cells.moments().x.variance / ((200_000f64.powi(2) - 1.0) / 12.0) - 1.0).abs() < 1e-10);
        assert!((cells.quantile(0.3) - (1e6 + 60_000.5)).abs() < 1e-6);
    }

    #[test]
    fn ties_are_never_split() {
        let values: Vec<f64> = (0..100_000).map(|i| f64::from(i).sqrt().floor()).collect();
        assert!(Cells::compress(&values).as_slice().windows(2).all(|pair| pair[0].max < pair[1].min));
    }
}
