//! Requests that move no data.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde::Deserialize;

use super::posix::OpenFile;
use super::request::{Bypass, Op, Timing, timed};

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MetadataOp {
    Create,
    Stat,
    Open,
    Chmod,
    Remove,
}

impl MetadataOp {
    /// The call itself is timed as the transfer, since it is what was asked for.
    pub fn make(self, path: &Path, timing: &mut Timing) -> io::Result<()> {
        let spent = &mut timing.transfer;
        let file = match self {
            Self::Create => timed(spent, || OpenFile::create(path, Bypass::None))?,
            Self::Open => timed(spent, || OpenFile::open(path, Op::Read, Bypass::None))?,
            Self::Stat => return timed(spent, || fs::symlink_metadata(path)).map(drop),
            Self::Chmod => return timed(spent, || fs::set_permissions(path, Permissions::from_mode(0o700))),
            Self::Remove => return timed(spent, || fs::remove_file(path)),
        };
        timed(&mut timing.close, || file.close())
    }
}
