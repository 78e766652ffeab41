//! What a run hands out first come, first served: the gates of a tally, and the jobs of a pool.

use rustc_hash::FxHashMap;

use crate::{GateId, Graph, Job, StepKind};

/// A step's place in one of the lists.
#[derive(Clone, Copy)]
pub struct Turn {
    list: List,
    order: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum List {
    Signals(u32),
    Waits(u32),
    Jobs(u32),
}

impl Graph {
    /// None if the step is its own task's to do, as it stands.
    #[inline]
    pub fn turn(&self, step: StepKind) -> Option<Turn> {
        let tally = |gate: GateId| self.gate(gate).tally;
        let (list, order) = match step {
            StepKind::Signal(gate) => (List::Signals(tally(gate)?.number), gate),
            StepKind::Wait(gate) => (List::Waits(tally(gate).filter(|tally| tally.is_lock)?.number), gate),
            StepKind::Job(Job { pool, turn }) => (List::Jobs(pool), turn),
            _ => return None,
        };
        Some(Turn { list, order })
    }
}

/// Collects what the steps of each list do, in the terms of whoever runs them. A task that comes to such a step
/// does the list's next entry instead.
pub struct Turns<T> {
    numbers: FxHashMap<List, u32>,
    lists: Vec<Vec<(u32, T)>>,
}

impl<T> Default for Turns<T> {
    fn default() -> Self {
        Self { numbers: FxHashMap::default(), lists: Vec::new() }
    }
}

impl<T> Turns<T> {
    /// Returns the number of the list.
    pub fn add(&mut self, turn: Turn, entry: T) -> u32 {
        let number = *self.numbers.entry(turn.list).or_insert_with(|| {
            self.lists.push(Vec::new());
            self.lists.len() as u32 - 1
        });
        self.lists[number as usize].push((turn.order, entry));
        number
    }

    /// What is added from now on shares no list with what was added before.
    pub fn begin_anew(&mut self) {
        self.numbers.clear();
    }

    pub fn into_lists(self) -> Vec<Vec<T>> {
        let in_order = |mut list: Vec<(u32, T)>| {
            list.sort_by_key(|&(order, _)| order);
            list.into_iter().map(|(_, entry)| entry).collect()
        };
        self.lists.into_iter().map(in_order).collect()
    }
}
