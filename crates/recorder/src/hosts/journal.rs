//! What packing needs besides the logs. It lies in the head's spool, so that a later head can finish the work.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};

use longpole_trace::RunInfo;
use serde::{Deserialize, Serialize};

use super::clock::Offset;
use crate::Error;
use crate::pack::{Root, Scope};
use crate::spool::Spool;

#[derive(Clone, Serialize, Deserialize)]
pub struct Beginning {
    pub run: RunInfo,
    pub scope: Scope,
    pub anonymise: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Ending {
    pub exit_code: i32,
    pub root: Root,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Peer {
    pub kernel: String,
    pub offset: Offset,
}

/// One to a line.
#[derive(Serialize, Deserialize)]
pub enum Entry {
    Began { host: String, kernel: String, beginning: Beginning },
    Met(String, Peer),
    Ended(Ending),
}

/// Without a file, nothing is noted, and the spools do not outlast the run.
pub struct Journal(Option<File>);

impl Journal {
    pub fn none() -> Self {
        Self(None)
    }

    pub fn create(spool: &Spool, first: &Entry) -> io::Result<Self> {
        let journal = Self(Some(File::options().append(true).create_new(true).open(spool.journal())?));
        journal.write(first).inspect_err(|_| spool.remove()).map(|()| journal)
    }

    pub fn is_kept(&self) -> bool {
        self.0.is_some()
    }

    /// A spool that has filled up is no reason to stop.
    pub fn note(&self, entry: &Entry) {
        let _ = self.write(entry);
    }

    fn write(&self, entry: &Entry) -> io::Result<()> {
        let line = serde_json::to_string(entry)? + "\n";
        self.0.as_ref().map_or(Ok(()), |mut file| file.write_all(line.as_bytes()))
    }
}

pub struct JournalContents {
    pub host: String,
    pub kernel: String,
    pub beginning: Beginning,
    /// The other hosts.
    pub peers: BTreeMap<String, Peer>,
    pub ending: Option<Ending>,
}

impl JournalContents {
    pub fn read(spool: &Spool) -> Result<Self, Error> {
        let text = fs::read(spool.journal()).unwrap_or_default();
        let mut entries = text.split(|&byte| byte == b'\n').flat_map(serde_json::from_slice);
        let Some(Entry::Began { host, kernel, beginning }) = entries.next() else {
            return Err("it is not the spool of the host on which `longpole trace` ran".into());
        };
        let mut contents = Self { host, kernel, beginning, peers: BTreeMap::new(), ending: None };
        for entry in entries {
            match entry {
                Entry::Met(host, peer) => _ = contents.peers.insert(host, peer),
                Entry::Ended(ending) => contents.ending = Some(ending),
                Entry::Began { .. } => (),
            }
        }
        Ok(contents)
    }
}
