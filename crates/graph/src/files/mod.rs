//! Plays all I/O, in the order of time, on a model of the file system.
//!
//! That shows which calls need which: create before open, write before read, use before removal, unlock before
//! lock. It also shows what the program found in place, which a replay has to provide.

mod confined;
mod contents;
mod dependencies;
mod extents;
pub mod flags;
mod locks;
mod model;
mod namespace;

use std::ops::Range;

use longpole_trace::{Call, File, FileId, Io, Layout, LockKind, Nanos};
use rayon::prelude::*;

use crate::build::Builder;
use crate::selection::Reasons;
use crate::{Step, StepId, StepKind};
pub use confined::Confined;
use dependencies::Dependencies;
pub use extents::Extents;
use model::Model;

/// What the I/O needs of a directory, wherever that is.
#[derive(Clone, Default)]
pub struct FileSet {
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

#[derive(Clone)]
pub struct Input {
    pub path: Confined,
    pub size: u64,
    /// The parts that were read. The rest may be holes.
    pub filled: Vec<Range<u64>>,
    pub layout: Layout,
}

/// An open file, which duplicated and inherited descriptors share. Only one rank's tasks use it.
#[derive(Clone, Default)]
pub struct Description {
    /// A read came up short where it need not again: before the end, or before another task wrote more.
    pub reads_by_luck: bool,
    /// Its file's, though that may have been seen only later, under another name.
    pub layout: Layout,
}

/// A call that others may depend on.
#[derive(Clone, Copy)]
struct Mark {
    place: StepId,
    /// When it had certainly happened.
    done: Nanos,
}

/// Files that stay order the tasks too, so they get a model of their own before their calls are set aside.
pub(crate) fn connect(builder: &mut Builder, reasons: &Reasons) -> FileSet {
    let stays = |file: FileId| reasons[file as usize].is_some();
    let model = |side| Model::new(builder.trace, paths(builder, |file| stays(file) == side));
    let (mut moving, mut staying) = (model(false), model(true));
    let (mut dependencies, mut causes) = (Dependencies::default(), Vec::new());
    for (_, place) in calls_in_order(builder) {
        let Step { end, kind: StepKind::Io(io), .. } = builder.step_mut(place) else { continue };
        let model = if stays(io.file) { &mut staying } else { &mut moving };
        io.handle = model.play(io, Mark { place, done: *end }, &mut causes);
        dependencies.add(builder, &mut causes, place);
    }
    if reasons.iter().any(Option::is_some) {
        let steps = builder.sequences.iter_mut().flat_map(|sequence| &mut sequence.steps);
        steps
            .filter(|step| step.io().is_some_and(|io| stays(io.file)))
            .for_each(|step| step.kind = StepKind::UnmovedIo);
    }
    moving.file_set()
}

/// By file, and empty for those that are not wanted. Files that only one host sees go into a directory for it.
fn paths(builder: &Builder, is_wanted: impl Fn(FileId) -> bool) -> Vec<Vec<confined::Name>> {
    let trace = builder.trace;
    let names =
        |(id, file): (FileId, &File)| if is_wanted(id) { confined::names(&file.path) } else { Vec::new() };
    let mut paths: Vec<_> = (0..).zip(&trace.files).map(names).collect();
    confined::drop_common_directories(&mut paths);
    let mut is_local: Vec<_> = trace.files.iter().map(|file| file.local && trace.hosts.len() > 1).collect();
    if is_local.contains(&true) {
        for (task, sequence) in trace.tasks.iter().zip(&builder.sequences) {
            for file in sequence.steps.iter().filter_map(Step::io).flat_map(files_named) {
                if std::mem::take(&mut is_local[file as usize]) {
                    paths[file as usize].splice(..0, confined::names(&format!("@host{}", task.host)));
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
/// the one that can have seen the other comes second, and the order still agrees with every task's own.
fn calls_in_order(builder: &Builder) -> Vec<(Nanos, StepId)> {
    let mut calls = Vec::new();
    for (task, sequence) in (0..).zip(&builder.sequences) {
        for (index, step) in (0..).zip(&sequence.steps) {
            let Some(io) = step.io() else { continue };
            let provides = match io.call {
                Call::Open { flags, .. } => flags & flags::ON_OPENING != 0,
                Call::Lock { kind, .. } => kind == LockKind::Unlock,
                Call::Write { .. } | Call::Truncate { .. } | Call::Allocate { .. } | Call::Close => true,
                Call::Read { style, .. } => style.is_asynchronous(),
                Call::MakeDirectory { .. } | Call::Rename { .. } | Call::Link { .. } => true,
                _ => false,
            };
            calls.push((if provides { step.start } else { step.end }, StepId { task, step: index }));
        }
    }
    calls.par_sort();
    calls
}
