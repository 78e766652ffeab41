//! A call that failed or never returned, and how a run ended.

use std::io::{self, ErrorKind};
use std::path::Path;

use nix::errno::Errno;
use serde::{Deserialize, Serialize};

use crate::host;

/// What went wrong, for the other side to put into words.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    /// A verb whose object is `path`.
    action: String,
    path: String,
    host: String,
    /// None if the call never returned.
    pub errno: Option<i32>,
    /// A library's own words.
    detail: Option<String>,
    /// This host cannot see what rank 0 made in `path`.
    is_unshared: bool,
}

impl Failure {
    pub fn new(action: &str, path: &Path, error: &io::Error) -> Self {
        let detail = error.get_ref().map(ToString::to_string);
        Self { errno: Some(errno(error) as i32), detail, ..Self::hung(action, path) }
    }

    pub fn hung(action: &str, path: &Path) -> Self {
        let (action, path) = (action.to_owned(), path.display().to_string());
        Self { action, path, host: host::name(), errno: None, detail: None, is_unshared: false }
    }

    /// Of a host's first look at what rank 0 made in `directory`.
    pub fn of_lookup(directory: &Path, error: &io::Error) -> Self {
        Self {
            is_unshared: error.kind() == ErrorKind::NotFound,
            ..Self::new("open a file in", directory, error)
        }
    }
}

/// What a probe and a replay both report.
#[derive(Default, Serialize)]
pub struct Ending {
    pub failure: Option<Failure>,
    pub interrupted: bool,
    pub lost_ranks: Vec<usize>,
    /// Directories that could not be removed.
    pub left_behind: Vec<String>,
}

pub fn errno(error: &io::Error) -> Errno {
    let of_kind = || match error.kind() {
        ErrorKind::NotFound => Errno::ENOENT,
        ErrorKind::PermissionDenied => Errno::EACCES,
        ErrorKind::QuotaExceeded => Errno::EDQUOT,
        ErrorKind::StorageFull => Errno::ENOSPC,
        _ => Errno::EIO,
    };
    error.raw_os_error().map_or_else(of_kind, Errno::from_raw)
}
