//! Which files move to other storage. Calls on the others last as long as they did in the trace.

mod data;
mod folders;
mod staging;

use std::path::Path;

use longpole_trace::{Call, File, Io, Trace};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::{Sequence, Step};
pub use folders::Folder;
pub(crate) use staging::Copies;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Selection {
    Everything,
    /// What `data.rs` takes to be the job's data.
    Data,
    /// Folders, each as it was given and with its links resolved.
    Only(Vec<[String; 2]>),
}

/// Why a file does not move.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    OtherMount,
    System,
    Packages,
    Temporary,
    NotChosen,
}

/// By file. None for one that moves.
pub type Reasons = Vec<Option<Reason>>;

impl Selection {
    pub(crate) fn apply(&self, trace: &Trace, sequences: &[Sequence]) -> Reasons {
        let mut reasons = match self {
            Self::Everything => return vec![None; trace.files.len()],
            Self::Data => data::reasons(trace, sequences),
            Self::Only(folders) => {
                let is_chosen = |path: &str| folders.iter().any(|folder| holds(folder, path));
                trace.files.iter().map(|file| (!is_chosen(&file.path)).then_some(Reason::NotChosen)).collect()
            }
        };
        join_renamed(&mut reasons, &trace.files, sequences);
        reasons
    }

    /// A chosen folder in which the trace has no file.
    pub(crate) fn empty_folder(&self, trace: &Trace) -> Option<&str> {
        let Self::Only(folders) = self else { return None };
        let is_empty = |folder: &&[String; 2]| !trace.files.iter().any(|file| holds(folder, &file.path));
        folders.iter().find(is_empty).map(|[given, _]| given.as_str())
    }
}

fn holds(spellings: &[String; 2], path: &str) -> bool {
    spellings.iter().any(|folder| folder == "/" || Path::new(path).starts_with(folder))
}

fn calls(sequences: &[Sequence]) -> impl Iterator<Item = (&Step, &Io)> {
    sequences.iter().flat_map(|sequence| &sequence.steps).filter_map(|step| Some((step, step.io()?)))
}

/// A copy in the kernel has its time in its read. If only the write moves, that time must go with it.
pub(crate) fn charge_copies(sequence: &mut Sequence, reasons: &Reasons) {
    let moves = |step: &Step| step.io().is_some_and(|io| reasons[io.file as usize].is_none());
    for index in 1..sequence.steps.len() {
        let start = sequence.call_start(index);
        if let [read, write] = &mut sequence.steps[index - 1..=index]
            && start < write.start
            && moves(write)
            && !moves(read)
        {
            (read.end, write.start) = (start, start);
        }
    }
}

/// If one name of a file moves, all do, and so does what lies below them.
fn join_renamed(reasons: &mut Reasons, files: &[File], sequences: &[Sequence]) {
    let pair = |(_, io): (_, &Io)| match io.call {
        _ if staging::becomes_copy(files, reasons, io) => None,
        Call::Rename { to } | Call::Link { to } if io.result >= 0 => Some([io.file as usize, to as usize]),
        _ => None,
    };
    let mut pairs: Vec<_> = calls(sequences).filter_map(pair).collect();
    let mut before = usize::MAX;
    while pairs.len() < before {
        before = pairs.len();
        let mut joined = FxHashSet::default();
        pairs.retain(|&[from, to]| {
            let both_stay = reasons[from].is_some() && reasons[to].is_some();
            for file in [from, to] {
                if !both_stay && reasons[file].take().is_some() {
                    joined.insert(Path::new(&files[file].path));
                }
            }
            both_stay
        });
        if joined.is_empty() {
            continue;
        }
        for (reason, file) in reasons.iter_mut().zip(files) {
            reason.take_if(|_| Path::new(&file.path).ancestors().any(|above| joined.contains(above)));
        }
    }
}

/// The path's first `count` names.
fn beginning(path: &str, count: usize) -> &str {
    let root = usize::from(path.starts_with('/'));
    let ends = path.match_indices('/').skip(root).map(|(place, _)| place);
    &path[..std::iter::once(root).chain(ends).nth(count).unwrap_or(path.len())]
}

/// By file. Where the trace does not know the mount, the top folder stands for it.
fn mounts(trace: &Trace) -> Vec<&str> {
    let tops: FxHashSet<_> = trace.files.iter().map(|file| beginning(parent(&file.path), 1)).collect();
    let mounts = trace.files.iter().map(|file| match (file.mount, beginning(&file.path, 1)) {
        (Some(names), _) => beginning(&file.path, names),
        (None, top) if top.starts_with('/') && tops.contains(top) => top,
        (None, _) => beginning(&file.path, 0),
    });
    mounts.collect()
}

fn parent(path: &str) -> &str {
    Path::new(path).parent().and_then(Path::to_str).unwrap_or(path)
}
