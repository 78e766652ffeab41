//! Where a trace's time and bytes went: by rank, by file, and along the critical path.

use std::collections::{BTreeMap, HashSet};

use longpole_trace::{Gap, NO_HANDLE, Nanos, Origin, TaskId, TaskName};
use rayon::prelude::*;
use serde::Serialize;

use crate::critical::Segment;
use crate::loaders::LoaderSummary;
use crate::ranks::{Rank, count_bytes};
use crate::{
    Cycle, Folder, Graph, Kind, Profile, ProfileSummary, Selection, Sequence, StepKind, origin_name, seconds,
};

/// A program with barriers changes tasks at every one, so only the longest are listed.
const MOST_SEGMENTS: usize = 100;

#[derive(Serialize)]
pub struct Summary {
    #[serde(flatten)]
    io: ProfileSummary,
    events: u64,
    #[serde(rename = "nodes")]
    tasks: usize,
    dependencies: usize,
    origins: BTreeMap<&'static str, u64>,
    command: Vec<String>,
    exit_code: Option<i32>,
    hosts: Vec<String>,
    ranks: Vec<Rank>,
    files: Vec<File>,
    /// As a replay or forecast would divide them by default.
    folders: Vec<Folder>,
    critical_path: CriticalPath,
    loaders: Vec<LoaderSummary>,
    #[serde(rename = "trace_warnings")]
    warnings: TraceWarnings,
}

/// What stands between a trace and a faithful replay.
#[derive(Serialize)]
pub struct TraceWarnings {
    gaps: Vec<Gap>,
    /// The codes of those that could change an answer by a tenth, and the command for the advice about them.
    pub blinding: Vec<String>,
    command: Vec<String>,
    unmatched: u64,
    /// The most that one task with I/O, or with a descendant's, waited for no known cause, and that task.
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
    #[serde(rename = "legs")]
    segments: Vec<NamedSegment>,
}

#[derive(Serialize)]
struct NamedSegment {
    #[serde(rename = "node")]
    task: String,
    start: f64,
    end: f64,
}

impl Graph {
    pub fn summary(&self) -> Summary {
        let (trace, segments) = (&self.trace, self.critical_path());
        let all = [Origin::Mpi, Origin::File, Origin::Process, Origin::Channel, Origin::Throttling];
        let count = |origin| self.gates.iter().filter(|gate| gate.origin == origin).count() as u64;
        Summary {
            io: self.io_summary(),
            events: trace.tasks.iter().map(|task| task.events).sum(),
            tasks: trace.tasks.len(),
            dependencies: self.gates.len(),
            origins: all.into_iter().map(|origin| (origin_name(origin), count(origin))).collect(),
            command: trace.run.command.clone(),
            exit_code: trace.run.exit_code,
            hosts: trace.hosts.iter().map(|host| host.name.clone()).collect(),
            ranks: self.ranks(&segments),
            files: self.files(),
            folders: Folder::all(trace, &self.sequences, &Selection::Data.apply(trace, &self.sequences)),
            critical_path: self.describe(segments),
            loaders: self.loaders().iter().map(|loader| self.loader_summary(loader)).collect(),
            warnings: self.warnings(),
        }
    }

    pub fn io_summary(&self) -> ProfileSummary {
        let span = self.span();
        let profiles = self.sequences.par_iter().fold(Profile::default, |mut profile, sequence| {
            for (index, step) in sequence.steps.iter().enumerate() {
                let Some(io) = step.io() else { continue };
                profile.add(io, sequence.call_start(index) - span.start, step.end - span.start);
            }
            profile
        });
        profiles.reduce(Profile::default, Profile::merge).summary(span.end - span.start)
    }

    pub fn warnings(&self) -> TraceWarnings {
        let hidden = self.hidden_waiting();
        let blocked = |(task, sequence): (TaskId, &Sequence)| {
            let steps = sequence.steps.iter().filter(|step| matches!(step.kind, StepKind::Blocked(_)));
            (steps.map(|step| step.length()).sum::<Nanos>() + hidden[task as usize], task)
        };
        // A script's waits delay the I/O of the programs that it starts.
        let mut behind_io = HashSet::new();
        for (task, _) in
            self.trace.tasks.iter().zip(&self.sequences).filter(|(_, sequence)| sequence.does_io())
        {
            let TaskName { job, rank, spawns } = &task.name;
            behind_io.extend((0..=spawns.len()).map(|depth| (*job, *rank, &spawns[..depth])));
        }
        let matters = |(task, _): &(TaskId, &Sequence)| {
            let name = &self.trace.tasks[*task as usize].name;
            behind_io.contains(&(name.job, name.rank, &name.spawns[..]))
        };
        let worst = (0..).zip(&self.sequences).filter(matters).map(blocked).max();
        let gaps = self.gaps();
        TraceWarnings {
            blinding: self.blinding(&gaps),
            gaps,
            command: self.trace.run.command.clone(),
            unmatched: self.unmatched,
            unexplained: worst.map(|(time, task)| (seconds(time), self.name(task))),
            cycle: self.cycle(),
        }
    }

    /// Those that were opened, the busiest first. Hosts' own files of one path count as one.
    fn files(&self) -> Vec<File> {
        let mut numbers = BTreeMap::new();
        let number = |(id, file): (usize, _)| *numbers.entry(file).or_insert(id);
        let firsts: Vec<_> = self.trace.files.iter().map(|file| &file.path).enumerate().map(number).collect();
        let mut files = vec![File::default(); firsts.len()];
        for step in self.sequences.iter().flat_map(|sequence| &sequence.steps) {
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

    fn describe(&self, mut segments: Vec<Segment>) -> CriticalPath {
        let sum =
            |part: fn(&Segment) -> Nanos| segments.iter().map(|segment| seconds(part(segment))).sum::<f64>();
        let compute_seconds =
            sum(|segment| (segment.end - segment.start).saturating_sub(segment.io + segment.blocked));
        let (io_seconds, waiting_seconds, zero) =
            (sum(|segment| segment.io), sum(|segment| segment.blocked), self.span().start);
        segments.retain(|segment| segment.end > segment.start);
        segments.sort_by_key(|segment| std::cmp::Reverse(segment.end - segment.start));
        segments.truncate(MOST_SEGMENTS);
        segments.sort_by_key(|segment| segment.start);
        let named = |segment: &Segment| NamedSegment {
            task: self.name(segment.task),
            start: seconds(segment.start - zero),
            end: seconds(segment.end - zero),
        };
        CriticalPath {
            compute_seconds,
            io_seconds,
            waiting_seconds,
            segments: segments.iter().map(named).collect(),
        }
    }
}
