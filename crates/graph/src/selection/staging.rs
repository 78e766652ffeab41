//! Files that a job makes in a temporary folder and then renames into its data.
//!
//! That folder stays, so on other storage the rename fails, and programs such as mv and pip copy instead.

use std::collections::BTreeMap;

use longpole_trace::{Action, Call, Event, File, FileId, Handle, Io, NO_HANDLE, Nanos, Style, Trace};
use rustc_hash::FxHashMap;

use super::{Reason, Reasons, calls, parent};
use crate::{Sequence, flags};

/// As mv's. A huge file gets larger ones, so that a trace's graph stays small.
const REQUEST: u64 = 128 << 10;
const MOST_REQUESTS: u64 = 1 << 16;
const NEW_FILE: Call =
    Call::Open { flags: flags::WRITE_ONLY | flags::CREATE | flags::TRUNCATE, mode: 0o600, size: 0 };

/// Whether the call gives a name in another folder.
pub fn leaves_folder(files: &[File], io: &Io) -> bool {
    let folder = |file: FileId| parent(&files[file as usize].path);
    matches!(io.call, Call::Rename { to } if io.result >= 0 && folder(io.file) != folder(to))
}

pub fn becomes_copy(files: &[File], reasons: &Reasons, io: &Io) -> bool {
    matches!(io.call, Call::Rename { to } if reasons[to as usize].is_none())
        && reasons[io.file as usize] == Some(Reason::Temporary)
        && leaves_folder(files, io)
}

/// The calls that stand for each such rename, by its file and its start.
#[derive(Default)]
pub struct Copies(FxHashMap<(FileId, Nanos), Vec<Io>>);

impl Copies {
    /// Adds the files that they make to the trace. None if the job has no such rename.
    pub fn plan(trace: &mut Trace, sequences: &[Sequence], reasons: &mut Reasons) -> Option<Self> {
        calls(sequences).find(|(_, io)| becomes_copy(&trace.files, reasons, io))?;
        let is_temporary = |io: &Io| io.result >= 0 && reasons[io.file as usize] == Some(Reason::Temporary);
        let mut ordered: Vec<_> = calls(sequences).filter(|(_, io)| is_temporary(io)).collect();
        ordered.sort_by_key(|(step, _)| step.start);
        let mut numbers: FxHashMap<_, _> =
            trace.files.iter().map(|file| file.path.clone()).zip(0..).collect();
        let (mut tree, mut copies, mut handle) = (Tree::default(), Self::default(), Handle::MAX);
        for (step, io) in ordered {
            let (Call::Rename { to }, true) = (io.call, becomes_copy(&trace.files, reasons, io)) else {
                tree.play(&trace.files, io);
                continue;
            };
            let (target, mut made) = (trace.files[to as usize].clone(), Vec::new());
            for (rest, length) in tree.take(&trace.files[io.file as usize].path) {
                let file = *numbers.entry(target.path.clone() + &rest).or_insert_with_key(|path| {
                    trace.files.push(File { path: path.clone(), ..target.clone() });
                    trace.files.len() as FileId - 1
                });
                trace.files[file as usize].directory = length.is_none();
                reasons.resize(trace.files.len(), None);
                reasons[file as usize] = None;
                handle -= 1;
                made.extend(copy(file, handle, length));
            }
            copies.0.insert((io.file, step.start), made);
        }
        Some(copies)
    }

    /// Those that come in place of the event, if it is such a rename. Its time goes to the source's removal.
    #[inline]
    pub fn replace(&self, event: &Event) -> Option<impl Iterator<Item = Event>> {
        let Action::Io(io @ Io { call: Call::Rename { .. }, .. }) = event.action else { return None };
        let start = event.start;
        let made = self.0.get(&(io.file, start))?.iter();
        let removal = Event { action: Action::Io(Io { call: Call::Unlink, ..io }), ..*event };
        Some(made.map(move |&io| Event { start, end: start, action: Action::Io(io) }).chain([removal]))
    }
}

fn copy(file: FileId, handle: Handle, length: Option<u64>) -> Vec<Io> {
    let Some(length) = length else {
        return vec![Io { file, handle: NO_HANDLE, call: Call::MakeDirectory { mode: 0o700 }, result: 0 }];
    };
    let call = |call| Io { file, handle, call, result: 0 };
    let request = REQUEST.max(length / MOST_REQUESTS);
    let writes = (0..length).step_by(request as usize).map(|offset| {
        let length = request.min(length - offset);
        Io { result: length as i64, ..call(Call::Write { offset, length, style: Style::Positional }) }
    });
    // The times, and then the mode.
    let ending = [Call::SetAttributes, Call::SetAttributes, Call::Close].map(call);
    [call(NEW_FILE)].into_iter().chain(writes).chain(ending).collect()
}

/// The temporary files by path, with their lengths. A directory has none.
#[derive(Default)]
struct Tree(BTreeMap<String, Option<u64>>);

impl Tree {
    fn play(&mut self, files: &[File], io: &Io) {
        let File { path, directory, .. } = &files[io.file as usize];
        match io.call {
            Call::MakeDirectory { .. } => _ = self.0.insert(path.clone(), None),
            Call::Symlink => _ = self.0.insert(path.clone(), Some(0)),
            Call::Open { size, .. } => _ = self.0.insert(path.clone(), (!directory).then_some(size)),
            Call::Write { offset, .. } => {
                if let Some(Some(length)) = self.0.get_mut(path) {
                    *length = offset.saturating_add(io.result as u64).max(*length);
                }
            }
            Call::Unlink | Call::RemoveDirectory => _ = self.0.remove(path),
            Call::Rename { to } => {
                let moved = self.take(path).into_iter();
                self.0.extend(moved.map(|(rest, length)| (files[to as usize].path.clone() + &rest, length)));
            }
            _ => (),
        }
    }

    /// Removes the entry and all below it, and gives each with the rest of its path, directories first.
    fn take(&mut self, top: &str) -> Vec<(String, Option<u64>)> {
        // In the order of strings, "0" follows "/".
        let below = self.0.range(format!("{top}/")..format!("{top}0")).map(|(path, _)| path.clone());
        let paths: Vec<_> = [top.to_owned()].into_iter().chain(below).collect();
        paths.iter().filter_map(|path| Some((path[top.len()..].to_owned(), self.0.remove(path)?))).collect()
    }
}
