//! The file that a rank's requests go to.

use std::fs;
use std::io;
use std::path::PathBuf;

use super::plan::{FileKind, Life};
use crate::executor::{Bypass, OpenFile, Timing, timed};
use crate::payload::Payload;

pub struct Lane {
    pub target: usize,
    path: PathBuf,
    bypass: Bypass,
    held: Option<OpenFile>,
    /// Blocks in the file. Zero until it exists.
    blocks: usize,
    next_block: usize,
}

impl Lane {
    pub fn new(target: usize, path: PathBuf, bypass: Bypass) -> Self {
        Self { target, path, bypass, held: None, blocks: 0, next_block: 0 }
    }

    /// The most that `prepare` will write.
    pub fn bytes_to_fill(&self, kind: &FileKind) -> u64 {
        if self.is_ready(kind) || kind.life == Life::Fresh { 0 } else { (kind.blocks * kind.size) as u64 }
    }

    #[inline]
    pub fn is_ready(&self, kind: &FileKind) -> bool {
        (self.blocks == 0) == (kind.life == Life::Fresh)
    }

    /// The untimed work before a request: removing the last fresh file, or making the kept one.
    /// `go_on` hears of each write's bytes, and says whether there is time for another.
    pub fn prepare(
        &mut self,
        kind: &FileKind,
        payload: &mut Payload,
        mut go_on: impl FnMut(usize) -> bool,
    ) -> io::Result<()> {
        if kind.life == Life::Fresh {
            self.blocks = 0;
            return fs::remove_file(&self.path);
        }
        // Files to be overwritten are filled too, or the first request alone would pay for allocation.
        let file = OpenFile::create(&self.path, self.bypass)?;
        while self.blocks < kind.blocks {
            let blocks = kind.blocks_per_fill.min(kind.blocks - self.blocks);
            let offset = (self.blocks * kind.size) as u64;
            file.transfer(payload.fresh(blocks * kind.size), offset, &mut Timing::default())?;
            self.blocks += blocks;
            if !go_on(blocks * kind.size) {
                break;
            }
        }
        if self.bypass == Bypass::None {
            file.sync()?;
        }
        file.close()?;
        if kind.life == Life::Open {
            self.held = Some(OpenFile::open(&self.path, kind.op, self.bypass)?);
        }
        Ok(())
    }

    /// The offset of the block that has been left alone for longest.
    #[inline]
    pub fn next_offset(&mut self, kind: &FileKind) -> u64 {
        let block = self.next_block;
        self.next_block = if block + 1 < self.blocks { block + 1 } else { 0 };
        (block * kind.size) as u64
    }

    #[inline]
    pub fn request(
        &mut self,
        kind: &FileKind,
        data: &mut [u8],
        offset: u64,
        timing: &mut Timing,
    ) -> io::Result<()> {
        if let Some(file) = &self.held {
            return file.transfer(data, offset, timing);
        }
        let file = timed(&mut timing.open, || match kind.life {
            Life::Fresh => OpenFile::create(&self.path, self.bypass),
            _ => OpenFile::open(&self.path, kind.op, self.bypass),
        })?;
        self.blocks = self.blocks.max(1);
        file.transfer(data, offset, timing)?;
        timed(&mut timing.close, || file.close())
    }

    pub fn close(&mut self) -> io::Result<()> {
        self.held.take().map_or(Ok(()), OpenFile::close)
    }
}
