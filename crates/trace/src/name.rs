//! A task's identity, which is the same in every run of a deterministic program.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

/// The program by which scripts pause. One that polls runs it another number of times in each run.
pub const SLEEP_PROGRAM: &str = "sleep";

/// The nth job that torchrun starts within a launcher's job J is J + n times this, as in `preload/processes/torchrun.c`.
const NESTED_JOB: u32 = 1_000_000;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TaskName {
    /// Counts the launchers that the command started, from 1. Outside any, it and the rank are 0.
    pub job: u32,
    pub rank: u32,
    /// The way down from the rank's first thread: which of its parent's spawns each task is, from 1.
    pub spawns: Vec<u32>,
}

impl TaskName {
    pub fn of_rank(job: u32, rank: u32) -> Self {
        Self { job, rank, spawns: Vec::new() }
    }

    pub fn child(&self, ordinal: u32) -> Self {
        Self { spawns: [&self.spawns[..], &[ordinal]].concat(), ..*self }
    }

    /// What it would be if those tasks had never been started.
    pub fn not_counting(&self, others: &BTreeSet<Self>) -> Self {
        let ordinal = |(depth, &ordinal): (usize, &u32)| {
            let parent = Self { spawns: self.spawns[..depth].to_vec(), ..*self };
            let elders = others.range(parent.child(0)..parent.child(ordinal));
            ordinal - elders.filter(|other| other.spawns.len() == depth + 1).count() as u32
        };
        Self { spawns: self.spawns.iter().enumerate().map(ordinal).collect(), ..*self }
    }
}

/// `main`, `main.2`, `rank3`, `rank3.1`, in later jobs `job2.rank3`, and in a nested one `torch.rank3`.
impl fmt::Display for TaskName {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (outer, nested) = (self.job % NESTED_JOB, self.job / NESTED_JOB);
        if outer > 1 {
            write!(out, "job{outer}.")?;
        }
        match nested {
            0 => (),
            1 => write!(out, "torch.")?,
            _ => write!(out, "torch{nested}.")?,
        }
        match self.job {
            0 => write!(out, "main")?,
            _ => write!(out, "rank{}", self.rank)?,
        }
        self.spawns.iter().try_for_each(|ordinal| write!(out, ".{ordinal}"))
    }
}
