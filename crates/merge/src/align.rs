//! Finds the base's marks in another run.

use std::mem::Discriminant;
use std::time::{Duration, Instant};

use longpole_trace::{Action, Call, Event, Nanos, Task};
use rustc_hash::{FxHashMap, FxHashSet};
use similar::{Algorithm, DiffOp};

use crate::Error;
use crate::task_log::{self, Mark, Recording, TaskLog};

/// A task may differ in so many marks, or in one of so many.
const FEW: usize = 8;
const ONE_IN: usize = 20;
const LONGEST_SEARCH: Duration = Duration::from_secs(30);

/// A mark as one run met it, with the *gap* that led up to it.
#[derive(Clone, Copy, Default)]
pub struct Observation {
    pub index: usize,
    /// When the mark or the join before it ended.
    pub since: Nanos,
    /// When the task asked for the call.
    pub start: Nanos,
    pub end: Nanos,
    /// When the watchdog let it go, if it was held.
    pub released: Option<Nanos>,
    /// The gap's time in visible waits, and its calls that are not marks.
    pub waited: Nanos,
    pub looks: usize,
}

#[derive(Default)]
pub struct Track {
    /// When it or its job was started, and when it began to run.
    pub started: Nanos,
    pub born: Nanos,
    pub host: u32,
    pub uncertainty: Nanos,
    pub observations: Vec<Observation>,
}

pub struct AlignedRun {
    /// By the base's tasks.
    pub tracks: Vec<Track>,
    pub differences: usize,
}

impl Observation {
    pub fn gap(&self) -> Nanos {
        self.start.saturating_sub(self.since)
    }
}

impl AlignedRun {
    pub fn aligned(base: &Recording, other: &Recording) -> Result<Self, Error> {
        let [our_paths, their_paths] = [base, other].map(paths);
        let shared: FxHashSet<&str> = our_paths.intersection(&their_paths).copied().collect();
        let mut theirs: FxHashMap<_, _> =
            other.steady_names.iter().zip(other.trace.tasks.iter().zip(&other.task_logs)).collect();
        let launches = launches(other);
        let nothing = TaskLog { events: Vec::new(), marks: Vec::new() };
        let (mut tracks, mut differences) = (Vec::new(), 0);
        let mut compare = |task: &Task, ours: &TaskLog, theirs: &TaskLog| {
            let sides = [(base, ours), (other, theirs)];
            let [old, new] = sides.map(|(recording, task_log)| keys(recording, task_log, &shared));
            let pairs = pair_up(&old, &new);
            let unpaired = old.len().max(new.len()) - pairs.len();
            differences += unpaired;
            if unpaired > FEW.max(old.len() / ONE_IN) {
                let place = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
                return Err(divergence(task, place, sides));
            }
            Ok(pairs)
        };
        for ((task, ours), name) in base.trace.tasks.iter().zip(&base.task_logs).zip(&base.steady_names) {
            let counterpart = theirs.remove(name);
            let pairs = compare(task, ours, counterpart.map_or(&nothing, |(_, task_log)| task_log))?;
            tracks.push(counterpart.map_or_else(Track::default, |(counterpart, task_log)| {
                let met = observations(counterpart, task_log);
                let pairs = pairs.into_iter().chain([(ours.marks.len(), task_log.marks.len())]);
                let observations =
                    pairs.map(|(index, theirs)| Observation { index, ..met[theirs] }).collect();
                let uncertainty = other.trace.hosts[counterpart.host as usize].uncertainty;
                let started =
                    launches.get(&counterpart.name.job).filter(|_| counterpart.name.spawns.is_empty());
                let started = *started.unwrap_or(&counterpart.start);
                Track { started, born: counterpart.start, host: counterpart.host, uncertainty, observations }
            }));
        }
        for (extra, task_log) in theirs.into_values() {
            compare(extra, &nothing, task_log)?;
        }
        Ok(Self { tracks, differences })
    }

    pub fn observation(&self, mark: Mark) -> Option<&Observation> {
        let observations = &self.tracks[mark.task].observations;
        observations
            .binary_search_by_key(&mark.index, |seen| seen.index)
            .ok()
            .map(|place| &observations[place])
    }

    /// How far the two tasks' clocks may disagree.
    pub fn clock_error(&self, one: usize, other: usize) -> Nanos {
        let [one, other] = [one, other].map(|task| &self.tracks[task]);
        if one.host == other.host { 0 } else { one.uncertainty + other.uncertainty }
    }
}

/// By job.
fn launches(recording: &Recording) -> FxHashMap<u32, Nanos> {
    let launch = |event: &Event| match event.action {
        Action::Launch { job } => Some((job, event.start)),
        _ => None,
    };
    recording.events().filter_map(launch).collect()
}

fn paths(recording: &Recording) -> FxHashSet<&str> {
    recording.trace.files.iter().map(|file| file.path.as_str()).collect()
}

/// A call's shape and file. Names that only one run has are temporary, and all alike.
type Key<'a> = Option<((Discriminant<Call>, u32), Option<&'a str>)>;

fn keys<'a>(recording: &Recording, task_log: &TaskLog, shared: &FxHashSet<&'a str>) -> Vec<Key<'a>> {
    let name = |file: u32| shared.get(recording.trace.files[file as usize].path.as_str()).copied();
    let key =
        |&index: &usize| task_log::io(&task_log.events[index]).map(|io| (task_log::shape(io), name(io.file)));
    task_log.marks.iter().map(key).collect()
}

fn pair_up(old: &[Key], new: &[Key]) -> Vec<(usize, usize)> {
    let mut numbers = FxHashMap::default();
    let [old, new] = [old, new].map(|keys| {
        let number = |key| {
            let next = numbers.len();
            *numbers.entry(key).or_insert(next)
        };
        keys.iter().copied().map(number).collect::<Vec<_>>()
    });
    let deadline = Some(Instant::now() + LONGEST_SEARCH);
    let pairs = |change| match change {
        DiffOp::Equal { old_index, new_index, len } => (old_index..old_index + len).zip(new_index..),
        _ => (0..0).zip(0..),
    };
    similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline)
        .into_iter()
        .flat_map(pairs)
        .collect()
}

/// Of all its own marks, and of its end.
fn observations(task: &Task, task_log: &TaskLog) -> Vec<Observation> {
    let (mut all, mut next) = (Vec::new(), Observation { since: task.start, ..Observation::default() });
    let mut hold = None;
    for (index, event) in task_log.events.iter().enumerate() {
        let held = std::mem::replace(&mut hold, task_log::is_hold(event).then_some(event));
        let is_mark = task_log.marks.get(all.len()) == Some(&index);
        if is_mark {
            let (start, released) = (held.unwrap_or(event).start, held.map(|hold| hold.end));
            all.push(Observation { start, end: event.end, released, ..next });
        }
        if is_mark || task_log::is_join(event) {
            next = Observation { since: event.end, ..Observation::default() };
        } else if task_log::is_visible_wait(event) {
            next.waited += event.end - event.start;
        } else if task_log::io(event).is_some() {
            next.looks += 1;
        }
    }
    all.push(Observation { start: task.end, end: task.end, ..next });
    all
}

fn divergence(task: &Task, place: usize, sides: [(&Recording, &TaskLog); 2]) -> Error {
    let [first, second] = sides.map(|(recording, task_log)| {
        let Some(&index) = task_log.marks.get(place) else { return "no further call".to_owned() };
        let Some(io) = task_log::io(&task_log.events[index]) else {
            return "the start of a child".to_owned();
        };
        let (call, path) =
            (longpole_graph::export::call_name(io), &recording.trace.files[io.file as usize].path);
        match io.call {
            Call::Read { .. } | Call::Write { .. } => format!("{call} of {} bytes in {path:?}", io.result),
            _ => format!("{call} of {path:?}"),
        }
    });
    let [ours, theirs] = sides.map(|(_, task_log)| task_log.marks.len());
    Error::NotDeterministic(format!(
        "They part at call {} of {}: the first run has {first}, and this one {second}. That task made {ours} calls \
         then, and {theirs} now",
        place + 1,
        task.name
    ))
}
