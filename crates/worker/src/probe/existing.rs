//! Blocks of files that were there before the run, in a random order that has none twice.

use serde::Deserialize;

/// Adjacent blocks of one of the plan's existing files.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Extent {
    file: usize,
    offset: u64,
    /// The blocks of this extent and of all before it.
    until: u64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Blocks {
    extents: Vec<Extent>,
    seed: u64,
}

impl Blocks {
    pub fn count(&self) -> u64 {
        self.extents.last().map_or(0, |last| last.until)
    }

    /// The file and the offset of the block that is read in this `place`.
    pub fn locate(&self, place: u64, block_bytes: u64) -> (usize, u64) {
        let block = shuffled(place, self.count(), self.seed);
        let index = self.extents.partition_point(|extent| extent.until <= block);
        let first = index.checked_sub(1).map_or(0, |before| self.extents[before].until);
        (self.extents[index].file, self.extents[index].offset + (block - first) * block_bytes)
    }
}

/// A permutation of `0..count` in constant memory: one of the next power of two, repeated until it fits.
fn shuffled(mut place: u64, count: u64, seed: u64) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let mask = count.next_power_of_two() - 1;
    loop {
        // Each operation can be undone, so no two places meet.
        for round in 0..4 {
            place = place.wrapping_add(seed.rotate_right(16 * round)).wrapping_mul(ODD) & mask;
            place ^= place >> (mask.count_ones() / 2 + 1);
        }
        if place < count {
            return place;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_block_comes_once() {
        for count in [1, 2, 3, 64, 65, 1000] {
            let mut blocks: Vec<_> = (0..count).map(|place| shuffled(place, count, 7 * count)).collect();
            assert!(count < 64 || !blocks.is_sorted());
            blocks.sort_unstable();
            assert!(blocks.into_iter().eq(0..count));
        }
    }

    #[test]
    fn blocks_lie_within_their_extents() {
        let extents =
            vec![Extent { file: 3, offset: 100, until: 2 }, Extent { file: 5, offset: 0, until: 3 }];
        let blocks = Blocks { extents, seed: 1 };
        let mut found: Vec<_> = (0..3).map(|place| blocks.locate(place, 10)).collect();
        found.sort_unstable();
        assert_eq!(found, [(3, 100), (3, 110), (5, 0)]);
    }
}
