//! The probe: repeats a cycle of steps, and records every request.

mod assignment;
mod budget;
mod climb;
mod existing;
mod files;
mod held_files;
mod in_flight;
mod leader;
mod log;
mod orders;
mod part_threads;
mod plan;
mod rank;
mod round_times;
mod samples;
mod setup;
mod state;
mod stripes;
mod supervisor;
mod tally;
mod time_shares;
mod turn_length;

pub use plan::Plan;
pub use supervisor::{follow, lead};
