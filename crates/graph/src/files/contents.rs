//! One file's bytes and locks: who wrote them, and which must be there from the start.

use std::ops::Range;

use longpole_trace::{Handle, TaskId};
use rustc_hash::FxHashMap;

use super::Mark;
use super::extents::Extents;
use super::locks::Releases;

/// Dummy data surrounds what was read up to multiples of this, so that read-ahead does not run into holes.
const FILL_GRAIN: u64 = 1 << 20;

#[derive(Default)]
pub struct Contents {
    pub size: u64,
    /// Its size before the program ran, if it was there.
    pub first_size: Option<u64>,
    /// The parts of that which were read.
    read_inputs: Vec<Range<u64>>,
    /// Bytes that the program has added, at most.
    pub added: u64,
    written: Extents<Mark>,
    /// Most files are never read by another task, so painting is put off until one is.
    unpainted: Vec<(Range<u64>, Mark)>,
    sole_writer: Option<TaskId>,
    resized: Option<Mark>,
    has_shrunk: bool,
    /// Each task's last read or write since it last shrank.
    users: FxHashMap<TaskId, Mark>,
    /// The descriptions through which each task has met the end of the file.
    pub at_the_end: FxHashMap<TaskId, Vec<Handle>>,
    pub released: Releases,
}

/// Each method adds the calls that must come first to `causes`.
impl Contents {
    /// The program has seen that the file has at least `size` bytes.
    pub fn observe(&mut self, size: u64) {
        if size > self.size && !self.has_shrunk {
            self.first_size = self.first_size.map(|_| size);
        }
        self.size = self.size.max(size);
    }

    pub fn read(&mut self, range: Range<u64>, by: Mark, causes: &mut Vec<Mark>) {
        causes.extend(self.resized);
        if range.is_empty() {
            return;
        }
        self.observe(range.end);
        self.users.insert(by.place.task, by);
        if !self.has_shrunk && self.first_size.is_some_and(|size| range.start < size) {
            let start = range.start - range.start % FILL_GRAIN;
            add_range(
                &mut self.read_inputs,
                start..range.end.saturating_add(FILL_GRAIN - 1) / FILL_GRAIN * FILL_GRAIN,
            );
        }
        if self.sole_writer != Some(by.place.task) {
            self.unpainted.drain(..).for_each(|(range, mark)| self.written.paint(range, mark));
            causes.extend(self.written.within(range));
        }
    }

    pub fn write(&mut self, range: Range<u64>, by: Mark, causes: &mut Vec<Mark>) {
        self.size = self.size.max(range.end);
        self.added = self.added.saturating_add(range.end - range.start).min(self.size);
        self.users.insert(by.place.task, by);
        causes.extend(self.resized);
        self.mark(range, by);
    }

    pub fn mark(&mut self, range: Range<u64>, by: Mark) {
        let is_first = self.unpainted.is_empty() && self.written.is_empty();
        self.sole_writer = Some(by.place.task).filter(|&task| is_first || self.sole_writer == Some(task));
        self.unpainted.push((range, by));
    }

    pub fn resize(&mut self, size: u64, by: Mark, causes: &mut Vec<Mark>) {
        if size != self.size {
            causes.extend(self.resized.replace(by));
        }
        if size < self.size {
            causes.extend(self.users.drain().map(|(_, mark)| mark));
            (self.has_shrunk, self.added) = (true, self.added.min(size));
        }
        self.size = size;
    }

    /// The parts that need dummy data, in order.
    pub fn inputs(&mut self) -> Vec<Range<u64>> {
        let (mut merged, size) = (Vec::new(), self.first_size.unwrap_or(0));
        self.read_inputs.sort_by_key(|range| range.start);
        self.read_inputs.drain(..).for_each(|range| add_range(&mut merged, range.start..range.end.min(size)));
        merged
    }
}

fn add_range(ranges: &mut Vec<Range<u64>>, new: Range<u64>) {
    match ranges.last_mut() {
        Some(last) if (last.start..=last.end).contains(&new.start) => last.end = last.end.max(new.end),
        _ if new.is_empty() => (),
        _ => ranges.push(new),
    }
}
