//! Which process, and which of its threads, plays each node.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use longpole_graph::{Deed, Graph};
use longpole_trace::{NodeId, Origin};
use nix::sched::{CpuSet, sched_getaffinity};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use crate::clock::Nanos;
use crate::host;

/// Beyond this many threads, a process gives one to nodes that merely did not overlap in the trace.
const MOST_THREADS: usize = 1024;

/// A crowd of nodes that lasts less than this share of the run does not count against spinning.
const BRIEF: f64 = 0.1;

/// A process of the replay.
#[derive(Serialize, Deserialize)]
pub struct Seat {
    pub host: String,
    cores: Vec<usize>,
    pub available_memory: Option<u64>,
}

impl Seat {
    pub fn own() -> Self {
        let allowed = sched_getaffinity(Pid::from_raw(0)).ok();
        let cores =
            (0..CpuSet::count()).filter(|&core| allowed.is_none_or(|set| set.is_set(core) == Ok(true)));
        // A container may have fewer cores' worth of time than it may choose from.
        let cores = cores.take(std::thread::available_parallelism().map_or(1, usize::from)).collect();
        Self { host: host::name(), cores, available_memory: host::available_memory() }
    }
}

pub struct Casting {
    /// By node.
    pub seat_of: Vec<usize>,
    /// By seat and thread: the nodes that it plays in turn.
    pub threads: Vec<Vec<Vec<NodeId>>>,
    pub traced_hosts: usize,
    /// The seats of each host.
    pub hosts: Vec<Vec<usize>>,
}

impl Casting {
    /// Ranks that shared a host still do, and a rank's threads and children stay with it.
    pub fn new(graph: &Graph, seats: &[Seat]) -> Self {
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        seats.iter().enumerate().for_each(|(index, seat)| by_name.entry(&seat.host).or_default().push(index));
        let mut hosts: Vec<_> = by_name.into_values().collect();
        hosts.sort();

        // A launcher alone does not earn its host a place.
        let rank_of = |node: &longpole_trace::Node| (node.name.job, node.name.rank, node.host);
        let nodes = graph.trace.nodes.iter().zip(&graph.courses);
        let working = nodes.filter(|(node, course)| node.name.job > 0 || course.does_io());
        let ranks: BTreeSet<_> = working.map(|(node, _)| rank_of(node)).collect();
        let (mut traced_hosts, mut seated) = (BTreeMap::new(), vec![0; hosts.len()]);
        let mut seat = |traced_host| {
            let next = traced_hosts.len() % hosts.len();
            let host = *traced_hosts.entry(traced_host).or_insert(next);
            seated[host] += 1;
            hosts[host][(seated[host] - 1) % hosts[host].len()]
        };
        let (in_jobs, outside): (Vec<_>, Vec<_>) = ranks.into_iter().partition(|rank| rank.0 > 0);
        let placed: BTreeMap<_, _> =
            in_jobs.into_iter().chain(outside).map(|rank| (rank, seat(rank.2))).collect();
        let seat_of: Vec<_> =
            graph.trace.nodes.iter().map(|node| *placed.get(&rank_of(node)).unwrap_or(&0)).collect();

        let mut threads = vec![Vec::new(); seats.len()];
        for line in successions(graph, &seat_of) {
            threads[seat_of[line[0] as usize]].push(line);
        }
        let threads = threads.into_iter().map(|lines| within_thread_limit(graph, lines)).collect();
        Self { seat_of, threads, traced_hosts: traced_hosts.len(), hosts }
    }

    pub fn each_node_has_a_core(&self, graph: &Graph, seats: &[Seat]) -> bool {
        let fits = |group: &[usize]| {
            let cores: BTreeSet<_> = group.iter().flat_map(|&seat| &seats[seat].cores).collect();
            crowd(graph, group.iter().flat_map(|&seat| self.threads[seat].iter().flatten())) <= cores.len()
        };
        self.hosts.iter().all(|host| fits(host) && host.chunks(1).all(fits))
    }
}

/// A child follows one that its parent had joined, so a script's thousand commands need one thread.
fn successions(graph: &Graph, seat_of: &[usize]) -> Vec<Vec<NodeId>> {
    let course = |node: NodeId| &graph.courses[node as usize];
    let mut nodes: Vec<_> = (0..graph.courses.len() as NodeId).collect();
    nodes.sort_by_key(|&node| (course(node).start, graph.trace.nodes[node as usize].name.spawns.len()));
    let (mut lines, mut line_of) = (Vec::<Vec<NodeId>>::new(), vec![None::<usize>; nodes.len()]);
    let mut joined_before = vec![None; nodes.len()];
    for &node in &nodes {
        let free = joined_before[node as usize].and_then(|before: NodeId| {
            let line = line_of[before as usize]?;
            (lines[line].last() == Some(&before) && seat_of[before as usize] == seat_of[node as usize])
                .then_some(line)
        });
        let line = free.unwrap_or_else(|| {
            lines.push(Vec::new());
            lines.len() - 1
        });
        lines[line].push(node);
        line_of[node as usize] = Some(line);

        let mut joined = Vec::new();
        for step in &course(node).steps {
            let (Deed::Signal(id) | Deed::Wait(id)) = step.deed else { continue };
            let gate = graph.gate(id);
            let (ended, started) = (gate.last_signal, gate.first_waiter);
            match step.deed {
                _ if gate.origin != Origin::Process => (),
                Deed::Wait(_) if ended.step as usize + 1 == course(ended.node).steps.len() => {
                    joined.extend((joined.last() != Some(&ended.node)).then_some(ended.node));
                }
                Deed::Signal(_) if course(started).steps[0].deed == Deed::Wait(id) => {
                    joined_before[started as usize] = joined.pop();
                }
                _ => (),
            }
        }
    }
    lines
}

/// `lines` come in the order of their starts.
fn within_thread_limit(graph: &Graph, lines: Vec<Vec<NodeId>>) -> Vec<Vec<NodeId>> {
    let doubt = 2 * graph.trace.hosts.iter().map(|host| host.uncertainty).max().unwrap_or(0);
    let (mut threads, mut ends) = (Vec::<Vec<NodeId>>::new(), BinaryHeap::new());
    for line in lines {
        let start = graph.courses[line[0] as usize].start;
        let end = line.iter().map(|&node| graph.courses[node as usize].end).max().unwrap_or(start);
        let thread = match ends.peek() {
            Some(&Reverse((free, thread))) if threads.len() >= MOST_THREADS && free + doubt < start => {
                ends.pop();
                thread
            }
            _ => {
                threads.push(Vec::new());
                threads.len() - 1
            }
        };
        threads[thread].extend(line);
        ends.push(Reverse((end, thread)));
    }
    threads
}

/// How many of the nodes want a core at once. One that waits for its children wants none.
fn crowd<'a>(graph: &Graph, nodes: impl Iterator<Item = &'a NodeId>) -> usize {
    let mut changes: Vec<(Nanos, isize)> = Vec::new();
    for course in nodes.map(|&node| &graph.courses[node as usize]) {
        changes.extend([(course.start, 1), (course.end, -1)]);
        for step in &course.steps {
            if matches!(step.deed, Deed::Wait(gate) if graph.gate(gate).origin == Origin::Process) {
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
