//! The head and the collectors, and what passes between them.

mod assembly;
pub(crate) mod clock;
pub mod collector;
mod gathering;
pub mod head;
mod journal;
mod link;
mod listen_trigger;
pub mod recovery;
mod registry;
mod slurm;
mod watchdog;

use std::path::{Path, PathBuf};

/// The interposer reads the same variables.
const SPOOL_VARIABLE: &str = "LONGPOLE_TRACE_SPOOL";
const HEAD_VARIABLE: &str = "LONGPOLE_TRACE_HEAD";

/// The work must be finished even when a scheduler or a terminal signals everything in the job.
pub fn ignore_stop_signals() {
    use nix::sys::signal::{SigSet, Signal::*};
    let _ = SigSet::from_iter([SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ])
        .thread_block();
}

/// Where a host's packed file waits for its number in the trace.
fn arrival(out: &Path, host: &str) -> PathBuf {
    out.join(format!("{}.arriving", host.replace('/', "_")))
}

/// Equal on hosts that are containers on one machine.
fn kernel_id() -> String {
    std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default()
}
