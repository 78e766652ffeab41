//! Which process, and which of its threads, runs each task.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use longpole_graph::{Graph, StepKind};
use longpole_trace::{Origin, TaskId};
use nix::sched::{CpuSet, sched_getaffinity};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use crate::clock::Nanos;
use crate::host;

/// Beyond this many threads, a process gives one to tasks that merely did not overlap in the trace.
const MOST_THREADS: usize = 1024;

/// A peak of parallel tasks that lasts less than this share of the run does not count against spinning.
const BRIEF: f64 = 0.1;

/// A process of the replay.
#[derive(Serialize, Deserialize)]
pub struct Process {
    pub host: String,
    cores: Vec<usize>,
    pub available_memory: Option<u64>,
}

impl Process {
    pub fn own() -> Self {
        let allowed = sched_getaffinity(Pid::from_raw(0)).ok();
        let cores =
            (0..CpuSet::count()).filter(|&core| allowed.is_none_or(|set| set.is_set(core) == Ok(true)));
        // A container may have fewer cores' worth of time than it may choose from.
        let cores = cores.take(std::thread::available_parallelism().map_or(1, usize::from)).collect();
        Self { host: host::name(), cores, available_memory: host::available_memory() }
    }
}

pub struct Placement {
    /// By task.
    pub process_of: Vec<usize>,
    /// By process and thread: the tasks that it runs in turn.
    pub threads: Vec<Vec<Vec<TaskId>>>,
    pub traced_hosts: usize,
    /// The processes of each host.
    pub hosts: Vec<Vec<usize>>,
}

impl Placement {
    /// Ranks that shared a host still do, and a rank's threads and children stay with it.
    pub fn new(graph: &Graph, processes: &[Process]) -> Self {
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        processes
            .iter()
            .enumerate()
            .for_each(|(index, process)| by_name.entry(&process.host).or_default().push(index));
        let mut hosts: Vec<_> = by_name.into_values().collect();
        hosts.sort();

        // A launcher alone does not earn its host a place.
        let rank_of = |task: &longpole_trace::Task| (task.name.job, task.name.rank, task.host);
        let tasks = graph.trace.tasks.iter().zip(&graph.sequences);
        let working = tasks.filter(|(task, sequence)| task.name.job > 0 || sequence.does_io());
        let ranks: BTreeSet<_> = working.map(|(task, _)| rank_of(task)).collect();
        let (mut traced_hosts, mut placed_on) = (BTreeMap::new(), vec![0; hosts.len()]);
        let mut process = |traced_host| {
            let next = traced_hosts.len() % hosts.len();
            let host = *traced_hosts.entry(traced_host).or_insert(next);
            placed_on[host] += 1;
            hosts[host][(placed_on[host] - 1) % hosts[host].len()]
        };
        let (in_jobs, outside): (Vec<_>, Vec<_>) = ranks.into_iter().partition(|rank| rank.0 > 0);
        let placed: BTreeMap<_, _> =
            in_jobs.into_iter().chain(outside).map(|rank| (rank, process(rank.2))).collect();
        let process_of: Vec<_> =
            graph.trace.tasks.iter().map(|task| *placed.get(&rank_of(task)).unwrap_or(&0)).collect();

        let mut threads = vec![Vec::new(); processes.len()];
        for line in successions(graph, &process_of) {
            threads[process_of[line[0] as usize]].push(line);
        }
        let threads = threads.into_iter().map(|lines| within_thread_limit(graph, lines)).collect();
        Self { process_of, threads, traced_hosts: traced_hosts.len(), hosts }
    }

    pub fn each_task_has_a_core(&self, graph: &Graph, processes: &[Process]) -> bool {
        let fits = |group: &[usize]| {
            let cores: BTreeSet<_> = group.iter().flat_map(|&process| &processes[process].cores).collect();
            parallelism(graph, group.iter().flat_map(|&process| self.threads[process].iter().flatten()))
                <= cores.len()
        };
        self.hosts.iter().all(|host| fits(host) && host.chunks(1).all(fits))
    }
}

/// A child follows one that its parent had joined, so a script's thousand commands need one thread.
fn successions(graph: &Graph, process_of: &[usize]) -> Vec<Vec<TaskId>> {
    let sequence = |task: TaskId| &graph.sequences[task as usize];
    let mut tasks: Vec<_> = (0..graph.sequences.len() as TaskId).collect();
    tasks.sort_by_key(|&task| (sequence(task).start, graph.trace.tasks[task as usize].name.spawns.len()));
    let (mut lines, mut line_of) = (Vec::<Vec<TaskId>>::new(), vec![None::<usize>; tasks.len()]);
    let mut joined_before = vec![None; tasks.len()];
    for &task in &tasks {
        let free = joined_before[task as usize].and_then(|before: TaskId| {
            let line = line_of[before as usize]?;
            (lines[line].last() == Some(&before)
                && process_of[before as usize] == process_of[task as usize]
                && !sequence(before).is_worker())
            .then_some(line)
        });
        let line = free.unwrap_or_else(|| {
            lines.push(Vec::new());
            lines.len() - 1
        });
        lines[line].push(task);
        line_of[task as usize] = Some(line);

        let mut joined = Vec::new();
        for step in &sequence(task).steps {
            if matches!(step.kind, StepKind::Job(_)) {
                joined.clear();
            }
            let (StepKind::Signal(id) | StepKind::Wait(id)) = step.kind else { continue };
            let gate = graph.gate(id);
            let (ended, started) = (gate.last_signal, gate.first_waiter);
            match step.kind {
                _ if gate.origin != Origin::Process || gate.tally.is_some() => (),
                StepKind::Wait(_) if ended.step as usize + 1 == sequence(ended.task).steps.len() => {
                    joined.extend((joined.last() != Some(&ended.task)).then_some(ended.task));
                }
                StepKind::Signal(_) if sequence(started).steps[0].kind == StepKind::Wait(id) => {
                    joined_before[started as usize] = joined.pop();
                }
                _ => (),
            }
        }
    }
    lines
}

/// `lines` come in the order of their starts.
fn within_thread_limit(graph: &Graph, lines: Vec<Vec<TaskId>>) -> Vec<Vec<TaskId>> {
    let clock_error = 2 * graph.trace.hosts.iter().map(|host| host.uncertainty).max().unwrap_or(0);
    let (mut threads, mut ends) = (Vec::<Vec<TaskId>>::new(), BinaryHeap::new());
    for line in lines {
        let start = graph.sequences[line[0] as usize].start;
        let end = line.iter().map(|&task| graph.sequences[task as usize].end).max().unwrap_or(start);
        let thread = match ends.peek() {
            Some(&Reverse((free, thread))) if threads.len() >= MOST_THREADS && free + clock_error < start => {
                ends.pop();
                thread
            }
            _ => {
                threads.push(Vec::new());
                threads.len() - 1
            }
        };
        if !line.iter().any(|&task| graph.sequences[task as usize].is_worker()) {
            ends.push(Reverse((end, thread)));
        }
        threads[thread].extend(line);
    }
    threads
}

/// How many of the tasks want a core at once. One that waits for its children wants none.
fn parallelism<'a>(graph: &Graph, tasks: impl Iterator<Item = &'a TaskId>) -> usize {
    let mut changes: Vec<(Nanos, isize)> = Vec::new();
    for sequence in tasks.map(|&task| &graph.sequences[task as usize]) {
        changes.extend([(sequence.start, 1), (sequence.end, -1)]);
        for step in &sequence.steps {
            if matches!(step.kind, StepKind::Wait(gate) if graph.gate(gate).origin == Origin::Process) {
                changes.extend([(step.start, -1), (step.end, 1)]);
            }
        }
    }
    changes.sort_unstable();
    let (mut time_at_size, mut size) = (BTreeMap::<isize, Nanos>::new(), 0);
    for pair in changes.windows(2) {
        size += pair[0].1;
        *time_at_size.entry(size).or_default() += pair[1].0 - pair[0].0;
    }
    let mut spare = time_at_size.values().sum::<Nanos>() as f64 * BRIEF;
    let lasting = time_at_size.into_iter().rev().find(|&(_, time)| {
        spare -= time as f64;
        spare < 0.0
    });
    lasting.map_or(0, |(size, _)| size.max(0) as usize)
}
