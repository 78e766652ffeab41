//! Starts and ends of threads, processes and jobs.
//!
//! When a child ends just as its parent looks for it, one of them was waiting for the other by means that the
//! trace does not name. Taken for computation, that wait would keep a replay from ever being faster.

use longpole_trace::{Nanos, Origin, TaskId};
use rustc_hash::FxHashMap;

use super::Builder;
use super::builder::NO_GATE;
use super::drafting::Endpoints;
use crate::{GateId, Step, StepId, StepKind};

/// The longest that one thread takes to react to another.
pub const REACTION: Nanos = 10_000_000;

/// So often, and for a tenth of its children, a parent must have replaced one that was not its youngest.
const PROOF_OF_REPLACING: usize = 2;

/// Whether `delay` is a reaction after `idle`, rather than chance.
fn is_prompt(delay: Nanos, idle: Nanos) -> bool {
    delay <= REACTION.min(idle / 10)
}

/// The first wait for a task's end, and the gate that all those waits share.
type Awaited = Option<(Nanos, GateId)>;

pub fn connect_starts(builder: &mut Builder, ends: &[Endpoints]) {
    for &(child, signal) in ends.iter().flat_map(|ends| &ends.spawns) {
        let gate = builder.add_gate(Origin::Process);
        builder.attach(signal, gate);
        start_from(builder, signal, gate, child);
    }
}

pub fn connect_ends(builder: &mut Builder, ends: &[Endpoints]) {
    let mut awaited: Vec<Awaited> = vec![None; ends.len()];
    for ends in ends {
        let mut gates = Vec::new();
        for &(child, wait) in &ends.joins {
            widen_late_join(builder, child, wait);
            gates.push(await_end(builder, &mut awaited, child, wait));
        }
        if replaces_any_child(ends) {
            builder.add_tally(&gates, false);
        }
        for (child, wait) in waits_ended_by_children(builder, ends) {
            await_end(builder, &mut awaited, child, wait);
        }
    }
    for (task, awaited) in (0..).zip(awaited) {
        if was_idle_at_the_end(builder, task, awaited) {
            cut_tail(builder, task);
        }
    }
    connect_jobs(builder, ends);
}

/// True of `make -j` and `xargs -P`, which start a child whenever any has ended. A script waits for its youngest.
fn replaces_any_child(ends: &Endpoints) -> bool {
    let next_spawn = |wait: StepId| ends.spawns.partition_point(|&(_, spawn)| spawn < wait);
    let replaces_an_elder = |&(joined, &(child, wait)): &(usize, &(TaskId, StepId))| {
        let is_replaced = ends
            .spawns
            .get(next_spawn(wait))
            .is_some_and(|&(_, spawn)| ends.joins.get(joined + 1).is_some_and(|&(_, next)| spawn < next));
        is_replaced && next_spawn(wait) > joined + 1 && ends.spawns[next_spawn(wait) - 1].0 != child
    };
    let replaced = ends.joins.iter().enumerate().filter(replaces_an_elder).count();
    replaced >= PROOF_OF_REPLACING.max(ends.joins.len() / 10)
}

/// When the task last did something that another task or the storage could notice.
fn last_effect(builder: &Builder, task: TaskId) -> (usize, Nanos) {
    let steps = &builder.sequences[task as usize].steps;
    let matters = |step: &Step| {
        !matches!(
            step.kind,
            StepKind::Blocked(_) | StepKind::Poll | StepKind::Wait(NO_GATE) | StepKind::Signal(NO_GATE)
        )
    };
    let index = steps[..steps.len() - 1].iter().rposition(matters).unwrap_or(0);
    (index, steps[index].end)
}

/// The time that the system takes to start a task becomes that task's first computation.
fn start_from(builder: &mut Builder, signal: StepId, gate: GateId, task: TaskId) {
    let start = builder.step(signal).start.min(builder.sequences[task as usize].start);
    builder.sequences[task as usize].start = start;
    *builder.step_mut(StepId { task, step: 0 }) = Step { start, end: start, kind: StepKind::Wait(gate) };
}

fn await_end(builder: &mut Builder, awaited: &mut [Awaited], child: TaskId, wait: StepId) -> GateId {
    let (asked, gate) = awaited[child as usize].get_or_insert_with(|| {
        let gate = builder.add_gate(Origin::Process);
        builder.attach(builder.last_place(child), gate);
        (builder.step(wait).start, gate)
    });
    *asked = builder.step(wait).start.min(*asked);
    builder.attach(wait, *gate);
    *gate
}

/// A parent may read a child's output until the pipe closes, though the child never wrote to it.
fn waits_ended_by_children(builder: &Builder, ends: &Endpoints) -> Vec<(TaskId, StepId)> {
    let end_of = |child: TaskId| builder.sequences[child as usize].end;
    let mut children = ends.spawns.clone();
    children.sort_by_key(|&(child, _)| end_of(child));
    let releaser = |wait: StepId| {
        let blocked = builder.step(wait);
        let next = children.partition_point(|&(child, _)| end_of(child) < blocked.end);
        let nearest = children[next.saturating_sub(1)..].iter().take(2);
        let &(child, spawn) = nearest.min_by_key(|(child, _)| end_of(*child).abs_diff(blocked.end))?;
        let fits = is_prompt(end_of(child).abs_diff(blocked.end), blocked.length());
        (fits && spawn < wait && last_effect(builder, child).1 < blocked.end).then_some((child, wait))
    };
    let Some(&(_, first)) = ends.spawns.first() else { return Vec::new() };
    let later = (first.step..builder.last_place(first.task).step).map(|step| StepId { step, ..first });
    later
        .filter(|&place| matches!(builder.step(place).kind, StepKind::Blocked(_)))
        .filter_map(releaser)
        .collect()
}

/// `timeout`, like many others, sleeps until SIGCHLD and only then collects its child.
fn widen_late_join(builder: &mut Builder, child: TaskId, wait: StepId) {
    let (before, asked) = (*builder.step(wait.previous()), builder.step(wait).start);
    if let Some(delay) = asked.checked_sub(builder.sequences[child as usize].end)
        && is_prompt(delay, asked.saturating_sub(before.end))
        && before.io().is_none()
        && !builder.is_thread(child)
    {
        builder.step_mut(wait).start = before.end;
    }
}

/// True of the threads of pools and of MPI libraries, which end with their process or as soon as asked to.
fn was_idle_at_the_end(builder: &Builder, task: TaskId, awaited: Awaited) -> bool {
    let (end, (index, busy_until)) = (builder.sequences[task as usize].end, last_effect(builder, task));
    match awaited {
        Some((asked, _)) => builder.is_thread(task) && is_prompt(end.abs_diff(asked), end - busy_until),
        None => {
            builder.is_thread(task)
                || (index == 0 && !builder.trace.tasks[task as usize].name.spawns.is_empty())
        }
    }
}

fn cut_tail(builder: &mut Builder, task: TaskId) {
    let (index, end) = last_effect(builder, task);
    let sequence = &mut builder.sequences[task as usize];
    sequence.end = end;
    for step in &mut sequence.steps[index + 1..] {
        let kind = if matches!(step.kind, StepKind::Signal(_)) { step.kind } else { StepKind::Wait(NO_GATE) };
        *step = Step { start: end, end, kind };
    }
}

fn connect_jobs(builder: &mut Builder, ends: &[Endpoints]) {
    let mut ranks = FxHashMap::<u32, Vec<TaskId>>::default();
    for (id, task) in (0..).zip(&builder.trace.tasks).filter(|(_, task)| task.name.spawns.is_empty()) {
        ranks.entry(task.name.job).or_default().push(id);
    }
    let mut unlaunched = ranks.clone();
    for &(job, signal) in ends.iter().flat_map(|ends| &ends.launches) {
        let gate = builder.add_gate(Origin::Process);
        builder.attach(signal, gate);
        unlaunched
            .remove(&job)
            .into_iter()
            .flatten()
            .for_each(|rank| start_from(builder, signal, gate, rank));
    }
    for &(job, wait) in ends.iter().flat_map(|ends| &ends.job_waits) {
        let gate = builder.add_gate(Origin::Process);
        builder.attach(wait, gate);
        ranks
            .remove(&job)
            .into_iter()
            .flatten()
            .for_each(|rank| builder.attach(builder.last_place(rank), gate));
    }
}
