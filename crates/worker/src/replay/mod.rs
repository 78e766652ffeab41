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
mod layouts;
mod mappings;
mod name_expiry;
mod placement;
mod queues;
mod routing;
mod script;
mod settings;
mod signal_poller;
mod state;
mod stats;
mod stopwatch;
mod thread_loop;
mod transfers;

pub use coordinator::{follow, lead};
pub use settings::Settings;
