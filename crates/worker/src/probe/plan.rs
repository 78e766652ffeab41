//! What a probe is to do. Every choice has been made by the time a plan gets here.

use serde::Deserialize;

use crate::clock::Nanos;
use crate::executor::{Bypass, Op};
use crate::protocol::RawPath;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    pub targets: Vec<Target>,
    pub files: Vec<FileKind>,
    pub steps: Vec<Step>,
    /// Indices of steps, one round each.
    pub cycle: Vec<usize>,
    /// None repeats the cycle until a budget ends.
    pub cycles: Option<u64>,
    pub bypass: Bypass,
    pub back_to_back: bool,
    /// The least time from one round's start to the next one's.
    pub interval: Nanos,
    pub duration: Nanos,
    pub max_bytes: u64,
    pub timeout: Nanos,
    /// Filling a file stops after this long, once it holds one block.
    pub fill_time: Nanos,
    pub output: Output,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Target {
    pub directory: RawPath,
    /// The `host` and `target` cells, ready to write.
    pub cells: String,
}

/// The files for one operation and size. There is one in each lane, and a lane serves one rank at a time.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FileKind {
    pub op: Op,
    pub size: usize,
    pub lanes: usize,
    pub life: Life,
    /// Requests take this many offsets in turn.
    pub blocks: usize,
    /// How many blocks one call writes while the file is filled.
    pub blocks_per_fill: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Life {
    /// Created by each request.
    Fresh,
    /// Opened and closed by each request.
    Kept,
    /// Open from first to last.
    Open,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub file: usize,
    pub concurrency: usize,
    /// Requests quicker than this are counted, as having the speed of memory.
    pub memory_time: Nanos,
    /// The cells from `concurrency` to `stripe_size`, ready to write.
    pub cells: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Output {
    pub path: RawPath,
    pub replace: bool,
    pub gzip: bool,
    /// Everything above the first row.
    pub header: String,
}

impl Plan {
    pub fn ranks(&self) -> usize {
        self.steps.iter().map(|step| step.concurrency).max().unwrap_or(1)
    }

    /// The memory that `rank` needs for the largest call that it makes.
    pub fn payload_bytes(&self, rank: usize) -> usize {
        let kinds =
            self.steps.iter().filter(|step| rank < step.concurrency).map(|step| &self.files[step.file]);
        kinds.map(|kind| kind.size * kind.blocks_per_fill).max().unwrap_or(0)
    }

    /// The lane of `rank` on a step's `visit`. Fewer ranks than targets take the targets in turn.
    #[inline]
    pub fn lane(&self, step: &Step, visit: u64, rank: usize) -> usize {
        if step.concurrency >= self.targets.len() {
            return rank;
        }
        (visit as usize * step.concurrency + rank) % self.targets.len()
    }
}
