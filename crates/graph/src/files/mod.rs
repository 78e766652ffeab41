//! Plays all I/O, in the order of time, on a model of the file system.
//!
//! That shows which calls need which: create before open, write before read, use before removal, unlock before
//! lock. It also shows what the program found in place, which a replay has to provide.

mod confined;
mod contents;
mod extents;
pub mod flags;
mod locks;
mod model;
mod namespace;
mod ties;

use std::ops::Range;

use longpole_trace::{Call, FileId, Io, LockKind, Nanos};
use rayon::prelude::*;

use crate::build::Loom;
use crate::{Deed, Place, Step};
pub use confined::Confined;
use model::Model;
use ties::Ties;

/// What the I/O needs of a directory, wherever that is.
#[derive(Default)]
pub struct Stage {
    /// By file.
    pub paths: Vec<Confined>,
    /// What was there before the program.
    pub directories: Vec<Confined>,
    pub inputs: Vec<Input>,
    /// The most data that the files hold at once, inputs included.
    pub peak_bytes: u64,
    /// The first stands for no handle.
    pub descriptions: Vec<Description>,
}

pub struct Input {
    pub path: Confined,
    pub size: u64,
    /// The parts that were read. The rest may be holes.
    pub filled: Vec<Range<u64>>,
}

/// An open file, which duplicated and inherited descriptors share. Only one rank's nodes use it.
#[derive(Clone, Default)]
pub struct Description {
    /// A read came up short where it need not again: before the end, or before another node wrote more.
    pub reads_by_luck: bool,
}

/// A call that others may depend on.
#[derive(Clone, Copy)]
struct Mark {
    place: Place,
    /// When it had certainly happened.
    done: Nanos,
}

pub(crate) fn tie(loom: &mut Loom) -> Stage {
    let (mut model, mut ties) = (Model::new(loom.trace, paths(loom)), Ties::default());
    let mut causes = Vec::new();
    for (_, place) in calls_in_order(loom) {
        let Step { end, deed: Deed::Io(io), .. } = loom.step_mut(place) else { continue };
        io.handle = model.play(io, Mark { place, done: *end }, &mut causes);
        ties.add(loom, &mut causes, place);
    }
    model.stage()
}

/// By file. Files that only one host sees go into a directory for that host.
fn paths(loom: &Loom) -> Vec<Vec<confined::Name>> {
    let trace = loom.trace;
    let mut paths: Vec<_> = trace.files.iter().map(|file| confined::names(&file.path)).collect();
    confined::drop_common_directories(&mut paths);
    let mut is_local: Vec<_> = trace.files.iter().map(|file| file.local && trace.hosts.len() > 1).collect();
    if is_local.contains(&true) {
        for (node, course) in trace.nodes.iter().zip(&loom.courses) {
            for file in course.steps.iter().filter_map(Step::io).flat_map(files_named) {
                if std::mem::take(&mut is_local[file as usize]) {
                    paths[file as usize].splice(..0, confined::names(&format!("@host{}", node.host)));
                }
            }
        }
    }
    paths
}

fn files_named(io: &Io) -> [FileId; 2] {
    match io.call {
        Call::Rename { to } | Call::Link { to } => [io.file, to],
        _ => [io.file; 2],
    }
}

/// A call counts at its start if others can see its effect, and otherwise at its end. So of two that overlap,
/// the one that can have seen the other comes second, and the order still agrees with every node's own.
fn calls_in_order(loom: &Loom) -> Vec<(Nanos, Place)> {
    let mut calls = Vec::new();
    for (node, course) in (0..).zip(&loom.courses) {
        for (index, step) in (0..).zip(&course.steps) {
            let Some(io) = step.io() else { continue };
            let provides = match io.call {
                Call::Open { flags, .. } => flags & flags::ON_OPENING != 0,
                Call::Lock { kind, .. } => kind == LockKind::Unlock,
                Call::Write { .. } | Call::Truncate { .. } | Call::Allocate { .. } | Call::Close => true,
                Call::MakeDirectory { .. } | Call::Rename { .. } | Call::Link { .. } => true,
                _ => false,
            };
            calls.push((if provides { step.start } else { step.end }, Place { node, step: index }));
        }
    }
    calls.par_sort();
    calls
}
