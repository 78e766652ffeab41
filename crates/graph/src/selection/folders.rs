//! A selection in a few rows: the files of each part of the tree that share a mount and a fate.

use std::collections::BTreeMap;
use std::path::Path;

use longpole_trace::Trace;
use serde::Serialize;

use super::{Reason, Reasons, beginning, calls, mounts, parent};
use crate::ranks::count_bytes;
use crate::{Sequence, seconds};

/// Paths whose first so many names agree share a row.
const NAMES: usize = 2;

#[derive(Clone, Default, Serialize)]
pub struct Folder {
    /// The deepest that holds them all.
    pub path: String,
    mount: String,
    stays: Option<Reason>,
    /// Those that were only looked for are not counted, but their calls are.
    files: u64,
    calls: u64,
    bytes_read: u64,
    bytes_written: u64,
    io_seconds: f64,
}

impl Folder {
    /// The one with the most I/O time first.
    pub(crate) fn all(trace: &Trace, sequences: &[Sequence], reasons: &Reasons) -> Vec<Self> {
        let (mut folders, mut numbers) = (Vec::<Self>::new(), BTreeMap::new());
        let mut folder_of = Vec::new();
        for ((file, mount), &stays) in trace.files.iter().zip(mounts(trace)).zip(reasons) {
            let path = if file.directory { &file.path } else { parent(&file.path) };
            let number = *numbers.entry((mount, stays, beginning(path, NAMES))).or_insert_with(|| {
                folders.push(Self { mount: mount.into(), stays, ..Self::default() });
                folders.len() - 1
            });
            folder_of.push((number, path));
        }
        let mut is_counted = vec![false; trace.files.len()];
        for (step, io) in calls(sequences) {
            let (file, (number, path)) = (io.file as usize, folder_of[io.file as usize]);
            let folder = &mut folders[number];
            if io.result >= 0
                && !trace.files[file].directory
                && !std::mem::replace(&mut is_counted[file], true)
            {
                folder.path = if folder.files == 0 { path } else { common_folder(path, &folder.path) }.into();
                folder.files += 1;
            } else if folder.calls == 0 {
                folder.path = beginning(path, NAMES).into();
            }
            folder.calls += 1;
            folder.io_seconds += seconds(step.length());
            count_bytes(io, &mut folder.bytes_read, &mut folder.bytes_written);
        }
        folders.retain(|folder| folder.calls > 0);
        folders.sort_by(|one, other| other.io_seconds.total_cmp(&one.io_seconds));
        folders
    }
}

fn common_folder<'a>(one: &'a str, other: &str) -> &'a str {
    let common = Path::new(one).ancestors().find(|above| Path::new(other).starts_with(above));
    common.and_then(Path::to_str).unwrap_or_default()
}
