//! Starts and ends of threads, processes and jobs.
//!
//! When a child ends just as its parent looks for it, one of them was waiting for the other by means that the
//! trace does not name. Taken for computation, that wait would keep a replay from ever being faster.

use longpole_trace::{Nanos, NodeId, Origin};
use rustc_hash::FxHashMap;

use super::Loom;
use super::drafting::LooseEnds;
use super::loom::LOOSE;
use crate::{Deed, GateId, Place, Step};

/// The longest that one thread takes to react to another.
const REACTION: Nanos = 10_000_000;

/// Whether `delay` is a reaction after `idle`, rather than chance.
fn is_prompt(delay: Nanos, idle: Nanos) -> bool {
    delay <= REACTION.min(idle / 10)
}

/// The first wait for a node's end, and the gate that all those waits share.
type Awaited = Option<(Nanos, GateId)>;

pub fn tie(loom: &mut Loom, ends: &[LooseEnds]) {
    let mut awaited: Vec<Awaited> = vec![None; ends.len()];
    for ends in ends {
        for &(child, signal) in &ends.spawns {
            let gate = loom.add_gate(Origin::Process);
            loom.attach(signal, gate);
            start_from(loom, signal, gate, child);
        }
        for (child, wait) in waits_ended_by_children(loom, ends) {
            await_end(loom, &mut awaited, child, wait);
        }
        for &(child, wait) in &ends.joins {
            widen_late_join(loom, child, wait);
            await_end(loom, &mut awaited, child, wait);
        }
    }
    for (node, awaited) in (0..).zip(awaited) {
        if was_idle_at_the_end(loom, node, awaited) {
            cut_tail(loom, node);
        }
    }
    tie_jobs(loom, ends);
}

fn last_place(loom: &Loom, node: NodeId) -> Place {
    Place { node, step: loom.courses[node as usize].steps.len() as u32 - 1 }
}

fn is_thread(loom: &Loom, node: NodeId) -> bool {
    loom.trace.nodes[node as usize].process != node
}

/// When the node last did something that another node or the storage could notice.
fn last_deed(loom: &Loom, node: NodeId) -> (usize, Nanos) {
    let steps = &loom.courses[node as usize].steps;
    let matters =
        |step: &Step| !matches!(step.deed, Deed::Blocked(_) | Deed::Wait(LOOSE) | Deed::Signal(LOOSE));
    let index = steps[..steps.len() - 1].iter().rposition(matters).unwrap_or(0);
    (index, steps[index].end)
}

/// The time that the system takes to start a node becomes that node's first computation.
fn start_from(loom: &mut Loom, signal: Place, gate: GateId, node: NodeId) {
    let start = loom.step(signal).start.min(loom.courses[node as usize].start);
    loom.courses[node as usize].start = start;
    *loom.step_mut(Place { node, step: 0 }) = Step { start, end: start, deed: Deed::Wait(gate) };
}

fn await_end(loom: &mut Loom, awaited: &mut [Awaited], child: NodeId, wait: Place) {
    let (_, gate) = *awaited[child as usize].get_or_insert_with(|| {
        let gate = loom.add_gate(Origin::Process);
        loom.attach(last_place(loom, child), gate);
        (loom.step(wait).start, gate)
    });
    loom.attach(wait, gate);
}

/// Python joins its threads through a semaphore, and reads a child's output until the pipe closes.
fn waits_ended_by_children(loom: &Loom, ends: &LooseEnds) -> Vec<(NodeId, Place)> {
    let end_of = |child: NodeId| loom.courses[child as usize].end;
    let mut children = ends.spawns.clone();
    children.sort_by_key(|&(child, _)| end_of(child));
    let releaser = |&wait: &Place| {
        let blocked = loom.step(wait);
        let next = children.partition_point(|&(child, _)| end_of(child) < blocked.end);
        let nearest = children[next.saturating_sub(1)..].iter().take(2);
        let &(child, spawn) = nearest.min_by_key(|(child, _)| end_of(*child).abs_diff(blocked.end))?;
        let fits = is_prompt(end_of(child).abs_diff(blocked.end), blocked.length());
        (fits && spawn < wait && last_deed(loom, child).1 < blocked.end).then_some((child, wait))
    };
    ends.blocked.iter().filter_map(releaser).collect()
}

/// `timeout`, like many others, sleeps until SIGCHLD and only then collects its child.
fn widen_late_join(loom: &mut Loom, child: NodeId, wait: Place) {
    let (before, asked) = (*loom.step(wait.previous()), loom.step(wait).start);
    if let Some(delay) = asked.checked_sub(loom.courses[child as usize].end)
        && is_prompt(delay, asked.saturating_sub(before.end))
        && before.io().is_none()
        && !is_thread(loom, child)
    {
        loom.step_mut(wait).start = before.end;
    }
}

/// True of the threads of pools and of MPI libraries, which end with their process or as soon as asked to.
fn was_idle_at_the_end(loom: &Loom, node: NodeId, awaited: Awaited) -> bool {
    let (end, (index, busy_until)) = (loom.courses[node as usize].end, last_deed(loom, node));
    match awaited {
        Some((asked, _)) => is_thread(loom, node) && is_prompt(end.abs_diff(asked), end - busy_until),
        None => {
            is_thread(loom, node) || (index == 0 && !loom.trace.nodes[node as usize].name.spawns.is_empty())
        }
    }
}

fn cut_tail(loom: &mut Loom, node: NodeId) {
    let (index, end) = last_deed(loom, node);
    let course = &mut loom.courses[node as usize];
    course.end = end;
    for step in &mut course.steps[index + 1..] {
        let deed = if matches!(step.deed, Deed::Signal(_)) { step.deed } else { Deed::Wait(LOOSE) };
        *step = Step { start: end, end, deed };
    }
}

fn tie_jobs(loom: &mut Loom, ends: &[LooseEnds]) {
    let mut ranks = FxHashMap::<u32, Vec<NodeId>>::default();
    for (id, node) in (0..).zip(&loom.trace.nodes).filter(|(_, node)| node.name.spawns.is_empty()) {
        ranks.entry(node.name.job).or_default().push(id);
    }
    let mut unlaunched = ranks.clone();
    for &(job, signal) in ends.iter().flat_map(|ends| &ends.launches) {
        let gate = loom.add_gate(Origin::Process);
        loom.attach(signal, gate);
        unlaunched.remove(&job).into_iter().flatten().for_each(|rank| start_from(loom, signal, gate, rank));
    }
    for &(job, wait) in ends.iter().flat_map(|ends| &ends.job_waits) {
        let gate = loom.add_gate(Origin::Process);
        loom.attach(wait, gate);
        ranks.remove(&job).into_iter().flatten().for_each(|rank| loom.attach(last_place(loom, rank), gate));
    }
}
