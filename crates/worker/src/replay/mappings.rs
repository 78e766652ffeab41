//! Page faults through a real mapping, so that the kernel reads around them as it did for the program.

use std::ops::Range;
use std::os::fd::BorrowedFd;
use std::sync::Arc;

use longpole_trace::Call;
use nix::libc;
use nix::sys::stat::fstat;
use nix::unistd::ftruncate;
use parking_lot::Mutex;

use crate::mapping::Mapping;
use crate::payload::Payload;

/// A write through a mapping needs no larger buffer.
pub const WRITE_CHUNK: u64 = 64 << 10;

/// One stands for all the mappings of an open file. It is made when first used, and again when it is too small.
#[derive(Default)]
pub struct FileMapping(Mutex<State>);

#[derive(Default)]
struct State {
    mapping: Option<Arc<Mapping>>,
    /// What the file is known to have.
    size: u64,
    /// Whether the program said that it reads at random, or in order.
    pattern: i32,
}

impl FileMapping {
    /// Returns the bytes moved.
    pub fn call(&self, call: Call, file: BorrowedFd, payload: &mut Payload) -> nix::Result<u64> {
        let span = |offset: u64, length: u64| offset..offset.saturating_add(length);
        match call {
            Call::Read { offset, length, .. } => {
                let (mapping, bytes) = self.covering(file, span(offset, length), false)?;
                mapping.touch(bytes, false).map(|()| length)
            }
            Call::Write { offset, length, .. } => {
                let (mapping, bytes) = self.covering(file, span(offset, length), true)?;
                for at in bytes.clone().step_by(WRITE_CHUNK as usize) {
                    mapping.store(at, payload.fresh(WRITE_CHUNK.min(bytes.end - at) as usize))?;
                }
                Ok(length)
            }
            Call::AdviseMapping { offset, length, advice } if advice <= libc::MADV_DONTNEED as u32 => {
                let (mapping, bytes) = self.covering(file, span(offset, length), false)?;
                if advice <= libc::MADV_SEQUENTIAL as u32 {
                    self.0.lock().pattern = advice as i32;
                }
                mapping.advise(&bytes, advice as i32).map(|()| 0)
            }
            _ => Ok(0),
        }
    }

    pub fn truncate(&self, file: BorrowedFd, length: u64) -> nix::Result<()> {
        self.0.lock().size = 0;
        ftruncate(file, length as i64)
    }

    pub fn unmap(&self) {
        let mut state = self.0.lock();
        (state.mapping, state.size) = (None, 0);
    }

    /// With the part of `bytes` that the file has. A write makes it long enough.
    fn covering(
        &self,
        file: BorrowedFd,
        bytes: Range<u64>,
        writes: bool,
    ) -> nix::Result<(Arc<Mapping>, Range<u64>)> {
        let mut state = self.0.lock();
        if state.size < bytes.end {
            state.size = fstat(file)?.st_size as u64;
        }
        if state.size < bytes.end && writes {
            ftruncate(file, bytes.end as i64)?;
            state.size = bytes.end;
        }
        let (size, pattern) = (state.size, state.pattern);
        let mapping = match state.mapping.take() {
            Some(old) if old.bytes >= size && (old.writable || !writes) => old,
            old => {
                // With room to grow.
                let new = Mapping::new(
                    file,
                    size.saturating_mul(2).max(1),
                    writes || old.is_some_and(|old| old.writable),
                )?;
                new.advise(&(0..new.bytes), pattern)?;
                Arc::new(new)
            }
        };
        Ok((state.mapping.insert(mapping).clone(), bytes.start.min(size)..bytes.end.min(size)))
    }
}
