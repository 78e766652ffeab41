//! What a call asks of the storage, in the terms in which a probe measures it.

use serde::Serialize;

use crate::history::Reuse;

/// Each is one of the probe's operations, and is explained there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Op {
    Read,
    Write,
    /// Its size is what has been written to the cache since the last one, or else that of the last write.
    Sync,
    SyncDirectory,
    Flush,
    Close,
    /// The last name of a file's path.
    Lookup,
    /// The same, in a directory that the task has listed and still has open.
    LookupListed,
    LookupDirectory,
    LookupMissing,
    /// One that no cache may answer.
    LookupNew,
    Create,
    Mkdir,
    Rename,
    Remove,
    Open,
    List,
    Stat,
    Fstat,
    StatWritten,
    StatRead,
    /// Any change of mode or times.
    Chmod,
    Chown,
    Truncate,
    Lock,
    /// Its size is the file's.
    Fault,
    /// Its size is the distance.
    FaultNear,
    /// One of a pass through the file. The probe measures it as reads.
    FaultStream,
    MapWrite,
    MapSync,
    MapFlush,
}

impl Op {
    pub fn moves_data(self) -> bool {
        use Op::*;
        matches!(self, Read | Write | Sync | Fault | FaultNear | FaultStream | MapWrite | MapSync | MapFlush)
    }
}

/// How far a request goes. That of a sync is the way of the writes before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Way {
    /// The client's cache can serve it.
    Cached,
    Direct,
    /// A write that returns only when it is safe.
    Synced,
}

/// What sets a request apart from one at a random place in an old file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Pattern {
    Random,
    /// It makes its file longer. Or a sync of writes that went past the earlier ones.
    Appends,
    /// It is the first in its part of a file that has its length already.
    Fills,
    /// A read at or near the start of a file, which sets off read-ahead. Or the first sync of a new file.
    Starts,
    /// A read that goes on from the last. Its size includes what it skips.
    Streams,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Request {
    pub op: Op,
    pub way: Way,
    pub pattern: Pattern,
    /// Of a read that the cache can serve.
    pub reuse: Reuse,
    /// Whether it writes or syncs a file that several tasks use.
    pub shared: bool,
    /// Whether it is a write that begins within a page and goes on into the next.
    pub unaligned: bool,
}

impl Request {
    pub fn new(op: Op) -> Self {
        let (reuse, shared, unaligned) = Default::default();
        Self { op, way: Way::Cached, pattern: Pattern::Random, reuse, shared, unaligned }
    }
}

/// The like requests of nearly one size.
#[derive(Clone, Serialize)]
pub struct Demand {
    #[serde(flatten)]
    pub request: Request,
    pub count: u64,
    pub bytes: f64,
    /// How many were the last writes before a close.
    pub closes: u64,
    pub traced_seconds: f64,
}
