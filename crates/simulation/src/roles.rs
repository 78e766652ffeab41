//! Whether a trace says what more ranks would do.
//!
//! It does if all ranks make the same MPI calls, with their peers at the same distances, and if each rank's
//! I/O is like another's. Rank 0 alone may have I/O of its own.

use longpole_graph::{Graph, StepKind};
use longpole_trace::{Action, Call, Flow, Nanos, Origin, Phase, TaskId};
use serde::Serialize;

/// Counts and bytes that differ by less than this share are alike, as the lengths of printed numbers are.
const ALIKE: f64 = 0.1;
/// A shorter wait for another rank's file is chance.
const HELD_UP: Nanos = 1_000_000;

#[derive(Debug, thiserror::Error)]
pub enum Unscalable {
    #[error("it is not of one MPI job with two ranks or more")]
    NoJob,
    #[error("it has {0} ranks already, and can only be scaled up")]
    Fewer(usize),
    #[error(
        "its ranks do not fall into roles: rank {0} makes other MPI calls than rank 0, as in a chain or a funnel"
    )]
    UnlikeCalls(usize),
    #[error("it has collectives of only some ranks, and does not say how those groups would grow")]
    Subgroups,
    #[error("its ranks do not fall into roles: no other rank reads and writes like rank {0}")]
    UnlikeIo(usize),
    #[error("its ranks do not fall into roles: they take turns at a file")]
    TakesTurns,
    #[error("some of its messages have no receiver")]
    LostMessages,
    #[error("that would take more than {0} steps")]
    TooLarge(usize),
    #[error(transparent)]
    Damaged(#[from] longpole_trace::Error),
}

#[derive(PartialEq)]
enum MpiCall {
    Send { distance: usize },
    Receive,
    Collective(Flow, Phase),
}

pub(crate) struct Sent {
    pub task: TaskId,
    pub start: Nanos,
    pub to: u32,
}

#[derive(Default)]
pub(crate) struct Rank {
    pub tasks: Vec<TaskId>,
    pub sends: Vec<Sent>,
    calls: Vec<MpiCall>,
    /// Reads, their bytes, writes, their bytes.
    io: [f64; 4],
}

#[derive(Serialize)]
pub struct Roles {
    pub traced_ranks: usize,
    pub count: usize,
    /// Rank 0 is like no other, and so is not copied.
    pub has_leader: bool,
    #[serde(skip)]
    pub(crate) ranks: Vec<Rank>,
}

impl Roles {
    pub fn find(graph: &Graph) -> Result<Self, Unscalable> {
        let ranks = ranks(graph)?;
        if let Some(odd) = ranks.iter().position(|rank| rank.calls != ranks[0].calls) {
            return Err(Unscalable::UnlikeCalls(odd));
        }
        if takes_turns(graph) {
            return Err(Unscalable::TakesTurns);
        }
        // Each role's first rank, and its number of ranks.
        let mut roles: Vec<(usize, usize)> = Vec::new();
        for (number, rank) in ranks.iter().enumerate() {
            match roles.iter_mut().find(|(first, _)| ranks[*first].is_like(rank)) {
                Some((_, members)) => *members += 1,
                None => roles.push((number, 1)),
            }
        }
        match roles[1..].iter().find(|&&(_, members)| members == 1) {
            Some(&(lone, _)) if ranks.len() > 2 => Err(Unscalable::UnlikeIo(lone)),
            _ => {
                Ok(Self { traced_ranks: ranks.len(), count: roles.len(), has_leader: roles[0].1 == 1, ranks })
            }
        }
    }

    /// The traced rank that this one copies. The roles keep their proportions.
    pub(crate) fn model_of(&self, rank: usize) -> usize {
        let skipped = usize::from(self.has_leader && rank > 0);
        skipped + (rank - skipped) % (self.traced_ranks - skipped)
    }
}

impl Rank {
    fn is_like(&self, other: &Self) -> bool {
        self.io.iter().zip(other.io).all(|(&ours, theirs)| (ours - theirs).abs() <= ALIKE * ours.max(theirs))
    }

    fn add(&mut self, graph: &Graph, task: TaskId, timing: usize) -> Result<(), Unscalable> {
        self.tasks.push(task);
        for event in graph.trace.events(task) {
            let event = event?;
            match event.action {
                Action::Io(io) if matches!(io.call, Call::Read { .. } | Call::Write { .. }) => {
                    let first = if matches!(io.call, Call::Read { .. }) { 0 } else { 2 };
                    self.io[first] += 1.0;
                    self.io[first + 1] += io.result.max(0) as f64;
                }
                Action::Send { envelope, .. } if envelope.to != envelope.from => {
                    let distance =
                        (i64::from(envelope.to) - i64::from(envelope.from)).rem_euclid(timing as i64);
                    self.calls.push(MpiCall::Send { distance: distance as usize });
                    self.sends.push(Sent { task, start: event.start, to: envelope.to });
                }
                Action::Receive { .. } => self.calls.push(MpiCall::Receive),
                Action::Collective(part) if part.size as usize >= timing => {
                    self.calls.push(MpiCall::Collective(part.flow, part.phase));
                }
                Action::Collective(part) if part.size > 1 => return Err(Unscalable::Subgroups),
                _ => (),
            }
        }
        Ok(())
    }
}

fn ranks(graph: &Graph) -> Result<Vec<Rank>, Unscalable> {
    let members = || (0..).zip(&graph.trace.tasks).filter(|(_, task)| task.name.job > 0);
    let firsts = || members().filter(|(_, task)| task.name.spawns.is_empty());
    let timing = firsts().count();
    // torchrun starts each rank by itself, and they talk through sockets, whose pattern we cannot extend.
    let is_spawned =
        |(id, _): (TaskId, _)| match graph.sequences[id as usize].steps.first().map(|step| step.kind) {
            Some(StepKind::Wait(gate)) => {
                graph.gate(gate).origin == Origin::Process && graph.gate(gate).waits == 1
            }
            _ => false,
        };
    if timing < 2
        || firsts().any(is_spawned)
        || members().any(|(_, task)| task.name.job > 1 || task.name.rank as usize >= timing)
    {
        return Err(Unscalable::NoJob);
    }
    let mut ranks: Vec<_> = (0..timing).map(|_| Rank::default()).collect();
    for (id, task) in members() {
        ranks[task.name.rank as usize].add(graph, id, timing)?;
    }
    Ok(ranks)
}

/// Whether a rank was held up by a file of another, other than rank 0.
fn takes_turns(graph: &Graph) -> bool {
    let rank_of = |task: TaskId| graph.trace.tasks[task as usize].name.rank;
    (0..).zip(&graph.sequences).any(|(task, sequence)| {
        sequence.steps.iter().any(|step| {
            let StepKind::Wait(gate) = step.kind else { return false };
            let (gate, is_long) = (graph.gate(gate), step.length() > HELD_UP);
            is_long
                && gate.origin == Origin::File
                && ![0, rank_of(task)].contains(&rank_of(gate.last_signal.task))
        })
    })
}
