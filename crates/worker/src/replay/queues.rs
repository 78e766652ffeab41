//! Requests through libaio's or io_uring's queue, as the program made them, so that as many are under way.

use std::io;
use std::os::fd::AsRawFd;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use io_uring::{IoUring, opcode, types};
use longpole_trace::Style;
use nix::errno::Errno;
use nix::libc;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::descriptors::FileOffset;
use crate::payload::Payload;

/// A deeper queue is replayed at this depth.
pub const DEEPEST: u32 = 4096;

/// What one task's queue must hold.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct QueuePlan {
    pub style: Style,
    pub depth: u32,
    pub buffer_bytes: u64,
}

/// One thread submits, and any may reap.
pub struct Queue {
    interface: Interface,
    depth: u32,
    under_way: AtomicU32,
    /// All requests share it, as nothing depends on its contents.
    buffer: Mutex<Payload>,
    reaper: Mutex<()>,
}

enum Interface {
    Libaio(libc::c_ulong),
    Uring(Box<IoUring>),
}

impl Queue {
    pub fn new(QueuePlan { style, depth, buffer_bytes }: QueuePlan) -> io::Result<Self> {
        let buffer = Mutex::new(Payload::new(buffer_bytes as usize)?);
        let interface = if style == Style::Uring {
            Interface::Uring(IoUring::new(depth)?.into())
        } else {
            let mut context = 0;
            // SAFETY: it writes only the context.
            Errno::result(unsafe { libc::syscall(libc::SYS_io_setup, depth, &raw mut context) })?;
            Interface::Libaio(context)
        };
        Ok(Self { interface, depth, under_way: AtomicU32::new(0), buffer, reaper: Mutex::new(()) })
    }

    /// The kernel keeps the file open until the request has ended.
    pub fn submit(&self, (file, offset): FileOffset, length: u64, writes: bool) -> nix::Result<()> {
        if self.under_way.load(Relaxed) >= self.depth {
            self.reap()?;
        }
        let mut buffer = self.buffer.lock();
        let data = if writes { buffer.fresh(length as usize) } else { buffer.room(length as usize) };
        match &self.interface {
            &Interface::Libaio(context) => {
                // SAFETY: it is plain data.
                let mut block: libc::iocb = unsafe { std::mem::zeroed() };
                (block.aio_fildes, block.aio_lio_opcode) = (file.as_raw_fd() as u32, writes.into());
                (block.aio_buf, block.aio_nbytes, block.aio_offset) =
                    (data.as_mut_ptr() as u64, length, offset as i64);
                // SAFETY: the kernel copies the block, and `drop` waits until it has done with the buffer.
                Errno::result(unsafe { libc::syscall(libc::SYS_io_submit, context, 1, &[&raw mut block]) })?;
            }
            Interface::Uring(ring) => {
                let (file, length) = (types::Fd(file.as_raw_fd()), length as u32);
                let entry = match writes {
                    true => opcode::Write::new(file, data.as_ptr(), length).offset(offset).build(),
                    false => opcode::Read::new(file, data.as_mut_ptr(), length).offset(offset).build(),
                };
                // SAFETY: the buffer's lock admits one submitter, and `drop` waits as above.
                unsafe { ring.submission_shared().push(&entry) }.map_err(|_| Errno::EAGAIN)?;
                ring.submit().map_err(number_of)?;
            }
        }
        self.under_way.fetch_add(1, Relaxed);
        Ok(())
    }

    /// Waits for whichever request ends first, if there is any.
    pub fn reap(&self) -> nix::Result<()> {
        let _alone = self.reaper.lock();
        while self.under_way.load(Relaxed) > 0 {
            match self.next_result() {
                Ok(None) | Err(Errno::EINTR) => (),
                result => {
                    self.under_way.fetch_sub(1, Relaxed);
                    return result?
                        .filter(|&moved| moved < 0)
                        .map_or(Ok(()), |error| Err(Errno::from_raw(-error as i32)));
                }
            }
        }
        Ok(())
    }

    pub fn is_idle(&self) -> bool {
        self.under_way.load(Relaxed) == 0
    }

    fn next_result(&self) -> nix::Result<Option<i64>> {
        match &self.interface {
            &Interface::Libaio(context) => {
                let (mut event, no_timeout) = ([0i64; 4], std::ptr::null::<libc::timespec>());
                // SAFETY: it writes one event, whose third word is the result.
                let count = unsafe {
                    libc::syscall(libc::SYS_io_getevents, context, 1, 1, &raw mut event, no_timeout)
                };
                Ok((Errno::result(count)? == 1).then_some(event[2]))
            }
            Interface::Uring(ring) => {
                const WAITS: u32 = 1;
                // SAFETY: the caller is the only reaper.
                let entry = unsafe { ring.completion_shared() }.next();
                if entry.is_none() {
                    // SAFETY: it submits nothing, and takes no pointer.
                    unsafe { ring.submitter().enter::<libc::sigset_t>(0, 1, WAITS, None) }
                        .map_err(number_of)?;
                }
                Ok(entry.map(|entry| entry.result().into()))
            }
        }
    }
}

fn number_of(error: io::Error) -> Errno {
    error.try_into().unwrap_or(Errno::EIO)
}

impl Drop for Queue {
    fn drop(&mut self) {
        while !self.is_idle() {
            let _ = self.reap();
        }
        if let Interface::Libaio(context) = self.interface {
            // SAFETY: it takes no pointer.
            unsafe { libc::syscall(libc::SYS_io_destroy, context) };
        }
    }
}
