//! What a probe is to do. Every choice has been made by the time a plan gets here.

use std::ffi::CString;
use std::ops::Range;

use longpole_samples::ConditionCells;
use serde::Deserialize;

use super::climb::Levels;
use super::existing::Blocks;
use crate::clock::Nanos;
use crate::executor::{Bypass, MetadataOp, Op, PreparedOp};
use crate::protocol::RawPath;
use crate::sample_file::Output;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    /// The `host` cells, ready to write.
    pub hosts: Vec<String>,
    /// For each process, the index of its host.
    pub processes: Vec<usize>,
    /// The most ranks in one process.
    pub threads: usize,
    /// The name of the private directories, if another process than this may have chosen it.
    pub scratch: Option<String>,
    pub targets: Vec<Target>,
    pub files: Vec<FileKind>,
    /// Files that are not ours, and are only read.
    pub existing: Vec<RawPath>,
    pub steps: Vec<Step>,
    /// Indices of steps, one round each.
    pub cycle: Vec<usize>,
    /// None repeats the cycle until a budget ends.
    pub cycles: Option<u64>,
    /// If there are any, they choose the steps in place of the cycle.
    pub climbs: Vec<Levels>,
    pub hints: Vec<(CString, CString)>,
    pub back_to_back: bool,
    /// The least time from one round's start to the next one's.
    pub interval: Nanos,
    pub duration: Nanos,
    pub max_bytes: u64,
    /// Of those, with the filling of files.
    pub max_written: u64,
    pub max_requests: u64,
    /// Whether to pause so that those three last for the whole duration.
    pub paced: bool,
    /// That of the job.
    #[serde(skip)]
    pub timeout: Nanos,
    /// Filling a file stops after this long, once it holds one block.
    pub fill_time: Nanos,
    pub output: Output,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Target {
    pub directory: RawPath,
    /// The `target` cell, ready to write.
    pub cell: String,
    /// On Lustre, how many stripes the rows say that its files have, and on which OSTs if they are pinned.
    pub stripes: Option<(usize, Vec<u32>)>,
}

/// The files for one kind of request. Each of its targets has `slots` of them, and each serves one rank at a time.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FileKind {
    pub op: Action,
    pub api: Api,
    pub bypass: Bypass,
    /// The bytes that a request sends to each of its targets, largest first.
    pub shares: Vec<usize>,
    /// Whether a request is recorded as a whole and its parts.
    pub split: bool,
    pub life: Life,
    /// The slots are regions of one file.
    pub shared: bool,
    /// A file is made on another host than the one that uses it.
    pub made_elsewhere: bool,
    /// A file that is held open is opened anew for each request, so that the client sees no pattern to read ahead in.
    pub reopens: bool,
    pub targets: Range<usize>,
    pub slots: usize,
    /// Requests take this many offsets in turn.
    pub blocks: usize,
    /// How many blocks one call writes while the file is filled.
    pub blocks_per_fill: usize,
    /// In a shared file, from the start of one slot to the next. Without it, their blocks lie side by side.
    pub blocks_apart: Option<usize>,
    /// For each of its targets, if its files are existing ones.
    pub existing: Vec<Blocks>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(untagged)]
pub enum Action {
    Data(Op),
    Metadata(MetadataOp),
    Prepared(PreparedOp),
}

impl Action {
    pub fn writes(self) -> bool {
        self == Self::Data(Op::Write) || matches!(self, Self::Prepared(op) if op.writes())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Api {
    Posix,
    Mpiio,
    MpiioCollective,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Life {
    /// It serves one round.
    Fresh,
    /// Opened and closed by each request.
    Kept,
    /// Opened and closed outside the requests.
    Open,
    /// It serves one turn, whose requests make it longer. Its closing counts with the last.
    Appended,
    /// The same, but it has its full length from the start, and the requests fill it.
    Sparse,
    /// Read from its start through the cache, once it is evicted and opened anew. So read-ahead counts.
    Streamed,
    /// It was there before the run. Opened and closed outside the request.
    Existing,
}

impl Life {
    /// Whether it is written before its first request.
    pub fn is_filled(self) -> bool {
        matches!(self, Self::Kept | Self::Open | Self::Streamed)
    }

    /// Whether each turn has new files.
    pub fn is_brief(self) -> bool {
        self == Self::Fresh || self.grows()
    }

    pub fn grows(self) -> bool {
        matches!(self, Self::Appended | Self::Sparse)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub file: usize,
    pub concurrency: usize,
    /// Whether a round comes from one host, and not from as many as it can.
    pub one_host: bool,
    /// Requests quicker than this are counted, as having the speed of memory.
    pub memory_time: Nanos,
    /// How many of a job's requests it stands for, if the steps share the time by that. With 0, a turn is one
    /// round, and always the same rank's.
    pub uses: Option<f64>,
    /// The `op` cell.
    pub op: String,
    pub conditions: ConditionCells,
}

impl FileKind {
    pub fn request_bytes(&self) -> usize {
        self.shares.iter().sum()
    }

    #[inline]
    pub fn block_bytes(&self) -> usize {
        self.shares[0]
    }

    #[inline]
    pub fn offset(&self, slot: usize, block: usize) -> u64 {
        let place = match self.blocks_apart {
            Some(apart) => slot * apart + block,
            None if self.shared => block * self.slots + slot,
            None => block,
        };
        place as u64 * self.block_bytes() as u64
    }

    /// The length of a file whose every block is written.
    pub fn length(&self) -> u64 {
        self.offset(0, self.blocks)
    }

    /// A turn ends before it would write a block of a growing file again.
    pub fn longest_turn(&self) -> u64 {
        if self.life.grows() { self.blocks as u64 } else { u64::MAX }
    }

    pub fn existing_in(&self, target: usize) -> &Blocks {
        &self.existing[target - self.targets.start]
    }

    /// Whether the timed request makes its own file.
    pub fn is_created_by_request(&self) -> bool {
        match self.op {
            Action::Data(_) | Action::Prepared(_) => self.life == Life::Fresh && !self.shared,
            Action::Metadata(op) => op == MetadataOp::Create,
        }
    }
}

impl Plan {
    pub fn ranks(&self) -> usize {
        self.processes.len() * self.threads
    }

    /// How many the byte budget allows, once the files are filled.
    pub fn affordable_cycles(&self) -> u64 {
        let filled = self.files.iter().filter(|kind| kind.life.is_filled());
        let set_up: usize =
            filled.map(|kind| kind.targets.len() * kind.slots * kind.blocks * kind.block_bytes()).sum();
        let steps = self.cycle.iter().map(|&step| &self.steps[step]);
        let cycle: usize = steps.map(|step| self.files[step.file].request_bytes() * step.concurrency).sum();
        self.max_bytes.saturating_sub(set_up as u64).checked_div(cycle as u64).unwrap_or(u64::MAX)
    }

    /// The buffers of a rank that has `position` or a later one: one for each part of a request.
    pub fn buffer_bytes(&self, position: usize) -> Vec<usize> {
        let mut buffers = vec![0];
        for kind in
            self.steps.iter().filter(|step| position < step.concurrency).map(|step| &self.files[step.file])
        {
            buffers.resize(buffers.len().max(kind.shares.len()), 0);
            buffers.iter_mut().zip(&kind.shares).for_each(|(buffer, &share)| *buffer = share.max(*buffer));
            buffers[0] = buffers[0].max(kind.block_bytes() * kind.blocks_per_fill);
        }
        buffers
    }
}
