//! A trace is a folder: a manifest, and for each host a file of compressed blocks with an index at its end.

mod anonymise;
mod block;
mod host_file;
mod manifest;
mod reader;
mod words;

use std::io;
use std::path::{Path, PathBuf};

pub use anonymise::anonymise;
pub use host_file::HostWriter;
pub use manifest::Manifest;
pub use reader::{Events, Trace};

pub const VERSION: u32 = 2;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{path}: {}", without_number(source))]
    Io { path: PathBuf, source: io::Error },
    #[error("{0} is not a trace: a trace is the folder that `longpole trace --out` names")]
    NotATrace(PathBuf),
    #[error("{path} has version {version} of the trace format. Upgrade longpole to read it")]
    TooNew { path: PathBuf, version: u32 },
    #[error("{path} is damaged: {fault}")]
    Damaged { path: PathBuf, fault: String },
    #[error("the trace has no file in {0}. To see its folders, use longpole show")]
    EmptyFolder(String),
}

impl Error {
    fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { path: path.to_owned(), source }
    }

    fn damaged(path: &Path, fault: impl ToString) -> Self {
        Self::Damaged { path: path.to_owned(), fault: fault.to_string() }
    }
}

/// Rust ends the system's message with "(os error 2)".
pub fn without_number(error: &io::Error) -> String {
    error.to_string().split(" (os error").take(1).collect()
}
