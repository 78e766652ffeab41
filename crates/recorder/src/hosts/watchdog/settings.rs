//! Which task to hold, and when the others count as blocked.

use longpole_trace::{Nanos, TaskName};
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Throttle {
    pub task: TaskName,
    /// One call in so many is held.
    pub every: i64,
    pub limits: Limits,
}

/// After how long without progress a thread counts as blocked, by what it is doing.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    pub computing: Nanos,
    pub calling: Nanos,
    pub messaging: Nanos,
    /// For a whole hold. Tasks that are still busy then will never block.
    pub holding: Nanos,
}
