//! A replay from start to end: plan it, run it as often as asked, and clean up however it ends.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use longpole_graph::{Doubts, Graph, Portrait, Stage, seconds};
use longpole_trace::Trace;
use serde::Serialize;

use super::account::Account;
use super::casting::{Casting, Seat};
use super::crew::{Crew, Order};
use super::performance::perform;
use super::script::{self, Script};
use super::{Plan, stage};
use crate::clock::{Nanos, SECOND};
use crate::interrupt;
use crate::protocol::{Event, Failure};
use crate::scratch::{self, Scratch};
use crate::team::{LEADER, Link, Pace, Tag};
use crate::watchdog::guarded;

/// How long clean-up waits for a file system that has hung once already.
const SECOND_CHANCE: Nanos = 2 * SECOND;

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
    original: Portrait,
    doubts: Doubts,
    needs: Needs,
    runs: Vec<Run>,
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
struct Run {
    portrait: Portrait,
    /// How much of its time was the replayer's own.
    lateness: f64,
    refused: u64,
    first_refusal: Option<Failure>,
    mended: u64,
    went_without_direct: bool,
}

/// The whole replay if it runs as threads, and otherwise rank 0's part in it.
pub fn lead(plan: Plan, link: Option<&'static Link>) -> Outcome {
    let crew = Crew::new(link);
    let seats: Vec<Seat> = [Seat::own()].into_iter().chain(crew.answers()).collect();
    let plan = Arc::new(plan);
    let own_plan = plan.clone();
    let outcome = match interrupt::unless_requested(move || prepare(&own_plan, &seats)) {
        Ok(Ok(prepared)) => Outcome::Planned(Box::new(direct(&plan, prepared, &crew))),
        Ok(Err(error)) => Outcome::Unreadable(error.to_string()),
        Err(error) => Outcome::Unreadable(format!("the trace was not read: {error}")),
    };
    crew.tell(&Order::Finish);
    outcome
}

/// The part of any other MPI process.
pub fn follow(plan: Plan, link: &'static Link) {
    Crew::new(Some(link));
    link.send(Tag::Answer, LEADER, &Seat::own());
    let mut script = Arc::default();
    loop {
        match link.receive(Tag::Order, LEADER, Pace::Restful) {
            Order::Learn(own) => script = Arc::new(own),
            Order::Perform { root } => {
                link.send(
                    Tag::Answer,
                    LEADER,
                    &perform(&script, Path::new(&root), Some(link), plan.timeout, |_| ()),
                );
            }
            Order::Finish => return,
        }
    }
}

struct Prepared {
    original: Portrait,
    doubts: Doubts,
    needs: Needs,
    stage: Stage,
    scripts: Vec<Script>,
}

/// For a large trace this takes seconds. It writes nothing.
fn prepare(plan: &Plan, seats: &[Seat]) -> Result<Prepared, longpole_trace::Error> {
    let mut graph = Graph::build(Trace::open(&plan.trace)?)?;
    let (original, doubts, casting) = (graph.portrait(), graph.doubts(), Casting::new(&graph, seats));
    let spins = plan.spin.unwrap_or_else(|| casting.each_node_has_a_core(&graph, seats));
    let scripts = script::write(&mut graph, &casting, plan, spins);
    let needs = Needs::of(&graph.stage, &scripts, &casting, seats);
    Ok(Prepared { original, doubts, needs, stage: graph.stage, scripts })
}

fn direct(
    plan: &Plan,
    Prepared { original, doubts, needs, stage, scripts }: Prepared,
    crew: &Crew,
) -> Report {
    let fits = plan.free_bytes.is_none_or(|free| needs.disk_bytes <= free) && needs.short_of_memory.is_none();
    let goes_ahead = fits && doubts.cycle.is_none() && !plan.dry_run && !crew.is_broken();
    let (runs, failure, lost_ranks, left_behind) = Default::default();
    let mut report =
        Report { original, doubts, needs, runs, failure, interrupted: false, lost_ranks, left_behind };
    if goes_ahead {
        let scratch = Arc::new(Scratch::within(&plan.directory, &scratch::NAME));
        report.failure =
            repeat(plan, Arc::new(stage), &crew.hand_out(scripts), &scratch, crew, &mut report.runs).err();
        let has_hung = report.failure.as_ref().is_some_and(|failure| failure.errno.is_none());
        let removal = clear(&scratch, if has_hung { SECOND_CHANCE } else { plan.timeout });
        report.left_behind = removal.err().map(|_| scratch.path().display().to_string());
    }
    report.lost_ranks = crew.link.map(Link::lost_ranks).unwrap_or_default();
    report.interrupted = interrupt::requested();
    report
}

fn repeat(
    plan: &Plan,
    stage: Arc<Stage>,
    script: &Arc<Script>,
    scratch: &Arc<Scratch>,
    crew: &Crew,
    runs: &mut Vec<Run>,
) -> Result<(), Failure> {
    for number in (0..plan.repeat).take_while(|_| !interrupt::requested()) {
        if number > 0 {
            clear(scratch, plan.timeout)?;
        }
        // Each run has a new name, about which no host has anything in its caches.
        let root: PathBuf = scratch.tree(&number.to_string());
        let (own_scratch, stage, own_root) = (scratch.clone(), stage.clone(), root.clone());
        guarded("make the input files in", &plan.directory, plan.timeout, move |_, pulse| {
            own_scratch.create().and_then(|()| stage::set(&stage, &own_root, pulse))
        })?;
        crew.tell(&Order::Perform { root: root.clone().into() });
        let progress = |share| Event::Progress((number as f64 + share) / plan.repeat as f64).send();
        let own = perform(script, &root, crew.link, plan.timeout, progress);
        let Account { profile, end, due, refused, first_refusal, mended, went_without_direct, failure } =
            crew.answers().fold(own, Account::merge);
        failure.map_or(Ok(()), Err)?;
        if crew.is_broken() || interrupt::requested() {
            break;
        }
        let (portrait, lateness) = (profile.portrait(end), seconds(end.saturating_sub(due)));
        runs.push(Run { portrait, lateness, refused, first_refusal, mended, went_without_direct });
    }
    Ok(())
}

fn clear(scratch: &Arc<Scratch>, timeout: Nanos) -> Result<(), Failure> {
    let own = scratch.clone();
    guarded("remove", scratch.path(), timeout, move |_, pulse| own.remove(pulse))
}

impl Needs {
    fn of(stage: &Stage, scripts: &[Script], casting: &Casting, seats: &[Seat]) -> Self {
        let short_of_memory = casting.hosts.iter().find_map(|host| {
            let buffers = host.iter().flat_map(|&seat| &scripts[seat].roles).map(|role| role.buffer_bytes);
            let (needed, seat) = (buffers.fold(0, u64::saturating_add), &seats[host[0]]);
            seat.available_memory
                .filter(|&spare| needed > spare)
                .map(|spare| (seat.host.clone(), needed, spare))
        });
        let filled = stage.inputs.iter().flat_map(|input| &input.filled).map(|range| range.end - range.start);
        Self {
            disk_bytes: stage.peak_bytes,
            input_files: stage.inputs.len(),
            input_bytes: filled.fold(0, u64::saturating_add),
            threads: scripts.iter().map(|script| script.roles.len()).sum(),
            spins: scripts[LEADER].spins,
            traced_hosts: casting.traced_hosts,
            hosts: casting.hosts.len(),
            short_of_memory,
        }
    }
}
