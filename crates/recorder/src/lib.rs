//! Turns the logs that the interposer leaves on each host into a trace. The worker runs it in two roles.
//!
//! The *head* runs beside the traced command. A *collector* runs on every other host, started by the first
//! rank there. When the command has ended, each packs its host's *spool* of logs, and the head saves them.
//! Spools stay until their trace is saved, and *recovery* packs those that a head has left.

mod faults;
mod hosts;
pub mod mounts;
mod pack;
mod raw;
mod spool;

pub use hosts::{collector, head, ignore_stop_signals, recovery};

pub type Error = Box<dyn std::error::Error + Send + Sync>;

fn page_bytes() -> u64 {
    // SAFETY: it takes no pointer.
    unsafe { nix::libc::sysconf(nix::libc::_SC_PAGESIZE) as u64 }
}
