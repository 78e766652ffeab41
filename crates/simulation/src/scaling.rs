//! The script of a job with more ranks, each of which copies a traced one.

use longpole_graph::{GateId, Graph, Step, StepKind};
use longpole_trace::{Origin, TaskId};
use rustc_hash::FxHashMap;

use crate::roles::{Roles, Unscalable};
use crate::script::{Script, Writer};

/// 4 GB of script.
const MOST_STEPS: usize = 1 << 28;

#[derive(Clone, Copy)]
enum Reach {
    /// A collective, or the job's start or end: it stays one gate.
    Everyone,
    /// Between the threads and children of a rank: each rank has its own.
    OwnRank,
    /// Each rank's `number`th message, to the rank so far above it, round the ring.
    Message { number: usize, distance: isize },
    /// The order in which two ranks happened to use a file.
    Chance,
}

impl Script {
    pub fn scaled(graph: &Graph, roles: &Roles, ranks: usize) -> Result<Self, Unscalable> {
        if ranks < roles.traced_ranks {
            return Err(Unscalable::Fewer(roles.traced_ranks));
        }
        let steps: usize = graph.sequences.iter().map(|sequence| sequence.steps.len() + 1).sum();
        if steps.saturating_mul(ranks) / roles.traced_ranks > MOST_STEPS {
            return Err(Unscalable::TooLarge(MOST_STEPS));
        }
        let (reaches, messages) = (reaches(graph, roles)?, roles.ranks[0].sends.len());
        let mut writer = Writer::new(graph);
        for (task, _) in (0..).zip(&graph.trace.tasks).filter(|(_, task)| task.name.job == 0) {
            writer.add_task(task, |_, gate| Some(gate));
        }
        // The gates are the trace's own, then each rank's messages, then those within ranks.
        let mut unused = (graph.gates.len() + ranks * messages) as GateId..;
        for rank in 0..ranks {
            let mut own = FxHashMap::default();
            writer.turns.begin_anew();
            let mut rewire = |step: &Step, gate: GateId| {
                let signals = matches!(step.kind, StepKind::Signal(_));
                match reaches[gate as usize] {
                    Reach::Everyone => {
                        let is_second_root =
                            signals && graph.gate(gate).signals == 1 && rank >= roles.traced_ranks;
                        (!is_second_root).then_some(gate)
                    }
                    Reach::OwnRank => *own.entry(gate).or_insert_with(|| unused.next()),
                    Reach::Message { number, distance } => {
                        let sender =
                            (rank as isize - if signals { 0 } else { distance }).rem_euclid(ranks as isize);
                        Some((graph.gates.len() + sender as usize * messages + number) as GateId)
                    }
                    Reach::Chance => None,
                }
            };
            for &task in &roles.ranks[roles.model_of(rank)].tasks {
                writer.add_task(task, &mut rewire);
            }
        }
        Ok(writer.finish())
    }
}

/// By gate.
fn reaches(graph: &Graph, roles: &Roles) -> Result<Vec<Reach>, Unscalable> {
    let rank_of = |task: TaskId| {
        let name = &graph.trace.tasks[task as usize].name;
        (name.job > 0).then_some(name.rank)
    };
    let reach = |gate: &longpole_graph::Gate| match (rank_of(gate.last_signal.task), gate.origin) {
        (None, _) | (_, Origin::Mpi) => Reach::Everyone,
        (signaller, _) if signaller == rank_of(gate.first_waiter) => Reach::OwnRank,
        (Some(1..), Origin::File) => Reach::Chance,
        _ => Reach::Everyone,
    };
    let mut reaches: Vec<_> = graph.gates.iter().map(reach).collect();
    for (from, rank) in roles.ranks.iter().enumerate() {
        let steps =
            |&task: &TaskId| graph.sequences[task as usize].steps.iter().map(move |step| (task, step));
        let mut steps = rank.tasks.iter().flat_map(steps);
        for (number, sent) in rank.sends.iter().enumerate() {
            let gate = steps.find_map(|(task, step)| {
                let StepKind::Signal(id) = step.kind else { return None };
                let gate = graph.gate(id);
                let fits = gate.origin == Origin::Mpi
                    && gate.signals == 1
                    && rank_of(gate.first_waiter) == Some(sent.to);
                (fits && task == sent.task && step.start >= sent.start).then_some(id)
            });
            let distance = shorter_way(sent.to as isize - from as isize, roles.traced_ranks as isize, number);
            reaches[gate.ok_or(Unscalable::LostMessages)? as usize] = Reach::Message { number, distance };
        }
    }
    Ok(reaches)
}

/// Half way round, as with two ranks, the messages are taken to go up and down in turn.
fn shorter_way(distance: isize, ranks: isize, number: usize) -> isize {
    let up = distance.rem_euclid(ranks);
    if 2 * up < ranks || (2 * up == ranks && number.is_multiple_of(2)) { up } else { up - ranks }
}
