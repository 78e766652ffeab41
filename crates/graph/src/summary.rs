//! Where a trace's time and bytes went: by rank, by file, and along the critical path.

use std::collections::{BTreeMap, HashSet};

use longpole_trace::{Gap, NO_HANDLE, Nanos, NodeId, NodeName, Origin};
use rayon::prelude::*;
use serde::Serialize;

use crate::critical::Leg;
use crate::ranks::{Rank, count_bytes};
use crate::{Course, Cycle, Deed, Graph, Kind, Portrait, Profile, origin_name, seconds};

/// A program with barriers changes legs at every one, so only the longest are listed.
const MOST_LEGS: usize = 100;

#[derive(Serialize)]
pub struct Summary {
    #[serde(flatten)]
    portrait: Portrait,
    events: u64,
    nodes: usize,
    dependencies: usize,
    origins: BTreeMap<&'static str, u64>,
    command: Vec<String>,
    exit_code: Option<i32>,
    hosts: Vec<String>,
    ranks: Vec<Rank>,
    files: Vec<File>,
    critical_path: CriticalPath,
    doubts: Doubts,
}

/// What stands between a trace and a faithful replay.
#[derive(Serialize)]
pub struct Doubts {
    gaps: Vec<Gap>,
    unmatched: u64,
    /// The most that one node with I/O, or with a descendant's, waited for no known cause, and that node.
    unexplained: Option<(f64, String)>,
    pub cycle: Option<Cycle>,
}

#[derive(Clone, Default, Serialize)]
struct File {
    path: String,
    bytes_read: u64,
    bytes_written: u64,
    reads: u64,
    writes: u64,
    io_seconds: f64,
    #[serde(skip)]
    was_opened: bool,
}

#[derive(Serialize)]
struct CriticalPath {
    compute_seconds: f64,
    io_seconds: f64,
    waiting_seconds: f64,
    legs: Vec<NamedLeg>,
}

#[derive(Serialize)]
struct NamedLeg {
    node: String,
    start: f64,
    end: f64,
}

impl Graph {
    pub fn summary(&self) -> Summary {
        let (trace, legs) = (&self.trace, self.critical_path());
        let all = [Origin::Mpi, Origin::File, Origin::Process, Origin::Throttling];
        let count = |origin| self.gates.iter().filter(|gate| gate.origin == origin).count() as u64;
        Summary {
            portrait: self.portrait(),
            events: trace.nodes.iter().map(|node| node.events).sum(),
            nodes: trace.nodes.len(),
            dependencies: self.gates.len(),
            origins: all.into_iter().map(|origin| (origin_name(origin), count(origin))).collect(),
            command: trace.run.command.clone(),
            exit_code: trace.run.exit_code,
            hosts: trace.hosts.iter().map(|host| host.name.clone()).collect(),
            ranks: self.ranks(&legs),
            files: self.files(),
            critical_path: self.describe(legs),
            doubts: self.doubts(),
        }
    }

    pub fn portrait(&self) -> Portrait {
        let span = self.span();
        let profiles = self.courses.par_iter().fold(Profile::default, |mut profile, course| {
            for (step, io) in course.steps.iter().filter_map(|step| Some((step, step.io()?))) {
                profile.add(io, step.start - span.start, step.end - span.start);
            }
            profile
        });
        profiles.reduce(Profile::default, Profile::merge).portrait(span.end - span.start)
    }

    pub fn doubts(&self) -> Doubts {
        let hidden = self.hidden_waiting();
        let blocked = |(node, course): (NodeId, &Course)| {
            let steps = course.steps.iter().filter(|step| matches!(step.deed, Deed::Blocked(_)));
            (steps.map(|step| step.length()).sum::<Nanos>() + hidden[node as usize], node)
        };
        // A script's waits delay the I/O of the programs that it starts.
        let mut behind_io = HashSet::new();
        for (node, _) in self.trace.nodes.iter().zip(&self.courses).filter(|(_, course)| course.does_io()) {
            let NodeName { job, rank, spawns } = &node.name;
            behind_io.extend((0..=spawns.len()).map(|depth| (*job, *rank, &spawns[..depth])));
        }
        let matters = |(node, _): &(NodeId, &Course)| {
            let name = &self.trace.nodes[*node as usize].name;
            behind_io.contains(&(name.job, name.rank, &name.spawns[..]))
        };
        let worst = (0..).zip(&self.courses).filter(matters).map(blocked).max();
        Doubts {
            gaps: self.trace.gaps.clone(),
            unmatched: self.unmatched,
            unexplained: worst.map(|(time, node)| (seconds(time), self.name(node))),
            cycle: self.cycle(),
        }
    }

    /// Those that were opened, the busiest first. Hosts' own files of one path count as one.
    fn files(&self) -> Vec<File> {
        let mut numbers = BTreeMap::new();
        let number = |(id, file): (usize, _)| *numbers.entry(file).or_insert(id);
        let firsts: Vec<_> = self.trace.files.iter().map(|file| &file.path).enumerate().map(number).collect();
        let mut files = vec![File::default(); firsts.len()];
        for step in self.courses.iter().flat_map(|course| &course.steps) {
            let Some(io) = step.io() else { continue };
            let file = &mut files[firsts[io.file as usize]];
            count_bytes(io, &mut file.bytes_read, &mut file.bytes_written);
            file.reads += u64::from(Kind::of(io) == Some(Kind::Read));
            file.writes += u64::from(Kind::of(io) == Some(Kind::Write));
            file.io_seconds += seconds(step.length());
            file.was_opened |= io.handle != NO_HANDLE;
        }
        let is_listed = |(file, traced): &(File, &longpole_trace::File)| {
            file.reads + file.writes > 0 || (file.was_opened && !traced.directory)
        };
        let listed = files.into_iter().zip(&self.trace.files).filter(is_listed);
        let mut files: Vec<_> =
            listed.map(|(file, traced)| File { path: traced.path.clone(), ..file }).collect();
        files.sort_by_key(|file| std::cmp::Reverse(file.bytes_read.saturating_add(file.bytes_written)));
        files
    }

    fn describe(&self, mut legs: Vec<Leg>) -> CriticalPath {
        let sum = |part: fn(&Leg) -> Nanos| legs.iter().map(|leg| seconds(part(leg))).sum::<f64>();
        let compute_seconds = sum(|leg| (leg.end - leg.start).saturating_sub(leg.io + leg.blocked));
        let (io_seconds, waiting_seconds, zero) =
            (sum(|leg| leg.io), sum(|leg| leg.blocked), self.span().start);
        legs.retain(|leg| leg.end > leg.start);
        legs.sort_by_key(|leg| std::cmp::Reverse(leg.end - leg.start));
        legs.truncate(MOST_LEGS);
        legs.sort_by_key(|leg| leg.start);
        let named = |leg: &Leg| NamedLeg {
            node: self.name(leg.node),
            start: seconds(leg.start - zero),
            end: seconds(leg.end - zero),
        };
        CriticalPath { compute_seconds, io_seconds, waiting_seconds, legs: legs.iter().map(named).collect() }
    }
}
