//! Finds the base's marks in another run.

use std::mem::Discriminant;
use std::time::{Duration, Instant};

use longpole_trace::{Action, Call, Event, Nanos, Node};
use rustc_hash::{FxHashMap, FxHashSet};
use similar::{Algorithm, DiffOp};

use crate::Error;
use crate::life::{self, Life, Mark, Recording};

/// A node may differ in so many marks, or in one of so many.
const FEW: usize = 8;
const ONE_IN: usize = 20;
const LONGEST_SEARCH: Duration = Duration::from_secs(30);

/// A mark as one run met it, with the *gap* that led up to it.
#[derive(Clone, Copy, Default)]
pub struct Sighting {
    pub index: usize,
    /// When the mark or the join before it ended.
    pub since: Nanos,
    /// When the node asked for the call.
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
    pub sightings: Vec<Sighting>,
}

pub struct Run {
    /// By the base's nodes.
    pub tracks: Vec<Track>,
    pub differences: usize,
}

impl Sighting {
    pub fn gap(&self) -> Nanos {
        self.start.saturating_sub(self.since)
    }
}

impl Run {
    pub fn aligned(base: &Recording, other: &Recording) -> Result<Self, Error> {
        let [our_paths, their_paths] = [base, other].map(paths);
        let shared: FxHashSet<&str> = our_paths.intersection(&their_paths).copied().collect();
        let mut theirs: FxHashMap<_, _> =
            other.steady_names.iter().zip(other.trace.nodes.iter().zip(&other.lives)).collect();
        let launches = launches(other);
        let nothing = Life { events: Vec::new(), marks: Vec::new() };
        let (mut tracks, mut differences) = (Vec::new(), 0);
        let mut compare = |node: &Node, ours: &Life, theirs: &Life| {
            let sides = [(base, ours), (other, theirs)];
            let [old, new] = sides.map(|(recording, life)| keys(recording, life, &shared));
            let pairs = pair_up(&old, &new);
            let unpaired = old.len().max(new.len()) - pairs.len();
            differences += unpaired;
            if unpaired > FEW.max(old.len() / ONE_IN) {
                let place = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
                return Err(parting(node, place, sides));
            }
            Ok(pairs)
        };
        for ((node, ours), name) in base.trace.nodes.iter().zip(&base.lives).zip(&base.steady_names) {
            let twin = theirs.remove(name);
            let pairs = compare(node, ours, twin.map_or(&nothing, |(_, life)| life))?;
            tracks.push(twin.map_or_else(Track::default, |(twin, life)| {
                let met = sightings(twin, life);
                let pairs = pairs.into_iter().chain([(ours.marks.len(), life.marks.len())]);
                let sightings = pairs.map(|(index, theirs)| Sighting { index, ..met[theirs] }).collect();
                let uncertainty = other.trace.hosts[twin.host as usize].uncertainty;
                let started = launches.get(&twin.name.job).filter(|_| twin.name.spawns.is_empty());
                let started = *started.unwrap_or(&twin.start);
                Track { started, born: twin.start, host: twin.host, uncertainty, sightings }
            }));
        }
        for (newcomer, life) in theirs.into_values() {
            compare(newcomer, &nothing, life)?;
        }
        Ok(Self { tracks, differences })
    }

    pub fn sighting(&self, mark: Mark) -> Option<&Sighting> {
        let sightings = &self.tracks[mark.node].sightings;
        sightings.binary_search_by_key(&mark.index, |seen| seen.index).ok().map(|place| &sightings[place])
    }

    /// How far the two nodes' clocks may disagree.
    pub fn doubt(&self, one: usize, other: usize) -> Nanos {
        let [one, other] = [one, other].map(|node| &self.tracks[node]);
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

fn keys<'a>(recording: &Recording, life: &Life, shared: &FxHashSet<&'a str>) -> Vec<Key<'a>> {
    let name = |file: u32| shared.get(recording.trace.files[file as usize].path.as_str()).copied();
    let key = |&index: &usize| life::io(&life.events[index]).map(|io| (life::shape(io), name(io.file)));
    life.marks.iter().map(key).collect()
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
fn sightings(node: &Node, life: &Life) -> Vec<Sighting> {
    let (mut all, mut next) = (Vec::new(), Sighting { since: node.start, ..Sighting::default() });
    let mut hold = None;
    for (index, event) in life.events.iter().enumerate() {
        let held = std::mem::replace(&mut hold, life::is_hold(event).then_some(event));
        let is_mark = life.marks.get(all.len()) == Some(&index);
        if is_mark {
            let (start, released) = (held.unwrap_or(event).start, held.map(|hold| hold.end));
            all.push(Sighting { start, end: event.end, released, ..next });
        }
        if is_mark || life::is_join(event) {
            next = Sighting { since: event.end, ..Sighting::default() };
        } else if life::is_visible_wait(event) {
            next.waited += event.end - event.start;
        } else if life::io(event).is_some() {
            next.looks += 1;
        }
    }
    all.push(Sighting { start: node.end, end: node.end, ..next });
    all
}

fn parting(node: &Node, place: usize, sides: [(&Recording, &Life); 2]) -> Error {
    let [first, second] = sides.map(|(recording, life)| {
        let Some(&index) = life.marks.get(place) else { return "no further call".to_owned() };
        let Some(io) = life::io(&life.events[index]) else { return "the start of a child".to_owned() };
        let (call, path) =
            (longpole_graph::export::call_name(io), &recording.trace.files[io.file as usize].path);
        match io.call {
            Call::Read { .. } | Call::Write { .. } => format!("{call} of {} bytes in {path:?}", io.result),
            _ => format!("{call} of {path:?}"),
        }
    });
    let [ours, theirs] = sides.map(|(_, life)| life.marks.len());
    Error::NotDeterministic(format!(
        "They part at call {} of {}: the first run has {first}, and this one {second}. That node made {ours} calls \
         then, and {theirs} now",
        place + 1,
        node.name
    ))
}
