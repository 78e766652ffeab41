//! What the base says of the runs to come.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use longpole_trace::{Action, Call, Event, Flow, Nanos, NodeName};
use serde::Serialize;

use crate::Error;
use crate::life::{self, Life, Recording};

const MS: Nanos = 1_000_000;

#[derive(Serialize)]
pub struct Survey {
    length: Nanos,
    exit_code: Option<i32>,
    roles: Vec<Vec<Candidate>>,
    /// The longest that a node went without a call that the interposer saw.
    longest_computation: Nanos,
    /// Waiting for a lock is left out.
    longest_call: Nanos,
    /// How long MPI took, but for the slowest call in a hundred, once nobody had anything left to do for it.
    longest_delivery: Nanos,
}

#[derive(Serialize)]
struct Candidate {
    label: String,
    name: NodeName,
    calls: usize,
    is_alone: bool,
}

pub fn survey(base: &Path) -> Result<Survey, Error> {
    let base = Recording::read(base)?;
    let candidate = |node: usize| {
        let (label, name) = (base.trace.nodes[node].name.to_string(), base.steady_names[node].clone());
        Candidate { label, name, calls: base.lives[node].calls().count(), is_alone: is_alone(&base, node) }
    };
    let roles = if base.lives.len() > 1 { roles(&base) } else { Vec::new() };
    let calls =
        base.events().filter(|event| life::io(event).is_some_and(|io| !matches!(io.call, Call::Lock { .. })));
    Ok(Survey {
        length: base.length(),
        exit_code: base.trace.run.exit_code,
        roles: roles
            .into_iter()
            .map(|role| in_order_of_names(&base, role).map(candidate).collect())
            .collect(),
        longest_computation: longest_computation(&base),
        longest_call: calls.map(|call| call.end - call.start).max().unwrap_or(0),
        longest_delivery: longest_delivery(&base),
    })
}

/// The nodes that do I/O, grouped by their program and the shapes of their calls.
pub fn roles(base: &Recording) -> Vec<Vec<usize>> {
    let mut roles = BTreeMap::<u64, Vec<usize>>::new();
    for (id, (node, life)) in base.trace.nodes.iter().zip(&base.lives).enumerate() {
        let mut script = DefaultHasher::new();
        (&node.program, node.name.job).hash(&mut script);
        (0..life.marks.len()).for_each(|index| life::io(life.mark(index)).map(life::shape).hash(&mut script));
        // An inherited descriptor alone gives nothing to hold.
        if life.calls().any(|io| !matches!(io.call, Call::Inherit { .. })) {
            roles.entry(script.finish()).or_default().push(id);
        }
    }
    let mut roles: Vec<_> = roles.into_values().collect();
    roles.sort_by_key(|role| role.iter().map(|&node| &base.trace.nodes[node].name).min());
    roles
}

/// Whether all who live during its calls only await its end, as a script does.
pub fn is_alone(base: &Recording, node: usize) -> bool {
    let (nodes, life) = (&base.trace.nodes, &base.lives[node]);
    let name = &nodes[node].name;
    let awaits_it = |event: &Event| match event.action {
        Action::Join { child } => {
            let child = &nodes[child as usize].name;
            (child.job, child.rank) == (name.job, name.rank) && name.spawns.starts_with(&child.spawns)
        }
        Action::AwaitJob { job } => job == name.job,
        _ => false,
    };
    let awaits_during = |theirs: &Life, call: &Event| {
        let later = &theirs.events[theirs.events.partition_point(|event| event.end <= call.start)..];
        // A spawn may end after the child has begun.
        let is_past =
            |event: &Event| matches!(event.action, Action::Spawn { .. }) && event.start < call.start;
        later.iter().find(|event| !is_past(event)).is_some_and(awaits_it)
    };
    let mut others = nodes.iter().zip(&base.lives).filter(|(other, _)| other.name != *name);
    others.all(|(other, theirs)| {
        let later = &life.events[life.events.partition_point(|event| event.end <= other.start)..];
        let meanwhile = later.iter().take_while(|event| event.start < other.end);
        meanwhile.filter(|event| life::io(event).is_some()).all(|call| awaits_during(theirs, call))
    })
}

fn in_order_of_names(base: &Recording, mut role: Vec<usize>) -> impl Iterator<Item = usize> {
    role.sort_by_key(|&node| &base.trace.nodes[node].name);
    role.into_iter()
}

/// What follows the last event counts only in a process's first thread, as an idle one would make it the
/// whole run.
fn longest_computation(base: &Recording) -> Nanos {
    let gaps = (0..).zip(&base.trace.nodes).zip(&base.lives).flat_map(|((id, node), life)| {
        let starts =
            life.events.iter().map(|event| event.start).chain((node.process == id).then_some(node.end));
        let ends = std::iter::once(node.start).chain(life.events.iter().map(|event| event.end));
        starts.zip(ends).map(|(start, since)| start.saturating_sub(since))
    });
    gaps.max().unwrap_or(0).max(MS)
}

fn longest_delivery(base: &Recording) -> Nanos {
    let moment = |event: &Event| if life::io(event).is_some() { event.end } else { event.start };
    let mut stirrings: Vec<_> = base.events().map(moment).collect();
    stirrings.sort_unstable();
    // Starting and stopping MPI take long, but no I/O is near them.
    let is_start_or_stop = |action| matches!(action, Action::Collective(part) if part.flow == Flow::Observed);
    let messages = base.events().filter(|event| life::is_mpi(event) && !is_start_or_stop(event.action));
    let mut times: Vec<_> = messages
        .map(|call| call.end - stirrings[stirrings.partition_point(|&time| time <= call.end) - 1])
        .collect();
    times.sort_unstable();
    times.get(times.len() * 99 / 100).copied().unwrap_or(0)
}
