//! Turns the logs that the interposer leaves on each host into a trace. The worker runs it in two roles.
//!
//! The *head* runs beside the traced command. A *collector* runs on every other host, started by the first
//! rank there. When the command has ended, each packs its host's *spool* of logs, and the head saves them.

mod hosts;
mod pack;
mod raw;
mod spool;

pub use hosts::{collector, head};

pub type Error = Box<dyn std::error::Error + Send + Sync>;
