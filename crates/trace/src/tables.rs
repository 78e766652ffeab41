//! What events refer to, and what is known of the run as a whole.

use serde::{Deserialize, Serialize};

use crate::{Layout, Nanos, Role, TaskId, TaskName};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunInfo {
    pub command: Vec<String>,
    /// As a shell gives it: 128 plus the number of a fatal signal.
    pub exit_code: Option<i32>,
    /// Seconds since 1970.
    pub started: Option<f64>,
    pub anonymised: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Host {
    pub name: String,
    /// What its clock read at the start of the trace. The reader has subtracted it from all times.
    pub zero: i64,
    /// How far `zero` may be out, either way. The order of two hosts' events is known only beyond the sum of
    /// theirs.
    pub uncertainty: Nanos,
}

/// A thread. It stays the same task across `exec`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub name: TaskName,
    /// An index into the trace's hosts.
    #[serde(skip)]
    pub host: u32,
    /// The main thread of its process, which may be itself.
    pub process: TaskId,
    /// The last program that it ran, without the directory.
    pub program: String,
    pub start: Nanos,
    pub end: Nanos,
    /// How many it has. The writer counts them.
    pub events: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct File {
    /// Absolute, as recorded; a backslash and bytes that are not UTF-8 are written `\xNN`. A trace may come
    /// from anywhere, so it may hold anything.
    pub path: String,
    pub directory: bool,
    /// It is on storage that only one host sees, so another host's file of the same path is another file.
    pub local: bool,
    /// The last that a read or write met under this name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub layout: Layout,
    /// How many of the path's first names are its mount point.
    #[serde(default)]
    pub mount: Option<usize>,
    /// It is stored because an anonymised path no longer shows it. The reader fills in what is missing.
    #[serde(default)]
    pub role: Option<Role>,
}

/// Something that the trace lacks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gap {
    /// A warning's code, such as `static_program`.
    pub code: String,
    /// The programs, files or hosts concerned.
    pub subjects: Vec<String>,
    /// None if nobody knows how much it is.
    #[serde(default)]
    pub amount: Option<Amount>,
}

/// How much a gap hides, as far as it is known in each unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Amount {
    pub bytes: u64,
    pub calls: u64,
    /// The longest time for which a task went unobserved.
    pub time: Nanos,
}

impl Gap {
    pub fn new(code: &str) -> Self {
        Self { code: code.to_owned(), subjects: Vec::new(), amount: None }
    }

    pub fn grow(&mut self, more: Amount) {
        let Amount { bytes, calls, time } = self.amount.get_or_insert_default();
        (*bytes, *calls) = (bytes.saturating_add(more.bytes), calls.saturating_add(more.calls));
        *time = more.time.max(*time);
    }
}
