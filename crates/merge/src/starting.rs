//! Finds by how much the base was slower to start than the other runs, as it is when the caches are cold.
//!
//! Only starts can be compared. Later on, holds change who computes beside whom, and for how long they wait.

use std::collections::BTreeMap;
use std::ops::Range;

use longpole_trace::Nanos;

use crate::align::AlignedRun;
use crate::edges::Evidence;
use crate::task_log::Mark;
use crate::timing::Wait;

const NEGLIGIBLE: Nanos = 1_000_000;

/// By task: the part of its start that a replay should leave out. It ends before the task's first mark.
pub fn delays(evidence: &Evidence, waits: &BTreeMap<Mark, Wait>) -> BTreeMap<usize, Range<Nanos>> {
    let mut delays = BTreeMap::new();
    for tasks in started_together(evidence) {
        let Some((leader, start)) = start_of(&evidence.runs[0], &tasks) else { continue };
        if waits.contains_key(&Mark { task: leader, index: 0 }) {
            continue;
        }
        let starts = evidence.runs.iter().filter_map(|run| start_of(run, &tasks));
        let mut lengths: Vec<_> = starts.map(|(_, start)| start.end - start.start).collect();
        lengths.sort_unstable();
        let delay = start.start..start.end.saturating_sub(lengths[lengths.len() / 2]);
        if delay.end > delay.start + NEGLIGIBLE {
            delays.extend(tasks.into_iter().map(|task| (task, delay.clone())));
        }
    }
    delays
}

/// The ranks of each job, and every other task by itself.
fn started_together(evidence: &Evidence) -> impl Iterator<Item = Vec<usize>> {
    let (mut jobs, mut others) = (BTreeMap::<u32, Vec<usize>>::new(), Vec::new());
    for (id, task) in evidence.base.trace.tasks.iter().enumerate() {
        if task.name.spawns.is_empty() {
            jobs.entry(task.name.job).or_default().push(id);
        } else {
            others.push(vec![id]);
        }
    }
    jobs.into_values().chain(others)
}

/// Which of them was the first to reach a mark, and its time from being started until then.
fn start_of(run: &AlignedRun, tasks: &[usize]) -> Option<(usize, Range<Nanos>)> {
    let firsts =
        tasks.iter().filter_map(|&task| Some((run.observation(Mark { task, index: 0 })?.start, task)));
    let (end, leader) = firsts.min()?;
    Some((leader, run.tracks[leader].started.min(end)..end))
}
