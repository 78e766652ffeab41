//! The dependency graph of a trace, which `show` and `replay` share.
//!
//! Each task is a sequence of [`Step`]s: I/O, signals and waits. The time between steps is computation. Every
//! dependency is a [`Gate`], which opens when all its signals have come. A message has one signal and one wait,
//! and a barrier N of each, so the graph is linear in the events.
//!
//! | Module | Job |
//! |---|---|
//! | `build` | finds the gates of MPI, channels and processes, and tells waiting from computation |
//! | `files` | finds the gates of files, and what must exist before the first call |
//! | `selection` | says which files move to other storage |
//! | `blindness` | says whether the trace lacks too much for an answer |
//! | `cycle` | proves that every task can finish, or names those that cannot |
//! | `summary`, `ranks`, `critical`, `profile` | where the time went |
//! | `loaders` | loops that are fed by workers |
//! | `rewrite` | the graph as a table, and the graph of a changed table |
//! | `export` | text, timeline and samples |

mod blindness;
mod build;
mod critical;
mod cycle;
pub mod export;
mod files;
mod graph;
mod hidden_waits;
mod loaders;
mod profile;
mod ranks;
mod rewrite;
mod selection;
mod summary;
mod turns;

pub use cycle::Cycle;
pub use files::{Confined, Description, Extents, FileSet, Input, flags};
pub use graph::*;
pub use loaders::{Batch, Loader};
pub use profile::{Kind, Profile, ProfileSummary};
pub use rewrite::Row;
pub use selection::{Folder, Selection};
pub use summary::{Summary, TraceWarnings};
pub use turns::{Turn, Turns};
