//! The file that makes a folder a trace. It is written last.

use std::fs;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::host_file::Index;
use super::{Error, VERSION};
use crate::{Gap, Host, RunInfo};

const NAME: &str = "trace.json";

#[derive(Default, Serialize, Deserialize)]
pub struct Manifest {
    pub run: RunInfo,
    pub hosts: Vec<Host>,
    /// Those that belong to no one host.
    pub gaps: Vec<Gap>,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    longpole_trace: u32,
    #[serde(flatten)]
    content: T,
}

impl Manifest {
    /// Where the events of the host with this index are.
    pub fn host_file(folder: &Path, host: usize) -> PathBuf {
        folder.join(format!("host-{host}.events"))
    }

    /// Fails for a file that was cut short.
    pub fn check_host_file(path: &Path) -> Result<(), Error> {
        Index::read(path).map(drop)
    }

    pub fn read(folder: &Path) -> Result<Self, Error> {
        let path = folder.join(NAME);
        let text = fs::read(&path).map_err(|error| match error.kind() {
            NotFound | NotADirectory if folder.exists() => Error::NotATrace(folder.to_owned()),
            NotFound => Error::io(folder)(error),
            _ => Error::io(&path)(error),
        })?;
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
        let any: Versioned<serde_json::Value> =
            serde_json::from_slice(text).map_err(|error| Error::damaged(&path, error))?;
        match any.longpole_trace {
            ..=VERSION => serde_json::from_value(any.content).map_err(|error| Error::damaged(&path, error)),
            version => Err(Error::TooNew { path: folder.to_owned(), version }),
        }
    }

    pub fn write(&self, folder: &Path) -> Result<(), Error> {
        let path = folder.join(NAME);
        let versioned = Versioned { longpole_trace: VERSION, content: self };
        let text = serde_json::to_string_pretty(&versioned).expect("it has no maps");
        fs::write(&path, text + "\n").map_err(Error::io(&path))
    }
}
