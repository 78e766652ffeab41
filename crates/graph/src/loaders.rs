//! Loops that are fed by workers, as a training loop is by its data loader.
//!
//! A worker reads files, and then signals on a channel. That batch follows the channels from task to task, through
//! any threads that only pass it on, until it reaches a task that started the worker.

use std::collections::BTreeMap;

use longpole_trace::{Call, Io, Nanos, Origin, Style, TaskId};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use crate::{GateId, Graph, Sequence, Step, StepKind, seconds};

/// Fewer are no loop, and nor are children that each answer only once.
const FEWEST_BATCHES: usize = 8;
const FEWEST_PER_WORKER: usize = 2;

#[derive(Serialize)]
pub struct Loader {
    pub consumer: TaskId,
    /// The most at once, since each epoch may start its own.
    pub workers: usize,
    /// In the order of their arrival.
    pub batches: Vec<Batch>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Batch {
    pub worker: TaskId,
    /// When the worker was told to make it or was given room for it, in seconds from the trace's start.
    pub asked: f64,
    /// The worker's step that waited for that, or 0.
    pub asking: u32,
    /// The worker's signal that it is ready.
    pub ready: u32,
    /// The consumer's wait for it.
    pub arrival: u32,
}

/// A loop from the arrival of its first batch, which also waits for the workers to start, to that of its last.
#[derive(Serialize)]
pub struct LoaderSummary {
    task: String,
    workers: usize,
    batches: usize,
    seconds: f64,
    waiting_seconds: f64,
}

/// A task's place in the walk along the channels.
#[derive(Clone, Copy, Default)]
struct Walk {
    next: u32,
    /// The last wait on a channel, and when its gate opened.
    asking: (u32, Nanos),
    /// What `asking` was at the last read, if there was one since the last signal.
    unsent: Option<(u32, Nanos)>,
    /// What the next signal carries.
    held: Option<Batch>,
}

impl Graph {
    pub fn loaders(&self) -> Vec<Loader> {
        let is_loop = |(consumer, batches): &(TaskId, Vec<Batch>)| {
            let workers: FxHashSet<_> = batches.iter().map(|batch| batch.worker).collect();
            batches.len() >= FEWEST_BATCHES.max(FEWEST_PER_WORKER * workers.len())
                && !self.sequences[*consumer as usize].is_worker()
        };
        let loader = |(consumer, batches): (_, Vec<_>)| Loader {
            consumer,
            workers: self.most_workers(&batches),
            batches,
        };
        let mut loaders: Vec<_> = self.arrivals().into_iter().filter(is_loop).map(loader).collect();
        // Of several tasks that get one worker's batches, the others pass them on or only watch.
        loaders.sort_by_cached_key(|loader| std::cmp::Reverse(self.computation(loader)));
        let mut employed = FxHashSet::default();
        loaders.retain(|loader| {
            let is_first = loader.batches.iter().all(|batch| !employed.contains(&batch.worker));
            employed.extend(loader.batches.iter().map(|batch| batch.worker));
            is_first
        });
        loaders.sort_by_key(|loader| &self.trace.tasks[loader.consumer as usize].name);
        loaders
    }

    /// The consumer's waits for its batches, and between them for its workers: to hand over a descriptor, or
    /// to end with their epoch.
    pub fn waits_for_data(&self, loader: &Loader) -> Vec<u32> {
        let name = |task: TaskId| &self.trace.tasks[task as usize].name;
        let workers: FxHashSet<_> =
            loader.batches.iter().map(|batch| &name(batch.worker).spawns[..]).collect();
        let is_workers = |task: TaskId| {
            let spawns = &name(task).spawns;
            self.works_for(task, loader.consumer)
                && (1..=spawns.len()).any(|depth| workers.contains(&spawns[..depth]))
        };
        let steps = &self.sequences[loader.consumer as usize].steps;
        let is_for_worker = |&step: &u32| matches!(steps[step as usize].kind, StepKind::Wait(gate) if is_workers(self.gate(gate).last_signal.task));
        // The loop begins with the batch that it asked for first, which others may overtake.
        let early = loader.batches[..loader.batches.len() / 2].iter().enumerate();
        let first =
            early.min_by(|one, other| one.1.asked.total_cmp(&other.1.asked)).map_or(0, |(place, _)| place);
        let mut waits = vec![loader.batches[first].arrival];
        for pair in loader.batches[first..].windows(2) {
            waits.extend(
                (pair[0].arrival + 1..pair[1].arrival).filter(is_for_worker).chain([pair[1].arrival]),
            );
        }
        waits
    }

    pub(crate) fn loader_summary(&self, loader: &Loader) -> LoaderSummary {
        let (steps, waits) = (&self.sequences[loader.consumer as usize].steps, self.waits_for_data(loader));
        let waited = |&wait: &u32| {
            let polls = steps[..wait as usize].iter().rev().take_while(|step| step.kind == StepKind::Poll);
            polls.chain([&steps[wait as usize]]).map(Step::length).sum::<Nanos>()
        };
        LoaderSummary {
            task: self.name(loader.consumer),
            workers: loader.workers,
            batches: loader.batches.len(),
            seconds: seconds(steps[waits[waits.len() - 1] as usize].end - steps[waits[0] as usize].end),
            waiting_seconds: seconds(waits[1..].iter().map(waited).sum()),
        }
    }

    fn most_workers(&self, batches: &[Batch]) -> usize {
        let (zero, mut spans) = (self.span().start, FxHashMap::<TaskId, (f64, f64)>::default());
        for batch in batches {
            let ready = self.sequences[batch.worker as usize].steps[batch.ready as usize].end;
            spans.entry(batch.worker).or_insert((batch.asked, 0.0)).1 = seconds(ready - zero);
        }
        let at = |time: f64| spans.values().filter(|(first, last)| (*first..*last).contains(&time)).count();
        spans.values().map(|&(first, _)| at(first)).max().unwrap_or(0).max(1)
    }

    fn computation(&self, loader: &Loader) -> Nanos {
        let (first, last) = (loader.batches[0].arrival, loader.batches[loader.batches.len() - 1].arrival);
        let paced = self.sequences[loader.consumer as usize].paced();
        paced.take(last as usize + 1).skip(first as usize + 1).map(|(computation, _)| computation).sum()
    }

    /// By task: the batches that came to it from its own workers.
    fn arrivals(&self) -> BTreeMap<TaskId, Vec<Batch>> {
        let mut arrivals = BTreeMap::<_, Vec<_>>::new();
        if !self.gates.iter().any(|gate| gate.origin == Origin::Channel) {
            return arrivals;
        }
        let zero = self.span().start;
        let calls = self.sequences.iter().flat_map(|sequence| &sequence.steps).filter_map(Step::io);
        let changes =
            |io: &&Io| matches!(io.call, Call::Write { .. } | Call::Truncate { .. } | Call::Allocate { .. });
        let made: FxHashSet<_> = calls.filter(changes).map(|io| io.file).collect();
        let begin = |sequence: &Sequence| Walk { asking: (0, sequence.start), ..Walk::default() };
        let mut walks: Vec<_> = self.sequences.iter().map(begin).collect();
        let mut missing: Vec<_> = self.gates.iter().map(|gate| gate.signals).collect();
        let mut carried = FxHashMap::<GateId, Batch>::default();
        let mut waiters = FxHashMap::<GateId, Vec<TaskId>>::default();
        // By task and worker: the last batch that it has heard of. Answers and new requests echo old ones.
        let mut heard = FxHashMap::<(TaskId, TaskId), u32>::default();
        let mut ready: Vec<_> = (0..walks.len() as TaskId).collect();
        while let Some(task) = ready.pop() {
            let walk = &mut walks[task as usize];
            while let Some(step) = self.sequences[task as usize].steps.get(walk.next as usize) {
                match step.kind {
                    // Batches themselves often travel in mapped files that the job has made.
                    StepKind::Io(Io { call: Call::Read { style, .. }, file, result: 1.., .. })
                        if style != Style::Mapped || !made.contains(&file) =>
                    {
                        walk.unsent = Some(walk.asking);
                    }
                    StepKind::Signal(gate) if self.carries(gate) => {
                        if let Some((asking, asked)) = walk.unsent.take() {
                            let asked = seconds(asked.saturating_sub(zero));
                            walk.held =
                                Some(Batch { worker: task, asked, asking, ready: walk.next, arrival: 0 });
                            heard.insert((task, task), walk.next);
                        }
                        carried.extend(walk.held.map(|batch| (gate, batch)));
                        missing[gate as usize] -= 1;
                        if missing[gate as usize] == 0 {
                            ready.extend(waiters.remove(&gate).unwrap_or_default());
                        }
                    }
                    StepKind::Wait(gate) if self.carries(gate) && missing[gate as usize] > 0 => {
                        waiters.entry(gate).or_default().push(task);
                        break;
                    }
                    StepKind::Wait(gate) if self.carries(gate) => {
                        walk.asking = (walk.next, self.gate(gate).opened);
                        if let Some(&batch) = carried.get(&gate)
                            && heard.get(&(task, batch.worker)) < Some(&batch.ready)
                        {
                            heard.insert((task, batch.worker), batch.ready);
                            walk.held = Some(batch);
                            if self.works_for(batch.worker, task) {
                                arrivals.entry(task).or_default().push(Batch { arrival: walk.next, ..batch });
                            }
                        }
                    }
                    _ => (),
                }
                walk.next += 1;
            }
        }
        arrivals
    }

    /// Taking turns at a lock passes nothing on. A thread may be started with its first batch.
    fn carries(&self, id: GateId) -> bool {
        let gate = self.gate(id);
        let first_step = self.sequences[gate.first_waiter as usize].steps.first();
        match gate.origin {
            Origin::Channel => !gate.tally.is_some_and(|tally| tally.is_lock),
            Origin::Process => first_step.is_some_and(|step| step.kind == StepKind::Wait(id)),
            _ => false,
        }
    }

    /// A shell or a launcher that reads what its children print is not fed by them.
    fn works_for(&self, worker: TaskId, task: TaskId) -> bool {
        let [worker, task] = [worker, task].map(|task| &self.trace.tasks[task as usize]);
        (worker.name.job, worker.name.rank, &worker.program) == (task.name.job, task.name.rank, &task.program)
            && worker.name.spawns.starts_with(&task.name.spawns)
    }
}
