//! A replay from start to end: plan it, run it as often as asked, and clean up however it ends.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use longpole_graph::{FileSet, Folder, Graph, ProfileSummary, TraceWarnings, seconds};
use longpole_trace::Trace;
use serde::Serialize;

use super::execute::execute;
use super::followers::{Followers, Order};
use super::input_files;
use super::layouts::Layouts;
use super::name_expiry;
use super::placement::{Placement, Process};
use super::script::{self, Script};
use super::settings::Settings;
use super::stats::Stats;
use crate::clock::Nanos;
use crate::failure::{Ending, Failure};
use crate::interrupt;
use crate::protocol::Event;
use crate::scratch::{self, Scratch};
use crate::team::{LEADER, Link, Tag, Wait};
use crate::watchdog::{TIMEOUT_AFTER_HANG, guarded};

/// There are no runs if there is a cycle or too little room, or the trace is blind.
#[derive(Serialize)]
pub struct Report {
    original: ProfileSummary,
    warnings: TraceWarnings,
    folders: Vec<Folder>,
    needs: Needs,
    spins: bool,
    traced_hosts: usize,
    /// A host whose buffers do not fit, what they need, and what it has.
    short_of_memory: Option<(String, u64, u64)>,
    runs: Vec<Repetition>,
    ending: Ending,
}

#[derive(Serialize)]
struct Needs {
    disk_bytes: u64,
    input_files: usize,
    input_bytes: u64,
    threads: usize,
    hosts: usize,
}

#[derive(Serialize)]
struct Repetition {
    activity: ProfileSummary,
    /// How much of its time was the replayer's own.
    lateness: f64,
    /// What the look-ups of the inputs would have taken, if their names stayed in the cache.
    warm_names: f64,
    refused: u64,
    first_refusal: Option<Failure>,
    mended: u64,
    went_without_direct: bool,
}

/// The whole replay if it runs as threads, and otherwise rank 0's part in it.
///
/// The error says why the trace cannot be read.
pub fn lead(settings: Settings, link: Option<&'static Link>) -> Result<Report, String> {
    let followers = Followers::new(link);
    let processes: Vec<Process> = [Process::own()].into_iter().chain(followers.answers()).collect();
    let settings = Arc::new(settings);
    let own_settings = settings.clone();
    let outcome = match interrupt::unless_requested(move || prepare(&own_settings, &processes)) {
        Ok(Ok(prepared)) => Ok(coordinate(&settings, prepared, &followers)),
        Ok(Err(error)) => Err(error.to_string()),
        Err(error) => Err(format!("the trace was not read: {error}")),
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
                    &execute(&script, Path::new(&root), Some(link), &settings, |_| ()),
                );
            }
            Order::Finish => return,
        }
    }
}

struct Prepared {
    report: Report,
    file_set: FileSet,
    scripts: Vec<Script>,
}

/// For a large trace this takes seconds. It writes nothing.
fn prepare(settings: &Settings, processes: &[Process]) -> Result<Prepared, longpole_trace::Error> {
    let mut graph = Graph::build(Trace::open(&settings.trace)?, &settings.selection)?;
    let (original, warnings) = (graph.io_summary(), graph.warnings());
    let placement = Placement::new(&graph, processes);
    let spins = settings.spin.unwrap_or_else(|| placement.each_task_has_a_core(&graph, processes));
    let scripts = script::write(&mut graph, &placement, settings, spins);
    let report = Report {
        original,
        warnings,
        folders: graph.folders,
        needs: Needs::of(&graph.file_set, &scripts, &placement),
        spins,
        traced_hosts: placement.traced_hosts,
        short_of_memory: short_of_memory(&scripts, &placement, processes),
        runs: Vec::new(),
        ending: Ending::default(),
    };
    Ok(Prepared { report, file_set: graph.file_set, scripts })
}

fn coordinate(settings: &Settings, prepared: Prepared, followers: &Followers) -> Report {
    let Prepared { mut report, file_set, scripts } = prepared;
    let Report { needs, warnings, short_of_memory, runs, ending, .. } = &mut report;
    let fits = settings.free_bytes.is_none_or(|free| needs.disk_bytes <= free) && short_of_memory.is_none();
    if fits
        && warnings.cycle.is_none()
        && warnings.blinding.is_empty()
        && !settings.dry_run
        && !followers.is_broken()
    {
        let scratch = Arc::new(Scratch::within(&settings.directory, &scratch::NAME));
        let script = followers.hand_out(scripts);
        ending.failure = repeat(settings, Arc::new(file_set), &script, &scratch, followers, runs).err();
        let has_hung = ending.failure.as_ref().is_some_and(|failure| failure.errno.is_none());
        let removal = clear(&scratch, if has_hung { TIMEOUT_AFTER_HANG } else { settings.timeout });
        ending.left_behind.extend(removal.err().map(|_| scratch.path().display().to_string()));
    }
    ending.lost_ranks = followers.link.map(Link::lost_ranks).unwrap_or_default();
    // A failure, or the loss of a rank, stops the others by a request of its own.
    ending.interrupted = interrupt::requested() && ending.failure.is_none() && ending.lost_ranks.is_empty();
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
        let layouts = settings.layouts.clone();
        let provide = move |_: &Path, heartbeat: &_| {
            own_scratch.create()?;
            input_files::create(&file_set, &own_root, &Layouts::read(&layouts)?, heartbeat)?;
            let newest = own_scratch.file(&number.to_string());
            name_expiry::wait(file_set.inputs.len() + file_set.directories.len(), &newest, heartbeat)
        };
        let warm_names =
            seconds(guarded("make the input files in", &settings.directory, settings.timeout, provide)?);
        followers.tell(&Order::Execute { root: root.clone().into() });
        let progress = |share| Event::Progress((number as f64 + share) / settings.repeat as f64).send();
        let own = execute(script, &root, followers.link, settings, progress);
        let Stats { profile, end, due, refused, first_refusal, mended, went_without_direct, failure } =
            followers.answers().fold(own, Stats::merge);
        failure.map_or(Ok(()), Err)?;
        if followers.is_broken() || interrupt::requested() {
            break;
        }
        let (activity, lateness) = (profile.summary(end), seconds(end.saturating_sub(due)));
        runs.push(Repetition {
            activity,
            lateness,
            warm_names,
            refused,
            first_refusal,
            mended,
            went_without_direct,
        });
    }
    Ok(())
}

fn clear(scratch: &Arc<Scratch>, timeout: Nanos) -> Result<(), Failure> {
    let own = scratch.clone();
    guarded("remove", scratch.path(), timeout, move |_, heartbeat| own.remove(heartbeat))
}

fn short_of_memory(
    scripts: &[Script],
    placement: &Placement,
    processes: &[Process],
) -> Option<(String, u64, u64)> {
    placement.hosts.iter().find_map(|host| {
        let threads = host.iter().flat_map(|&process| &scripts[process].threads);
        let queues = host.iter().flat_map(|&process| &scripts[process].queues);
        let buffers = threads.map(|thread| thread.buffer_bytes).chain(queues.map(|queue| queue.buffer_bytes));
        let needed = buffers.fold(0, u64::saturating_add);
        let Process { host, available_memory, .. } = &processes[host[0]];
        available_memory.filter(|&spare| needed > spare).map(|spare| (host.clone(), needed, spare))
    })
}

impl Needs {
    fn of(file_set: &FileSet, scripts: &[Script], placement: &Placement) -> Self {
        let filled = file_set.inputs.iter().flat_map(|input| &input.filled);
        Self {
            disk_bytes: file_set.peak_bytes,
            input_files: file_set.inputs.len(),
            input_bytes: filled.map(|range| range.end - range.start).fold(0, u64::saturating_add),
            threads: scripts.iter().map(|script| script.threads.len()).sum(),
            hosts: placement.hosts.len(),
        }
    }
}
