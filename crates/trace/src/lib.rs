//! What a traced program did, and the files that hold it. `docs/reference/trace-format.md` describes the bytes.
//!
//! A [`Trace`] has [`Task`]s, one per thread, and each has a sequence of [`Event`]s. Whatever time lies
//! between a task's events is computation.

mod draft;
mod event;
mod exchange;
mod format;
mod layout;
mod name;
mod roles;
pub mod system;
mod tables;

pub use draft::Draft;
pub use event::*;
pub use exchange::*;
pub use format::{Error, Events, HostWriter, Manifest, Trace, VERSION, anonymise, without_number};
pub use layout::{Component, Layout, LayoutUse};
pub use name::{SLEEP_PROGRAM, TaskName};
pub use roles::{Role, assign_roles};
pub use tables::*;
