//! What the base says of the runs to come.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use longpole_trace::{Action, Call, Event, Exchange, Flow, Medium, Nanos, TaskName, Verb};
use serde::Serialize;

use crate::Error;
use crate::task_log::{self, Recording, TaskLog};

const MS: Nanos = 1_000_000;

#[derive(Serialize)]
pub struct BaseSummary {
    length: Nanos,
    exit_code: Option<i32>,
    roles: Vec<Vec<Candidate>>,
    /// The longest that a task went without a call that the interposer saw.
    longest_computation: Nanos,
    /// Waiting for a lock is left out.
    longest_call: Nanos,
    /// How long MPI took, but for the slowest call in a hundred, once nobody had anything left to do for it.
    longest_delivery: Nanos,
}

#[derive(Serialize)]
struct Candidate {
    label: String,
    name: TaskName,
    calls: usize,
    is_alone: bool,
}

pub fn survey(base: &Path) -> Result<BaseSummary, Error> {
    let base = Recording::read(base)?;
    let candidate = |task: usize| {
        let (label, name) = (base.trace.tasks[task].name.to_string(), base.steady_names[task].clone());
        Candidate {
            label,
            name,
            calls: base.task_logs[task].calls().count(),
            is_alone: is_alone(&base, task),
        }
    };
    let roles = if base.task_logs.len() > 1 { roles(&base) } else { Vec::new() };
    let calls = base
        .events()
        .filter(|event| task_log::io(event).is_some_and(|io| !matches!(io.call, Call::Lock { .. })));
    Ok(BaseSummary {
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

/// The tasks that do I/O, grouped by their program and the shapes of their calls.
pub fn roles(base: &Recording) -> Vec<Vec<usize>> {
    let mut roles = BTreeMap::<u64, Vec<usize>>::new();
    for (id, (task, task_log)) in base.trace.tasks.iter().zip(&base.task_logs).enumerate() {
        let mut script = DefaultHasher::new();
        (&task.program, task.name.job).hash(&mut script);
        (0..task_log.marks.len())
            .for_each(|index| task_log::io(task_log.mark(index)).map(task_log::shape).hash(&mut script));
        // An inherited descriptor alone gives nothing to hold.
        if task_log.calls().any(|io| !matches!(io.call, Call::Inherit { .. })) {
            roles.entry(script.finish()).or_default().push(id);
        }
    }
    let mut roles: Vec<_> = roles.into_values().collect();
    roles.sort_by_key(|role| role.iter().map(|&task| &base.trace.tasks[task].name).min());
    roles
}

/// Whether all who live during its calls only await its end, as a script does.
pub fn is_alone(base: &Recording, task: usize) -> bool {
    let (tasks, task_log) = (&base.trace.tasks, &base.task_logs[task]);
    let name = &tasks[task].name;
    let awaits_it = |event: &Event| match event.action {
        Action::Join { child } => {
            let child = &tasks[child as usize].name;
            (child.job, child.rank) == (name.job, name.rank) && name.spawns.starts_with(&child.spawns)
        }
        Action::AwaitJob { job } => job == name.job,
        _ => false,
    };
    let awaits_during = |theirs: &TaskLog, call: &Event| {
        let later = &theirs.events[theirs.events.partition_point(|event| event.end <= call.start)..];
        // A spawn may end after the child has begun.
        let is_past =
            |event: &Event| matches!(event.action, Action::Spawn { .. }) && event.start < call.start;
        later.iter().find(|event| !is_past(event)).is_some_and(awaits_it)
    };
    let mut others = tasks.iter().zip(&base.task_logs).filter(|(other, _)| other.name != *name);
    others.all(|(other, theirs)| {
        let later = &task_log.events[task_log.events.partition_point(|event| event.end <= other.start)..];
        let meanwhile = later.iter().take_while(|event| event.start < other.end);
        meanwhile.filter(|event| task_log::io(event).is_some()).all(|call| awaits_during(theirs, call))
    })
}

fn in_order_of_names(base: &Recording, mut role: Vec<usize>) -> impl Iterator<Item = usize> {
    role.sort_by_key(|&task| &base.trace.tasks[task].name);
    role.into_iter()
}

/// What follows the last event counts only in a process's first thread, as an idle one would make it the
/// whole run.
fn longest_computation(base: &Recording) -> Nanos {
    let gaps = (0..).zip(&base.trace.tasks).zip(&base.task_logs).flat_map(|((id, task), task_log)| {
        let events = || task_log.events.iter().filter(|event| ends_computation(event));
        let starts = events().map(|event| event.start).chain((task.process == id).then_some(task.end));
        let ends = std::iter::once(task.start).chain(events().map(|event| event.end));
        starts.zip(ends).map(|(start, since)| start.saturating_sub(since))
    });
    gaps.max().unwrap_or(0).max(MS)
}

/// The watchdog takes no notice of sleeps, nor of a lock that is free.
fn ends_computation(event: &Event) -> bool {
    let Action::Exchange(Exchange { medium, verb, .. }) = event.action else { return true };
    match verb {
        Verb::Put | Verb::Take => medium == Medium::Stream || event.end - event.start >= MS,
        verb => matches!(verb, Verb::Sleep | Verb::Select),
    }
}

fn longest_delivery(base: &Recording) -> Nanos {
    let moment = |event: &Event| if task_log::io(event).is_some() { event.end } else { event.start };
    let mut activity: Vec<_> = base.events().map(moment).collect();
    activity.sort_unstable();
    // Starting and stopping MPI take long, but no I/O is near them.
    let is_start_or_stop = |action| matches!(action, Action::Collective(part) if part.flow == Flow::Observed);
    let messages = base.events().filter(|event| task_log::is_mpi(event) && !is_start_or_stop(event.action));
    let mut times: Vec<_> = messages
        .map(|call| call.end - activity[activity.partition_point(|&time| time <= call.end) - 1])
        .collect();
    times.sort_unstable();
    times.get(times.len() * 99 / 100).copied().unwrap_or(0)
}
