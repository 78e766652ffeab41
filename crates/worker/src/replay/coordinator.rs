//! A replay from start to end: plan it, run it as often as asked, and clean up however it ends.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use longpole_graph::{FileSet, Graph, ProfileSummary, TraceWarnings, seconds};
use longpole_trace::Trace;
use serde::Serialize;

use super::execute::execute;
use super::followers::{Followers, Order};
use super::input_files;
use super::placement::{Placement, Process};
use super::script::{self, Script};
use super::settings::Settings;
use super::stats::Stats;
use crate::clock::{Nanos, SECOND};
use crate::failure::Failure;
use crate::interrupt;
use crate::protocol::Event;
use crate::scratch::{self, Scratch};
use crate::team::{LEADER, Link, Tag, Wait};
use crate::watchdog::guarded;

/// How long clean-up waits for a file system that has hung once already.
const TIMEOUT_AFTER_HANG: Nanos = 2 * SECOND;

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// Why the trace cannot be read.
    Unreadable(String),
    Planned(Box<Report>),
}

/// There are no runs if there is a cycle or too little room.
#[derive(Serialize)]
pub struct Report {
    original: ProfileSummary,
    doubts: TraceWarnings,
    needs: Needs,
    runs: Vec<Repetition>,
    failure: Option<Failure>,
    interrupted: bool,
    lost_ranks: Vec<usize>,
    left_behind: Option<String>,
}

#[derive(Serialize)]
struct Needs {
    disk_bytes: u64,
    input_files: usize,
    input_bytes: u64,
    threads: usize,
    spins: bool,
    traced_hosts: usize,
    hosts: usize,
    /// A host whose buffers do not fit, what they need, and what it has.
    short_of_memory: Option<(String, u64, u64)>,
}

#[derive(Serialize)]
struct Repetition {
    portrait: ProfileSummary,
    /// How much of its time was the replayer's own.
    lateness: f64,
    refused: u64,
    first_refusal: Option<Failure>,
    mended: u64,
    went_without_direct: bool,
}

/// The whole replay if it runs as threads, and otherwise rank 0's part in it.
pub fn lead(settings: Settings, link: Option<&'static Link>) -> Outcome {
    let followers = Followers::new(link);
    let processes: Vec<Process> = [Process::own()].into_iter().chain(followers.answers()).collect();
    let settings = Arc::new(settings);
    let own_settings = settings.clone();
    let outcome = match interrupt::unless_requested(move || prepare(&own_settings, &processes)) {
        Ok(Ok(prepared)) => Outcome::Planned(Box::new(coordinate(&settings, prepared, &followers))),
        Ok(Err(error)) => Outcome::Unreadable(error.to_string()),
        Err(error) => Outcome::Unreadable(format!("the trace was not read: {error}")),
    };
    followers.tell(&Order::Finish);
    outcome
}

/// The part of any other MPI process.
pub fn follow(settings: Settings, link: &'static Link) {
    Followers::new(Some(link));
    link.send(Tag::Answer, LEADER, &Process::own());
    let mut script = Arc::default();
    loop {
        match link.receive(Tag::Order, LEADER, Wait::Sleeping) {
            Order::Load(own) => script = Arc::new(own),
            Order::Execute { root } => {
                link.send(
                    Tag::Answer,
                    LEADER,
                    &execute(&script, Path::new(&root), Some(link), settings.timeout, |_| ()),
                );
            }
            Order::Finish => return,
        }
    }
}

struct Prepared {
    original: ProfileSummary,
    doubts: TraceWarnings,
    needs: Needs,
    file_set: FileSet,
    scripts: Vec<Script>,
}

/// For a large trace this takes seconds. It writes nothing.
fn prepare(settings: &Settings, processes: &[Process]) -> Result<Prepared, longpole_trace::Error> {
    let mut graph = Graph::build(Trace::open(&settings.trace)?)?;
    let (original, doubts, placement) =
        (graph.io_summary(), graph.warnings(), Placement::new(&graph, processes));
    let spins = settings.spin.unwrap_or_else(|| placement.each_task_has_a_core(&graph, processes));
    let scripts = script::write(&mut graph, &placement, settings, spins);
    let needs = Needs::of(&graph.file_set, &scripts, &placement, processes);
    Ok(Prepared { original, doubts, needs, file_set: graph.file_set, scripts })
}

fn coordinate(
    settings: &Settings,
    Prepared { original, doubts, needs, file_set, scripts }: Prepared,
    followers: &Followers,
) -> Report {
    let fits =
        settings.free_bytes.is_none_or(|free| needs.disk_bytes <= free) && needs.short_of_memory.is_none();
    let goes_ahead = fits && doubts.cycle.is_none() && !settings.dry_run && !followers.is_broken();
    let (runs, failure, lost_ranks, left_behind) = Default::default();
    let mut report =
        Report { original, doubts, needs, runs, failure, interrupted: false, lost_ranks, left_behind };
    if goes_ahead {
        let scratch = Arc::new(Scratch::within(&settings.directory, &scratch::NAME));
        report.failure = repeat(
            settings,
            Arc::new(file_set),
            &followers.hand_out(scripts),
            &scratch,
            followers,
            &mut report.runs,
        )
        .err();
        let has_hung = report.failure.as_ref().is_some_and(|failure| failure.errno.is_none());
        let removal = clear(&scratch, if has_hung { TIMEOUT_AFTER_HANG } else { settings.timeout });
        report.left_behind = removal.err().map(|_| scratch.path().display().to_string());
    }
    report.lost_ranks = followers.link.map(Link::lost_ranks).unwrap_or_default();
    report.interrupted = interrupt::requested();
    report
}

fn repeat(
    settings: &Settings,
    file_set: Arc<FileSet>,
    script: &Arc<Script>,
    scratch: &Arc<Scratch>,
    followers: &Followers,
    runs: &mut Vec<Repetition>,
) -> Result<(), Failure> {
    for number in (0..settings.repeat).take_while(|_| !interrupt::requested()) {
        if number > 0 {
            clear(scratch, settings.timeout)?;
        }
        // Each run has a new name, about which no host has anything in its caches.
        let root: PathBuf = scratch.tree(&number.to_string());
        let (own_scratch, file_set, own_root) = (scratch.clone(), file_set.clone(), root.clone());
        guarded("make the input files in", &settings.directory, settings.timeout, move |_, heartbeat| {
            own_scratch.create().and_then(|()| input_files::create(&file_set, &own_root, heartbeat))
        })?;
        followers.tell(&Order::Execute { root: root.clone().into() });
        let progress = |share| Event::Progress((number as f64 + share) / settings.repeat as f64).send();
        let own = execute(script, &root, followers.link, settings.timeout, progress);
        let Stats { profile, end, due, refused, first_refusal, mended, went_without_direct, failure } =
            followers.answers().fold(own, Stats::merge);
        failure.map_or(Ok(()), Err)?;
        if followers.is_broken() || interrupt::requested() {
            break;
        }
        let (portrait, lateness) = (profile.summary(end), seconds(end.saturating_sub(due)));
        runs.push(Repetition { portrait, lateness, refused, first_refusal, mended, went_without_direct });
    }
    Ok(())
}

fn clear(scratch: &Arc<Scratch>, timeout: Nanos) -> Result<(), Failure> {
    let own = scratch.clone();
    guarded("remove", scratch.path(), timeout, move |_, heartbeat| own.remove(heartbeat))
}

impl Needs {
    fn of(file_set: &FileSet, scripts: &[Script], placement: &Placement, processes: &[Process]) -> Self {
        let short_of_memory = placement.hosts.iter().find_map(|host| {
            let buffers =
                host.iter().flat_map(|&process| &scripts[process].threads).map(|thread| thread.buffer_bytes);
            let (needed, process) = (buffers.fold(0, u64::saturating_add), &processes[host[0]]);
            process
                .available_memory
                .filter(|&spare| needed > spare)
                .map(|spare| (process.host.clone(), needed, spare))
        });
        let filled =
            file_set.inputs.iter().flat_map(|input| &input.filled).map(|range| range.end - range.start);
        Self {
            disk_bytes: file_set.peak_bytes,
            input_files: file_set.inputs.len(),
            input_bytes: filled.fold(0, u64::saturating_add),
            threads: scripts.iter().map(|script| script.threads.len()).sum(),
            spins: scripts[LEADER].spins,
            traced_hosts: placement.traced_hosts,
            hosts: placement.hosts.len(),
            short_of_memory,
        }
    }
}
