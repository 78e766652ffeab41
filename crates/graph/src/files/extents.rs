//! Who last touched each byte of a file.

use std::collections::BTreeMap;
use std::ops::Range;

/// Ranges that do not overlap, each with a mark. Painting costs O(log n), amortised.
pub struct Extents<Mark> {
    /// By start: the end, and the mark.
    runs: BTreeMap<u64, (u64, Mark)>,
}

impl<Mark> Default for Extents<Mark> {
    fn default() -> Self {
        Self { runs: BTreeMap::new() }
    }
}

impl<Mark: Copy> Extents<Mark> {
    /// Marks `range`, over whatever was there.
    pub fn paint(&mut self, range: Range<u64>, mark: Mark) {
        if !range.is_empty() {
            self.erase(range.clone());
            self.runs.insert(range.start, (range.end, mark));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    fn erase(&mut self, range: Range<u64>) {
        while let Some((&start, run)) = self.runs.range_mut(..range.end).next_back()
            && run.0 > range.start
        {
            let (end, mark) = *run;
            if start < range.start {
                run.0 = range.start;
            } else {
                self.runs.remove(&start);
            }
            if end > range.end {
                self.runs.insert(range.end, (end, mark));
            }
        }
    }

    /// The marks within `range`, last first.
    pub fn within(&self, range: Range<u64>) -> impl Iterator<Item = Mark> {
        let before_the_end = self.runs.range(..range.end).rev().map(|(_, &run)| run);
        before_the_end
            .take_while(move |&(end, _)| end > range.start && !range.is_empty())
            .map(|(_, mark)| mark)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn extents_agree_with_a_mark_for_each_byte() {
        let (mut extents, mut bytes) = (Extents::default(), [None; 64]);
        let mut random = fastrand::Rng::with_seed(1);
        let mut some_range = || {
            let start = random.u64(..64);
            start..random.u64(start..=64)
        };
        for mark in 0..2000 {
            let (painted, asked) = (some_range(), some_range());
            bytes[painted.start as usize..painted.end as usize].fill(Some(mark));
            extents.paint(painted, mark);
            let mut expected: Vec<_> = asked.clone().rev().filter_map(|at| bytes[at as usize]).collect();
            let mut found: Vec<_> = extents.within(asked).collect();
            expected.dedup();
            found.dedup();
            assert_eq!(found, expected);
        }
    }
}
