//! The replayer: repeats a trace's I/O, computation and dependencies in a private directory.
//!
//! The leader builds the graph, casts its nodes onto the processes, and writes a script for each. Then, for
//! each run, it sets the stage with dummy files, and every process performs its script on threads.

mod account;
mod asynchronous;
mod calls;
mod casting;
mod crew;
mod descriptors;
mod director;
mod latch;
mod pace;
mod performance;
mod postman;
mod script;
mod stage;
mod stopwatch;
mod transfers;
mod wiring;

use serde::Deserialize;

use crate::clock::Nanos;
use crate::protocol::RawPath;
pub use director::{follow, lead};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    trace: RawPath,
    directory: RawPath,
    mode: Mode,
    /// None to spin only if every node has a core.
    spin: Option<bool>,
    compute_scale: f64,
    repeat: usize,
    dry_run: bool,
    /// None if the file system does not say.
    free_bytes: Option<u64>,
    timeout: Nanos,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Mode {
    Causal,
    ThinkLimited,
    Afap,
    Timed,
}
