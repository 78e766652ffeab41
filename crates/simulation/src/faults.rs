//! How each page fault lies to what its host had used of the file before.
//!
//! A fault also reads the pages around its own. How many depends on the client, so the probe measures what a
//! fault costs at each distance from an earlier one.

use std::ops::Range;

use longpole_graph::{Extents, Graph, StepId};
use longpole_trace::{Call, FileId, Style};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::usage::{Usage, calls, host_of};

/// The least and the most that a client is taken to read for one fault.
pub const LEAST_WINDOW: u64 = 128 << 10;
const LARGEST_WINDOW: u64 = 8 << 20;
const MADV_RANDOM: u32 = 1;
const MADV_SEQUENTIAL: u32 = 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    /// The host has used these pages before.
    Repeats,
    /// It is like a call of `read`: the start of the file, a long range, or one after `MADV_RANDOM`.
    Plain,
    /// It goes on from pages that were used.
    Streams,
    /// It costs what one does that lies so many bytes from the last.
    Near(u64),
    /// It costs what the first does in a file of this size.
    Far(u64),
}

pub fn faults(graph: &Graph, usage: &Usage) -> FxHashMap<StepId, Fault> {
    let mapped = calls(graph).filter(|(_, io)| io.call.style() == Some(Style::Mapped));
    let files: FxHashSet<_> = mapped.map(|(_, io)| io.file).collect();
    let mut ordered: Vec<_> =
        calls(graph).filter(|(_, io)| io.result >= 0 && files.contains(&io.file)).collect();
    ordered.sort_by_key(|(place, _)| graph.sequences[place.task as usize].steps[place.step as usize].start);
    let (mut found, mut uses) = (FxHashMap::default(), FxHashMap::<(u32, FileId), Use>::default());
    for (place, io) in ordered {
        let file = uses.entry((host_of(graph, place.task), io.file)).or_default();
        match io.call {
            Call::AdviseMapping { advice: advice @ ..=MADV_SEQUENTIAL, .. } => {
                file.is_random = advice == MADV_RANDOM
            }
            Call::Read { offset, style, .. } | Call::Write { offset, style, .. } => {
                let range = offset..offset.saturating_add(io.result as u64);
                if style == Style::Mapped {
                    let size = usage.files[io.file as usize].first_size.unwrap_or(0);
                    found.insert(place, file.fault(&range, size));
                }
                file.used.paint(range, true);
            }
            _ => (),
        }
    }
    found
}

/// What one host has done with one file.
struct Use {
    used: Extents<bool>,
    is_random: bool,
}

impl Default for Use {
    fn default() -> Self {
        let mut used = Extents::default();
        used.paint(0..u64::MAX, false);
        Self { used, is_random: false }
    }
}

impl Use {
    /// Each window of the file is read once, whichever of its pages comes first.
    fn fault(&self, &Range { start, end }: &Range<u64>, size: u64) -> Fault {
        let any_used = |range| self.used.within(range).any(|used| used);
        let mut windows = (LEAST_WINDOW.ilog2()..=LARGEST_WINDOW.ilog2()).map(|power| 1 << power);
        // A pass backwards has no read-ahead, and gains only the lower half of each window.
        let is_backward = any_used(end..end.saturating_add(1));
        let around = |window: u64| {
            let block = window >> u32::from(is_backward);
            start / block * block..(start / block * block).saturating_add(block)
        };
        if self.used.within(start..end).all(|used| used) {
            Fault::Repeats
        } else if self.is_random || start == 0 {
            Fault::Plain
        } else if any_used(start - 1..end) {
            Fault::Streams
        } else if end - start > LEAST_WINDOW {
            Fault::Plain
        } else if let Some(window) = windows.find(|&window| any_used(around(window))) {
            // A window reaches half its size each way, so this lies within it, and outside one half as large.
            Fault::Near(window / 4)
        } else {
            Fault::Far(size.max(end).min(LARGEST_WINDOW).next_power_of_two())
        }
    }
}
