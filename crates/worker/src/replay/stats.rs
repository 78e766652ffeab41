//! How a run went, for a thread, a process or all of them.

use longpole_graph::Profile;
use serde::{Deserialize, Serialize};

use crate::clock::Nanos;
use crate::failure::Failure;
use crate::interrupt;

#[derive(Default, Serialize, Deserialize)]
pub struct Stats {
    pub profile: Profile,
    pub end: Nanos,
    /// When it would have ended without the replayer's own delays.
    pub due: Nanos,
    /// Lesser calls that worked in the trace, and failed here.
    pub refused: u64,
    pub first_refusal: Option<Failure>,
    pub mended: u64,
    pub went_without_direct: bool,
    pub failure: Option<Failure>,
}

impl Stats {
    pub fn merge(self, other: Self) -> Self {
        Self {
            profile: self.profile.merge(other.profile),
            end: self.end.max(other.end),
            due: self.due.max(other.due),
            refused: self.refused + other.refused,
            first_refusal: self.first_refusal.or(other.first_refusal),
            mended: self.mended + other.mended,
            went_without_direct: self.went_without_direct || other.went_without_direct,
            failure: self.failure.or(other.failure),
        }
    }

    /// A failure stops all processes in the way that a signal does.
    pub fn failed(failure: Failure) -> Self {
        interrupt::request();
        Self { failure: Some(failure), ..Self::default() }
    }
}
