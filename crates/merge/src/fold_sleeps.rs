//! Makes a script's runs of `sleep` a part of its own computation.
//!
//! A script that polls starts another number of them in each run. So they are no tasks here, and the tasks
//! that remain are known from run to run by names that do not count them. The watchdog's live naming does the
//! same.

use std::collections::BTreeSet;

use longpole_trace::{Action, Call, Event, Io, SLEEP_PROGRAM, Task, TaskId, TaskName};

/// `events` are by task. Returns the steady names of the tasks that remain.
pub fn fold(tasks: &mut Vec<Task>, events: &mut Vec<Vec<Event>>) -> Vec<TaskName> {
    let sleeps = sleeps(tasks, events);
    let names = sleeps.iter().map(|&sleep| tasks[sleep as usize].name.clone()).collect();
    let new_id = |id: TaskId| sleeps.binary_search(&id).err().map(|earlier| id - earlier as TaskId);
    let all = std::mem::take(tasks).into_iter().zip(std::mem::take(events));
    for (_, (mut task, mut own)) in (0..).zip(all).filter(|(id, _)| new_id(*id).is_some()) {
        own.retain_mut(|event| match &mut event.action {
            Action::Spawn { child }
            | Action::Join { child }
            | Action::Io(Io { call: Call::Reap { submitter: child, .. }, .. }) => {
                new_id(*child).map(|id| *child = id).is_some()
            }
            _ => true,
        });
        task.process = new_id(task.process).unwrap_or(tasks.len() as TaskId);
        tasks.push(task);
        events.push(own);
    }
    tasks.iter().map(|task| task.name.not_counting(&names)).collect()
}

/// In order. A sleep does nothing else, and its parent starts nothing else until it has ended.
fn sleeps(tasks: &[Task], events: &[Vec<Event>]) -> Vec<TaskId> {
    let only_sleeps = |task: usize| {
        let acts = |event: &Event| matches!(event.action, Action::Io(_) | Action::Spawn { .. });
        tasks[task].program == SLEEP_PROGRAM && !events[task].iter().any(acts)
    };
    let mut sleeps = BTreeSet::new();
    for own in events {
        let mut youngest = None;
        for event in own {
            match event.action {
                Action::Spawn { child } => youngest = Some(child),
                Action::Join { child } if youngest == Some(child) && only_sleeps(child as usize) => {
                    sleeps.insert(child);
                }
                _ => (),
            }
        }
    }
    sleeps.into_iter().collect()
}
