//! Drops the edges that other edges, starts, joins and channels imply, by playing the base with vector clocks.

use std::collections::{BTreeMap, BTreeSet};

use longpole_graph::GateId;
use longpole_trace::{Action, Nanos};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::edges::Edge;
use crate::task_log::{Mark, Passage, Recording, TaskLog};

/// By task: how many of its marks are known to have ended.
type Clock = FxHashMap<usize, usize>;

enum ClockEvent {
    Arrives(Mark),
    Leaves(Mark),
    /// The second task learns all that the first knows, which has ended so many marks.
    Tells(usize, usize, usize),
    /// The same, by way of a gate.
    Signals(usize, GateId, usize),
    Passes(usize, GateId),
}

/// The sources that each target needs.
pub fn needed(base: &Recording, passages: &[Passage], edges: &BTreeSet<Edge>) -> BTreeMap<Mark, Vec<Mark>> {
    let mut sources = BTreeMap::<Mark, Vec<Mark>>::new();
    edges.iter().for_each(|edge| sources.entry(edge.target).or_default().push(edge.source));
    let signalling: FxHashSet<Mark> = edges.iter().map(|edge| edge.source).collect();
    let (mut clocks, mut sent) =
        (vec![Clock::default(); base.task_logs.len()], FxHashMap::<Mark, Clock>::default());
    let mut gates = FxHashMap::<GateId, Clock>::default();
    for event in clock_events(base, passages) {
        match event {
            ClockEvent::Arrives(target) => {
                let Some(sources) = sources.get_mut(&target) else { continue };
                let clock = &mut clocks[target.task];
                sources.iter().filter_map(|source| sent.get(source)).for_each(|theirs| learn(clock, theirs));
                sources.retain(|source| {
                    let known = clock.entry(source.task).or_default();
                    source.index >= std::mem::replace(known, (source.index + 1).max(*known))
                });
            }
            ClockEvent::Leaves(source) if signalling.contains(&source) => {
                sent.insert(source, clocks[source.task].clone());
            }
            ClockEvent::Leaves(_) => (),
            ClockEvent::Tells(sender, receiver, done) => {
                let mut theirs = clocks[sender].clone();
                theirs.insert(sender, done);
                learn(&mut clocks[receiver], &theirs);
            }
            ClockEvent::Signals(sender, gate, done) => {
                clocks[sender].insert(sender, done);
                learn(gates.entry(gate).or_default(), &clocks[sender]);
            }
            ClockEvent::Passes(waiter, gate) => learn(&mut clocks[waiter], gates.entry(gate).or_default()),
        }
    }
    sources.retain(|_, sources| !sources.is_empty());
    sources
}

fn learn(clock: &mut Clock, theirs: &Clock) {
    for (&task, &done) in theirs {
        clock.entry(task).and_modify(|known| *known = done.max(*known)).or_insert(done);
    }
}

/// In the order of time. Where clocks mislead, less is known, and a needless edge stays.
fn clock_events(base: &Recording, passages: &[Passage]) -> impl Iterator<Item = ClockEvent> {
    let tasks = &base.trace.tasks;
    let ranks = |job| {
        (0..tasks.len()).filter(move |&id| tasks[id].name.job == job && tasks[id].name.spawns.is_empty())
    };
    let mut all: Vec<(Nanos, ClockEvent)> = Vec::new();
    for (task, task_log) in base.task_logs.iter().enumerate() {
        let mut index = 0;
        for (place, event) in task_log.events.iter().enumerate() {
            let (mark, is_mark) = (Mark { task, index }, task_log.marks.get(index) == Some(&place));
            let starts = |child| (event.start, ClockEvent::Tells(task, child, mark.index));
            let ends =
                |child: usize| (event.end, ClockEvent::Tells(child, task, base.task_logs[child].marks.len()));
            if is_mark {
                all.extend([(event.start, ClockEvent::Arrives(mark)), (event.end, ClockEvent::Leaves(mark))]);
                index += 1;
            }
            match event.action {
                Action::Spawn { child } => all.push(starts(child as usize)),
                Action::Launch { job } => all.extend(ranks(job).map(starts)),
                Action::Join { child } => all.push(ends(child as usize)),
                Action::AwaitJob { job } => all.extend(ranks(job).map(ends)),
                _ => (),
            }
        }
        all.push((tasks[task].end, ClockEvent::Arrives(Mark { task, index })));
    }
    for &Passage { time, task, gate, is_wait } in passages {
        let TaskLog { events, marks } = &base.task_logs[task];
        let done = marks.partition_point(|&mark| events[mark].end <= time);
        all.push((
            time,
            if is_wait { ClockEvent::Passes(task, gate) } else { ClockEvent::Signals(task, gate, done) },
        ));
    }
    // A wait ends at the very time of its last signal.
    all.sort_by_key(|(time, event)| (*time, !matches!(event, ClockEvent::Signals(..))));
    all.into_iter().map(|(_, event)| event)
}
