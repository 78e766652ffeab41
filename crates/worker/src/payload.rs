//! Data that storage can neither compress nor deduplicate, aligned for O_DIRECT.

use std::io;

use nix::errno::Errno;

/// The largest page size in use.
const ALIGNMENT: usize = 64 << 10;

/// The smallest block that storage deduplicates.
const BLOCK: usize = 4 << 10;

pub struct Payload {
    memory: Vec<u8>,
    start: usize,
    random: fastrand::Rng,
    holds_foreign_data: bool,
}

impl Payload {
    /// Touches every page, so that no request pays for a page fault.
    pub fn new(bytes: usize) -> io::Result<Self> {
        let (mut memory, mut random) = (Vec::new(), fastrand::Rng::new());
        memory.try_reserve_exact(bytes + ALIGNMENT).map_err(|_| Errno::ENOMEM)?;
        memory.resize(bytes + ALIGNMENT, 0);
        random.fill(&mut memory);
        Ok(Self { start: memory.as_ptr().align_offset(ALIGNMENT), memory, random, holds_foreign_data: false })
    }

    /// Says that a file which is not ours is read into it. That data must never be written anywhere.
    pub fn expect_foreign_data(&mut self) {
        self.holds_foreign_data = true;
    }

    pub fn room(&mut self, bytes: usize) -> &mut [u8] {
        &mut self.memory[self.start..][..bytes]
    }

    /// Data whose every block is new. Stamping is far cheaper than drawing all of it again.
    pub fn fresh(&mut self, bytes: usize) -> &mut [u8] {
        if std::mem::take(&mut self.holds_foreign_data) {
            self.random.fill(&mut self.memory);
        }
        let data = &mut self.memory[self.start..][..bytes];
        for block in data.chunks_mut(BLOCK) {
            let stamp = block.len().min(8);
            self.random.fill(&mut block[..stamp]);
        }
        data
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_block_is_written_twice() {
        let mut payload = Payload::new(4 * BLOCK).unwrap();
        let written: Vec<u8> = (0..10).flat_map(|_| payload.fresh(4 * BLOCK).to_vec()).collect();
        assert_eq!(written.chunks(BLOCK).collect::<HashSet<_>>().len(), 40);
    }

    #[test]
    fn data_is_aligned_whatever_its_size() {
        for bytes in [1, 4097, 1 << 20] {
            let mut payload = Payload::new(bytes).unwrap();
            assert_eq!(payload.fresh(bytes).as_ptr().addr() % ALIGNMENT, 0);
        }
    }
}
