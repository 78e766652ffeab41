//! The replayer: repeats a trace's I/O, computation and dependencies in a private directory.
//!
//! The leader builds the graph, places its tasks on the processes, and writes a script for each. Then, for
//! each run, it creates dummy input files, and every process executes its script on threads.

mod asynchronous;
mod calls;
mod coordinator;
mod descriptors;
mod execute;
mod followers;
mod input_files;
mod latch;
mod placement;
mod routing;
mod script;
mod signal_poller;
mod stats;
mod stopwatch;
mod thread_loop;
mod transfers;

use serde::Deserialize;

use crate::clock::Nanos;
use crate::protocol::RawPath;
pub use coordinator::{follow, lead};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    trace: RawPath,
    directory: RawPath,
    mode: Mode,
    /// None to spin only if every task has a core.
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
