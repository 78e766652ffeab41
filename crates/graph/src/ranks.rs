//! Each rank's time: computation, I/O, its own waiting, and the others' for it.

use std::collections::BTreeMap;

use longpole_trace::{Call, Io, Node, NodeName, Origin};
use serde::Serialize;

use crate::critical::Leg;
use crate::{Course, Deed, Graph, seconds};

/// An MPI rank with its threads and children, or outside MPI a single node.
#[derive(Default, Serialize)]
pub struct Rank {
    name: String,
    host: String,
    program: String,
    events: u64,
    bytes_read: u64,
    bytes_written: u64,
    compute_seconds: f64,
    io_seconds: f64,
    waiting_seconds: f64,
    awaited_seconds: f64,
    critical_seconds: f64,
}

impl Graph {
    fn has_jobs(&self) -> bool {
        self.trace.nodes.iter().any(|node| node.name.job > 0)
    }

    /// By node. A launcher and a thread that only idled belong to no rank.
    fn rank_names(&self) -> Vec<Option<NodeName>> {
        let has_jobs = self.has_jobs();
        let name = |(node, course): (&Node, &Course)| match node.name {
            NodeName { job: 0, .. } if course.does_io() => Some(node.name.clone()),
            NodeName { job: 0, .. } => (!has_jobs && course.end > course.start).then(|| node.name.clone()),
            NodeName { job, rank, .. } => Some(NodeName::of_rank(job, rank)),
        };
        self.trace.nodes.iter().zip(&self.courses).map(name).collect()
    }

    pub(crate) fn ranks(&self, legs: &[Leg]) -> Vec<Rank> {
        let (names, has_jobs) = (self.rank_names(), self.has_jobs());
        let (mut awaited, mut critical) = (vec![0.0; names.len()], vec![0.0; names.len()]);
        legs.iter().for_each(|leg| critical[leg.node as usize] += seconds(leg.end - leg.start));
        let mut ranks = BTreeMap::new();
        for ((node, course), name) in self.trace.nodes.iter().zip(&self.courses).zip(&names) {
            let Some(name) = name else { continue };
            let rank: &mut Rank = ranks.entry(name).or_default();
            if rank.name.is_empty() || node.name == *name {
                let host = self.trace.hosts[node.host as usize].name.clone();
                (rank.name, rank.host, rank.program) = (name.to_string(), host, node.program.clone());
            }
            rank.events += node.events;
            rank.compute_seconds += seconds(course.tail());
            let mut polled = 0;
            for (computation, step) in course.paced() {
                polled += if step.deed == Deed::Poll { step.length() } else { 0 };
                rank.compute_seconds += seconds(computation);
                match step.deed {
                    Deed::Io(io) => {
                        rank.io_seconds += seconds(step.length());
                        count_bytes(&io, &mut rank.bytes_read, &mut rank.bytes_written);
                    }
                    _ => rank.waiting_seconds += seconds(step.length()),
                }
                // A job's script waits all the while for whichever rank ends last, which says nothing.
                if let Deed::Wait(gate) = step.deed
                    && let cause = self.gate(gate).last_signal.node as usize
                    && names[cause].as_ref() != Some(name)
                    && !(has_jobs && name.job == 0 && self.gate(gate).origin == Origin::Process)
                {
                    awaited[cause] += seconds(step.length() + std::mem::take(&mut polled));
                }
            }
        }
        for (node, name) in names.iter().enumerate() {
            if let Some(rank) = name.as_ref().and_then(|name| ranks.get_mut(name)) {
                rank.awaited_seconds += awaited[node];
                rank.critical_seconds += critical[node];
            }
        }
        ranks.into_values().collect()
    }
}

#[inline]
pub fn count_bytes(io: &Io, read: &mut u64, written: &mut u64) {
    let sum = match io.call {
        Call::Read { .. } => read,
        Call::Write { .. } => written,
        _ => return,
    };
    *sum = sum.saturating_add(io.result.max(0) as u64);
}
