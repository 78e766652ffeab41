//! What a request does, and where its time goes.

use serde::{Deserialize, Serialize};

use crate::clock::{self, Nanos};

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Op {
    Write,
    Read,
}

/// How a request gets past the caches, if it does.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Bypass {
    None,
    /// O_DIRECT. Writes are synced too, because some file systems accept the flag and cache anyway.
    Direct,
    /// O_SYNC, and eviction.
    Sync,
    /// fsync, and eviction.
    Fsync,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Timing {
    pub open: Nanos,
    pub transfer: Nanos,
    pub sync: Nanos,
    pub close: Nanos,
}

impl Timing {
    pub fn total(&self) -> Nanos {
        self.open + self.transfer + self.sync + self.close
    }
}

#[inline]
pub fn timed<T>(spent: &mut Nanos, call: impl FnOnce() -> T) -> T {
    let start = clock::now();
    let result = call();
    *spent = clock::now() - start;
    result
}
