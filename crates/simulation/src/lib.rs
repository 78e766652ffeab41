//! Runs a trace's dependencies on a model of storage. Times are in seconds.
//!
//! | Module | Job |
//! |---|---|
//! | `usage` | how the job uses each file, and which calls find nothing in the cache |
//! | `demands` | what each call asks of the storage, in the probe's terms |
//! | `script` | the graph in the few bytes a step that a run needs |
//! | `roles`, `scaling` | whether and how a trace stands for more ranks |
//! | `storage` | response times and queues |
//! | `engine` | one run |

mod demands;
mod engine;
mod roles;
mod scaling;
mod script;
mod storage;
mod usage;

pub use demands::Demand;
pub use roles::{Roles, Unscalable};
pub use script::Script;
pub use storage::{Curve, Rehearsal, Setting};
