//! Whether a trace lacks enough to change an answer by a tenth.
//!
//! Unseen I/O matters most on slow storage. So it is priced there, and held against the running time plus the
//! same price for all that was seen. Either bytes or calls may be what is slow, so each is tried alone.

use std::collections::{HashMap, HashSet};

use longpole_trace::system::is_shared_memory;
use longpole_trace::{Amount, Call, Gap, Io, Style};

use crate::{Graph, Step, seconds};

const TOLERATED: f64 = 0.1;
/// Less than this many seconds changes no answer that anyone asks for.
const NEGLIGIBLE: f64 = 0.02;
const SECONDS_PER_BYTE: f64 = 1.0 / 100e6;
const SECONDS_PER_CALL: f64 = 1e-3;

/// These may hide anything, unless their amount is known.
const UNBOUNDED: [&str; 6] = [
    "kernel_queues",
    "lost_faults",
    "lost_records",
    "unnamed_files",
    "unseen_transfers",
    "untraced_programs",
];

impl Graph {
    /// The trace's own, with the amounts that its events imply.
    pub(crate) fn gaps(&self) -> Vec<Gap> {
        let sized = |gap: &Gap| match gap.code.as_str() {
            "mapped_files" => Gap { amount: Some(self.unsampled_mappings()), ..gap.clone() },
            _ => gap.clone(),
        };
        self.trace.gaps.iter().map(sized).collect()
    }

    /// The codes of the gaps that make it blind, the worst first.
    pub(crate) fn blinding(&self, gaps: &[Gap]) -> Vec<String> {
        if gaps.is_empty() {
            return Vec::new();
        }
        let (span, mut seen) = (self.span(), Amount::default());
        for io in self.calls() {
            seen.calls += 1;
            seen.bytes = seen.bytes.saturating_add(io.call.style().map_or(0, |_| io.result.max(0) as u64));
        }
        let ranks: HashSet<_> = self.trace.tasks.iter().map(|task| (task.name.job, task.name.rank)).collect();
        let prices = |amount: Amount| {
            [
                amount.bytes as f64 * SECONDS_PER_BYTE,
                amount.calls as f64 * SECONDS_PER_CALL,
                seconds(amount.time),
            ]
        };
        let share = |gap: &Gap| match (gap.code.as_str(), gap.amount) {
            ("missing_ranks", _) => gap.subjects.len() as f64 / (gap.subjects.len() + ranks.len()) as f64,
            (code, None) => f64::from(UNBOUNDED.contains(&code)),
            (_, Some(amount)) => {
                let costs =
                    prices(amount).into_iter().zip(prices(seen)).filter(|&(unseen, _)| unseen > NEGLIGIBLE);
                costs
                    .map(|(unseen, seen)| unseen / (seconds(span.end - span.start) + seen))
                    .fold(0.0, f64::max)
            }
        };
        let mut shares: Vec<_> = gaps.iter().map(|gap| (share(gap), &gap.code)).collect();
        shares.sort_by(|one, other| other.0.total_cmp(&one.0));
        let total: f64 = shares.iter().map(|(share, _)| share).sum();
        let counts = |(share, _): &(f64, _)| total >= TOLERATED && share * gaps.len() as f64 >= total;
        shares.into_iter().filter(counts).map(|(_, code)| code.clone()).collect()
    }

    /// All that was mapped of the files whose faults the trace lacks. The program may have touched it all.
    fn unsampled_mappings(&self) -> Amount {
        let (mut sizes, mut mapped, mut sampled) = (HashMap::new(), HashMap::new(), HashSet::new());
        for io in self.calls() {
            match io.call {
                Call::Open { size, .. }
                | Call::Inherit { size, .. }
                | Call::Stat { size }
                | Call::Truncate { length: size } => {
                    sizes.entry(io.file).and_modify(|most| *most = size.max(*most)).or_insert(size);
                }
                Call::Map { length, .. } if io.result == 0 => {
                    mapped
                        .entry(io.file)
                        .and_modify(|sum| *sum = length.saturating_add(*sum))
                        .or_insert(length);
                }
                call if call.style() == Some(Style::Mapped) => _ = sampled.insert(io.file),
                _ => (),
            }
        }
        let is_storage = |file: u32| !is_shared_memory(self.trace.files[file as usize].path.as_ref());
        let unsampled = mapped.into_iter().filter(|&(file, _)| !sampled.contains(&file) && is_storage(file));
        let bytes = unsampled.map(|(file, bytes)| {
            sizes.get(&file).filter(|&&size| size > 0).map_or(bytes, |&size| size.min(bytes))
        });
        Amount { bytes: bytes.fold(0, u64::saturating_add), ..Amount::default() }
    }

    fn calls(&self) -> impl Iterator<Item = &Io> {
        self.sequences.iter().flat_map(|sequence| &sequence.steps).filter_map(Step::io)
    }
}
