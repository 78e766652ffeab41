//! What the leader asks of a rank, and what comes back.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::assignment::Lane;
use super::samples::Record;
use crate::clock::Nanos;
use crate::failure::Failure;

#[derive(Serialize, Deserialize)]
pub enum Order {
    /// Check that this host sees the directories, and start the clock.
    Begin,
    /// Have so many threads in this process.
    StartThreads(usize),
    /// Untimed work on one kind of file.
    SetUp {
        file: usize,
        preparations: Vec<Preparation>,
    },
    Turn(Turn),
    End,
}

#[derive(Serialize, Deserialize)]
pub enum Preparation {
    /// Remove the fresh files of the last turn.
    RemoveUsed,
    /// Make an empty file for each of these rounds.
    Create(Lane, Range<u64>),
    /// Write a lane's blocks, for at most this long after the first.
    Fill(Lane, Nanos),
}

/// One step's turn: a single round, or several with no barrier between them.
#[derive(Serialize, Deserialize)]
pub struct Turn {
    pub step: usize,
    /// How many turns this step has had.
    pub visit: usize,
    /// How many processes take turns.
    pub processes: usize,
    pub rounds: Range<u64>,
    /// One for each part of a request.
    pub cursors: Vec<Cursor>,
}

/// A place in a lane. The leader keeps them, because a lane can pass from host to host.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Cursor {
    pub lane: Lane,
    pub blocks: usize,
    /// The block that has been left alone for longest. Of existing files, its place in their order.
    pub next: usize,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Report {
    pub records: Vec<Record>,
    pub filled: Vec<Cursor>,
    pub set_up_bytes: u64,
    pub ignored_hints: Vec<String>,
    /// The process has too few threads, descriptors or too little memory to climb on.
    pub at_limit: bool,
    pub failure: Option<Failure>,
}
