//! Makes one trace of an unthrottled run, the *base*, and the runs in which one task each was throttled.
//!
//! The result has the base's calls at the base's times. MPI's events are gone, and signals and waits stand
//! wherever throttling showed a dependency that the base's channels do not explain.
//!
//! | Module | Job |
//! |---|---|
//! | `task_log` | picks a task's *marks*: the calls that every run should have |
//! | `fold_sleeps` | makes a script's runs of `sleep` its own computation |
//! | `survey` | calibrates the watchdog, and sorts tasks into roles |
//! | `align` | finds the base's marks in another run, or says where the two part |
//! | `edges`, `barriers` | who waited for whom, seen and inferred |
//! | `contention`, `busy` | who waited for whom in the base alone, as for a mutex |
//! | `reduce` | drops the edges that others imply |
//! | `timing` | tells computation from waiting |
//! | `starting` | finds what delayed only the base's start |
//! | `output` | writes the trace |

mod align;
mod barriers;
mod busy;
mod contention;
mod edges;
mod fold_sleeps;
mod output;
mod reduce;
mod starting;
mod survey;
mod task_log;
mod timing;

use std::path::{Path, PathBuf};

use longpole_graph::{Graph, Selection};
use longpole_trace::Trace;
use serde::{Deserialize, Serialize};

use align::AlignedRun;
use edges::Evidence;
pub use survey::{BaseSummary, survey};
use task_log::{Passage, Recording};
pub use timing::Method;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Trace(#[from] longpole_trace::Error),
    /// Where the runs part.
    #[error("{0}")]
    NotDeterministic(String),
}

#[derive(Deserialize)]
pub struct Options {
    pub method: Method,
    /// Whether any run held every call of its task.
    pub held_every_call: bool,
    pub anonymise: bool,
}

/// What one throttled run shows by itself.
#[derive(Serialize)]
pub struct Checked {
    holds: usize,
    seconds: f64,
    exit_code: Option<i32>,
    gaps: Vec<String>,
}

#[derive(Serialize)]
pub struct Merged {
    barriers: usize,
    /// Marks that only one of two runs had, in the run with the most.
    differences: usize,
    /// Waits that another run contradicts.
    refuted: usize,
    /// Waits that have the base's order, as theirs is not the same in every run.
    contended: usize,
    /// Tasks with I/O that were not throttled, and for which no others of their role can stand.
    unexplained: Vec<String>,
}

pub fn check(run: &Path) -> Result<Checked, Error> {
    let run = Recording::read(run)?;
    let holds = run.events().filter(|event| task_log::is_hold(event)).count();
    let (seconds, trace) = (longpole_graph::seconds(run.length()), run.trace);
    let gaps = trace.gaps.into_iter().map(|gap| gap.code).collect();
    Ok(Checked { holds, seconds, exit_code: trace.run.exit_code, gaps })
}

/// Fails if the two differ by more than real programs do.
pub fn compare(base: &Path, run: &Path) -> Result<(), Error> {
    AlignedRun::aligned(&Recording::read(base)?, &Recording::read(run)?).map(drop)
}

pub fn merge(base: &Path, throttled: &[PathBuf], out: &Path, options: &Options) -> Result<Merged, Error> {
    let (graph, base) = (Graph::build(Trace::open(base)?, &Selection::Everything)?, Recording::read(base)?);
    let passages = base.passages(&graph);
    drop(graph);
    let mut runs = vec![AlignedRun::aligned(&base, &base)?];
    for folder in throttled {
        runs.push(AlignedRun::aligned(&base, &Recording::read(folder)?)?);
    }
    let mut evidence = Evidence { base: &base, runs: &runs, trusts_clocks: false };
    let mut merged = write(&evidence, &passages, out, options)?;
    if Graph::build(Trace::open(out)?, &Selection::Everything)?.cycle().is_some() {
        // Edges that all follow the base's clocks to the nanosecond cannot form a cycle.
        evidence.trusts_clocks = true;
        merged = write(&evidence, &passages, out, options)?;
    }
    if options.anonymise {
        longpole_trace::anonymise(out)?;
    }
    Ok(merged)
}

fn write(evidence: &Evidence, passages: &[Passage], out: &Path, options: &Options) -> Result<Merged, Error> {
    let (mut edges, refuted) = evidence.edges();
    let unexplained = barriers::infer(evidence, &mut edges);
    let is_sampled = !options.held_every_call || !unexplained.is_empty();
    // After sampling, a wait without a cause is more likely one that no hold has met.
    let rivals = refuted.iter().copied().collect();
    let handovers = if is_sampled { Vec::new() } else { contention::handovers(evidence, &edges, &rivals) };
    edges.extend(&handovers);
    let waits =
        timing::place(evidence, reduce::needed(evidence.base, passages, &edges), &handovers, options.method);
    let (draft, barriers) =
        output::draft(evidence.base, &waits, &starting::delays(evidence, &waits), is_sampled);
    draft.save(out)?;
    Ok(Merged {
        barriers,
        differences: evidence.runs.iter().map(|run| run.differences).max().unwrap_or(0),
        refuted: refuted.len(),
        contended: handovers.len(),
        unexplained: unexplained
            .iter()
            .map(|&task| evidence.base.trace.tasks[task].name.to_string())
            .collect(),
    })
}
