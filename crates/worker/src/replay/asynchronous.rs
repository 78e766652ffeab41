//! POSIX asynchronous I/O, so that it overlaps computation as it did in the program.

use std::collections::VecDeque;
use std::os::fd::AsRawFd;

use longpole_trace::Handle;
use nix::errno::Errno;
use nix::libc;

use super::descriptors::FileOffset;

/// A program that never asks how its requests ended would otherwise queue them without limit.
const MOST_UNDER_WAY: usize = 256;

#[derive(Default)]
pub struct Requests(VecDeque<(Handle, Box<libc::aiocb>)>);

impl Requests {
    /// # Safety
    /// `buffer` must outlive `self`, and the file must stay open until the request is finished.
    pub unsafe fn submit(
        &mut self,
        handle: Handle,
        (file, offset): FileOffset,
        buffer: &mut [u8],
        writes: bool,
    ) -> nix::Result<()> {
        if self.0.len() >= MOST_UNDER_WAY {
            self.finish_at(0)?;
        }
        // SAFETY: it is plain data.
        let mut request: Box<libc::aiocb> = Box::new(unsafe { std::mem::zeroed() });
        (request.aio_fildes, request.aio_offset) = (file.as_raw_fd(), offset as i64);
        (request.aio_buf, request.aio_nbytes) = (buffer.as_mut_ptr().cast(), buffer.len());
        request.aio_sigevent.sigev_notify = libc::SIGEV_NONE;
        // SAFETY: the request stays in its box until it is finished. Requests share the buffer, but nothing
        // depends on its contents.
        Errno::result(unsafe {
            if writes { libc::aio_write(&mut *request) } else { libc::aio_read(&mut *request) }
        })?;
        self.0.push_back((handle, request));
        Ok(())
    }

    /// Waits for the handle's request at `offset`, or for all its requests.
    pub fn finish(&mut self, handle: Handle, offset: Option<u64>) -> nix::Result<()> {
        let is_meant = |(own, request): &(Handle, Box<libc::aiocb>)| {
            *own == handle && offset.is_none_or(|offset| request.aio_offset == offset as i64)
        };
        while let Some(index) = self.0.iter().position(is_meant) {
            self.finish_at(index)?;
        }
        Ok(())
    }

    fn finish_at(&mut self, index: usize) -> nix::Result<()> {
        let Some((_, mut request)) = self.0.remove(index) else { return Ok(()) };
        // SAFETY: the request was submitted, and is collected only here.
        unsafe {
            while libc::aio_error(&*request) == libc::EINPROGRESS {
                libc::aio_suspend(&(&raw const *request), 1, std::ptr::null());
            }
            let error = Errno::from_raw(libc::aio_error(&*request));
            if libc::aio_return(&mut *request) < 0 { Err(error) } else { Ok(()) }
        }
    }
}

impl Drop for Requests {
    fn drop(&mut self) {
        while !self.0.is_empty() {
            let _ = self.finish_at(0);
        }
    }
}
