//! The calls of `PreparedOp` that go through a mapping.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use nix::libc;

use super::posix::{close, evict};
use super::request::timed;
use crate::clock::Nanos;
use crate::mapping::Mapping;

/// Drops the file from the cache and reads a page at each of these shares of its length. The last is timed.
pub fn fault(file: &File, shares: &[f64], spent: &mut Nanos) -> io::Result<()> {
    evict(file)?;
    let length = file.metadata()?.len();
    let mapping = Mapping::new(file.as_fd(), length, false)?;
    for share in shares {
        let offset = (share * length as f64).round() as u64;
        timed(spent, || mapping.touch(offset..offset + 1, false))?;
    }
    Ok(())
}

/// Makes a file and fills it through a mapping, which is timed.
pub fn write(path: &Path, data: &[u8], spent: &mut Nanos) -> io::Result<(File, Mapping)> {
    let mut options = OpenOptions::new();
    options.read(true).write(true).create(true).truncate(true).mode(0o600).custom_flags(libc::O_NOFOLLOW);
    let (file, length) = (options.open(path)?, data.len() as u64);
    file.set_len(length)?;
    let mapping = Mapping::new(file.as_fd(), length, true)?;
    timed(spent, || mapping.touch(0..length, true))?;
    mapping.store(0, data)?;
    Ok((file, mapping))
}

pub fn release((file, mapping): (File, Mapping)) -> io::Result<()> {
    drop(mapping);
    close(file)
}
