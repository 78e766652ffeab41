//! Workers that take their jobs from one channel. Which of them got which job was chance, so the start of each
//! job is marked, and a replay gives it to whichever is free.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use longpole_trace::{Medium, Nanos, TaskId, Verb};
use rustc_hash::FxHashSet;

use super::Use;
use crate::build::Builder;
use crate::build::builder::NO_GATE;
use crate::build::drafting::Endpoints;
use crate::{Job, Step, StepId, StepKind};

/// When a job began, and its first step.
type Start = (Nanos, StepId);

#[derive(Default)]
pub struct Pools {
    of_channels: Vec<Vec<Start>>,
    of_futures: Vec<Vec<Start>>,
    /// By their creator: the first use of each future by its worker, and the place of the last.
    futures: BTreeMap<TaskId, Vec<(Use, StepId)>>,
    /// Waits on locks that others put. The workers of futures idle in them.
    wake_ups: BTreeSet<StepId>,
}

impl Pools {
    pub(super) fn offer(&mut self, takes: Vec<Use>) {
        if super::are_several(takes.iter().map(Use::task)) {
            self.of_channels.push(takes.iter().map(|take| (take.end, take.wait)).collect());
        }
    }

    /// Tasks that put as well as take pass tokens, and not jobs.
    pub(super) fn offer_takers(&mut self, puts: &[Use], takes: &[Use]) {
        let putters: FxHashSet<_> = puts.iter().map(Use::task).collect();
        self.offer(takes.iter().filter(|take| !putters.contains(&take.task())).copied().collect());
    }

    pub(super) fn offer_future(&mut self, creator: TaskId, first: Use, last: StepId) {
        self.futures.entry(creator).or_default().push((first, last));
    }

    pub(super) fn note_wake_ups(&mut self, waits: impl Iterator<Item = StepId>) {
        self.wake_ups.extend(waits);
    }

    /// A job waits for the making of its future. That replaces its worker's wake-up, which was for any job.
    /// The last wake-up tells it to stop.
    pub(super) fn add_futures(&mut self, builder: &mut Builder) {
        for mut futures in std::mem::take(&mut self.futures).into_values() {
            futures.sort_by_key(|(first, _)| first.wait);
            let mut starts: Vec<_> = futures.iter().map(|(first, _)| (first.end, first.wait)).collect();
            for own in futures.chunk_by(|one, next| one.0.task() == next.0.task()).filter(|own| own.len() > 1)
            {
                for pair in own.windows(2).filter(|pair| pair[0].1 < pair[1].0.wait) {
                    let idle = self.wake_ups.range(pair[0].1..pair[1].0.wait);
                    idle.for_each(|&wait| builder.step_mut(wait).kind = StepKind::Poll);
                }
                let last = own[own.len() - 1].1;
                let mut idle = self.wake_ups.range(last..builder.last_place(last.task));
                starts.extend(idle.next_back().map(|&stop| (builder.step(stop).end, stop)));
                idle.for_each(|&wait| builder.step_mut(wait).kind = StepKind::Poll);
            }
            self.of_futures.push(starts);
        }
    }

    /// A task works for one pool only: for that of its futures, or else the one with the most jobs.
    pub fn mark_jobs(mut self, builder: &mut Builder, ends: &[Endpoints]) {
        self.of_channels.sort_by_key(|starts| Reverse(starts.len()));
        let mut employed = FxHashSet::default();
        for (pool, mut starts) in (0..).zip(self.of_futures.into_iter().chain(self.of_channels)) {
            let workers = workers(builder, &starts, &employed);
            starts.retain(|(_, place)| workers.contains(&place.task));
            if workers.len() < 2 || starts.len() <= workers.len() {
                continue;
            }
            starts.sort_unstable();
            let last_starts: BTreeMap<_, _> = starts.iter().map(|&(_, place)| (place.task, place)).collect();
            starts.extend(last_starts.into_values().filter_map(|last| exit(builder, ends, last)));
            starts.sort_unstable();
            for (turn, (_, place)) in (0..).zip(starts) {
                let at = builder.step(place).start;
                builder.add(place, Step { start: at, end: at, kind: StepKind::Job(Job { pool, turn }) });
            }
            employed.extend(workers);
        }
    }
}

/// The takers that are alike: of one rank, and as far from its first thread as the last to begin.
fn workers(builder: &Builder, starts: &[Start], employed: &FxHashSet<TaskId>) -> FxHashSet<TaskId> {
    let name = |task: TaskId| &builder.trace.tasks[task as usize].name;
    let mut kinds = BTreeMap::<_, FxHashSet<_>>::new();
    for task in starts.iter().map(|(_, place)| place.task).filter(|task| !employed.contains(task)) {
        kinds.entry((name(task).job, name(task).rank, name(task).spawns.len())).or_default().insert(task);
    }
    kinds.into_values().max_by_key(FxHashSet::len).unwrap_or_default()
}

/// Whoever does a worker's last job then stops. So that must not be real work, which may have come early.
/// In that case the worker's exit becomes a job, with the put by which Python lets a thread be joined.
fn exit(builder: &Builder, ends: &[Endpoints], last_start: StepId) -> Option<Start> {
    let task = last_start.task as usize;
    let last_call = builder.sequences[task].steps.iter().rposition(|step| step.io().is_some())? as u32;
    let is_last_word =
        |last: &&Use| (last.medium, last.verb) == (Medium::Lock, Verb::Put) && last.signal.step > last_call;
    let put = ends[task].exchanges.last().filter(is_last_word).map(|put| put.signal);
    let mut places = put.into_iter().chain([builder.last_place(last_start.task)]);
    let awaited = places.find(|&place| builder.step(place).kind != StepKind::Signal(NO_GATE));
    let exit = awaited.map_or((Nanos::MAX, builder.last_place(last_start.task)), |place| {
        (builder.trace.tasks[task].end, place)
    });
    (last_call > last_start.step).then_some(exit)
}
