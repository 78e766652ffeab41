//! The model of storage, and what runs on it: a probe, a burst, or a trace's dependencies. Times are in seconds.
//!
//! | Module | Job |
//! |---|---|
//! | `usage`, `names` | how the job uses each file, and the tree of their names |
//! | `history` | what a host's caches have seen before each call |
//! | `faults` | how each page fault lies to the earlier ones |
//! | `request`, `demands` | what each call asks of the storage, in the probe's terms |
//! | `main_files` | whether the job keeps to one file |
//! | `subjects`, `client` | the client's caches during a run: names, read-ahead and write-back |
//! | `script` | the graph in the few bytes a step that a run needs |
//! | `roles`, `scaling` | whether and how a trace stands for more ranks |
//! | `storage` | response times and queues |
//! | `limits` | the queues that one request passes: its client's, the shared one, its target's |
//! | `simulated_probe` | a probe of the model, to hold against the real one |
//! | `burst` | the wait for N requests that start together |
//! | `engine` | one run of a trace |

mod burst;
mod client;
mod demands;
mod engine;
mod faults;
mod history;
mod limits;
mod main_files;
mod names;
mod request;
mod roles;
mod scaling;
mod script;
mod simulated_probe;
mod storage;
mod subjects;
mod usage;

pub use burst::Burst;
pub use engine::Outcome;
pub use request::Demand;
pub use roles::{Roles, Unscalable};
pub use script::Script;
pub use simulated_probe::SimulatedProbe;
pub use storage::{Curve, Setting};
