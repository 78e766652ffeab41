//! Tells the job's data from the files that it merely runs on.
//!
//! It counts calls and bytes and never times, so every run of a job gets the same answer.

use std::collections::BTreeMap;
use std::path::Path;

use longpole_trace::system::is_shared_memory;
use longpole_trace::{Call, File, NO_HANDLE, Role, Trace};
use rustc_hash::{FxHashMap, FxHashSet};

use super::staging::leaves_folder;
use super::{Reason, Reasons, beginning, calls, mounts, parent};
use crate::{Sequence, flags};

/// So many bytes weigh as much as one call.
const BYTES_PER_CALL: f64 = 65_536.0;
/// A script, its settings and a line of results weigh less than this.
const SLIGHT: f64 = 30.0;
/// Beside slight data, packages or temporary files that weigh so many times more are what the job works on.
const DOMINANT: f64 = 20.0;
/// A folder is the data's if its own files have this share of the weight.
const MAIN_SHARE: f64 = 0.1;

#[derive(Clone, Default)]
struct Usage {
    weight: f64,
    was_found: bool,
    /// The job did not just inherit it, but used it by name.
    was_named: bool,
    was_changed: bool,
    was_removed: bool,
}

pub fn reasons(trace: &Trace, sequences: &[Sequence]) -> Reasons {
    let (files, usage, mounts) = (&trace.files, usage(trace, sequences), mounts(trace));
    let mut reasons = by_role(files, &usage);
    if let Some(main) = in_place_of_data(&reasons, &usage) {
        reasons.iter_mut().for_each(|reason| _ = reason.take_if(|reason| *reason == main));
    }
    let by_mount = weights(&reasons, &usage, |file| mounts[file]);
    let busiest = by_mount.iter().max_by(|one, other| one.1.total_cmp(other.1)).map(|(mount, _)| *mount);
    for ((reason, file), &mount) in reasons.iter_mut().zip(files).zip(&mounts) {
        // Another tool's relative paths may be on any mount.
        if Some(mount) != busiest && !mount.is_empty() && file.role != Some(Role::Chosen) {
            reason.get_or_insert(Reason::OtherMount);
        }
    }

    // Whatever lies among the data goes with it, as a project's own environment does.
    let mut folders = weights(&reasons, &usage, |file| parent(&files[file].path));
    let least = MAIN_SHARE * folders.values().sum::<f64>();
    folders.retain(|&folder, &mut weight| weight > least && beginning(folder, 1) != folder);
    for ((reason, file), &mount) in reasons.iter_mut().zip(files).zip(&mounts) {
        let is_among_data = || folders.keys().any(|folder| Path::new(&file.path).starts_with(folder));
        reason.take_if(|_| Some(mount) == busiest && is_among_data());
    }
    leave_searches(&mut reasons, files, &usage);
    reasons
}

/// Programs look for software along their search paths, and ask about each folder above what they find.
fn leave_searches(reasons: &mut Reasons, files: &[File], usage: &[Usage]) {
    let (mut of_data, mut tops, mut above_staying) =
        (FxHashSet::default(), FxHashSet::default(), FxHashMap::default());
    for ((reason, file), usage) in reasons.iter().zip(files).zip(usage) {
        if let Some(reason) = *reason {
            let above = Path::new(&file.path).ancestors().skip(1);
            above.for_each(|folder| _ = above_staying.entry(folder).or_insert(reason));
        } else if usage.weight > 0.0 {
            of_data.insert(Path::new(if file.directory { file.path.as_str() } else { parent(&file.path) }));
            tops.insert(beginning(&file.path, 1));
        }
    }
    for ((reason, file), usage) in reasons.iter_mut().zip(files).zip(usage) {
        let path = Path::new(&file.path);
        let is_in_data = || path.ancestors().any(|folder| of_data.contains(folder));
        if reason.is_none() && usage.weight == 0.0 && file.role != Some(Role::Chosen) && !is_in_data() {
            let is_far =
                file.mount == Some(0) && !tops.is_empty() && !tops.contains(beginning(&file.path, 1));
            *reason =
                above_staying.get(path).copied().or((is_far && !usage.was_found).then_some(Reason::System));
        }
    }
}

fn usage(trace: &Trace, sequences: &[Sequence]) -> Vec<Usage> {
    let mut all = vec![Usage::default(); trace.files.len()];
    let lacks_faults = trace.gaps.iter().any(|gap| gap.code == "mapped_files");
    for (_, io) in calls(sequences).filter(|(_, io)| io.result >= 0) {
        let usage = &mut all[io.file as usize];
        usage.weight += match io.call {
            Call::Read { .. } | Call::Write { .. } => 1.0 + io.result as f64 / BYTES_PER_CALL,
            Call::Map { length, .. }
                if lacks_faults && !is_shared_memory(trace.files[io.file as usize].path.as_ref()) =>
            {
                1.0 + length as f64 / BYTES_PER_CALL
            }
            Call::Inherit { .. } | Call::Duplicate { .. } | Call::Seek { .. } | Call::Close => 0.0,
            // Python asks about its script's folder at every import.
            Call::Stat { .. } | Call::Access { .. } if trace.files[io.file as usize].directory => 0.0,
            _ => 1.0,
        };
        usage.was_found = true;
        usage.was_named |= io.handle == NO_HANDLE || matches!(io.call, Call::Open { .. });
        match io.call {
            Call::Open { flags, .. } if flags & flags::NAMELESS != 0 => usage.was_removed = true,
            Call::Write { .. } | Call::MakeDirectory { .. } => usage.was_changed = true,
            Call::Unlink | Call::RemoveDirectory => usage.was_removed = true,
            // What a job puts in place is no slight data, wherever it was made.
            Call::Rename { to } if leaves_folder(&trace.files, io) => {
                usage.was_removed = true;
                let target = &mut all[to as usize];
                (target.weight, target.was_named) = (target.weight.max(SLIGHT), true);
            }
            _ => (),
        }
    }
    all
}

fn by_role(files: &[File], usage: &[Usage]) -> Reasons {
    let removed = files.iter().zip(usage).filter(|(_, usage)| usage.was_removed);
    let removed: FxHashSet<_> = removed.map(|(file, _)| file.path.as_str()).collect();
    let reason = |(file, usage): (&File, &Usage)| match file.role? {
        Role::Ordinary | Role::Chosen => None,
        // A data loader passes each batch in such an object, and they may outnumber its inputs.
        Role::Temporary(_) if !usage.was_named && is_shared_memory(file.path.as_ref()) => {
            Some(Reason::Temporary)
        }
        Role::Temporary(names) => removed.contains(beginning(&file.path, names)).then_some(Reason::Temporary),
        // Software that the job installs or builds is its data. Python's cache is not.
        _ if usage.was_changed && !file.path.contains("__pycache__") => None,
        Role::System => Some(Reason::System),
        Role::Packages => Some(Reason::Packages),
    };
    files.iter().zip(usage).map(reason).collect()
}

/// The kind of file that a job works on if it has next to no other, as an import storm does.
fn in_place_of_data(reasons: &Reasons, usage: &[Usage]) -> Option<Reason> {
    let mut weights = FxHashMap::<_, f64>::default();
    for (reason, usage) in reasons.iter().zip(usage) {
        // Where the command's own output goes says nothing of its data.
        *weights.entry(*reason).or_default() += if usage.was_named { usage.weight } else { 0.0 };
    }
    let weight = |reason| weights.get(&reason).copied().unwrap_or(0.0);
    let (data, packages, temporary) =
        (weight(None), weight(Some(Reason::Packages)), weight(Some(Reason::Temporary)));
    if data < SLIGHT && packages.max(temporary) > DOMINANT * data {
        return Some(if packages > temporary { Reason::Packages } else { Reason::Temporary });
    }
    let has_data = reasons.iter().zip(usage).any(|(reason, usage)| reason.is_none() && usage.weight > 0.0);
    (!has_data).then_some(Reason::System)
}

/// Of the files that move so far, summed by their keys.
fn weights<'a>(reasons: &Reasons, usage: &[Usage], key: impl Fn(usize) -> &'a str) -> BTreeMap<&'a str, f64> {
    let mut sums = BTreeMap::new();
    for file in (0..reasons.len()).filter(|&file| reasons[file].is_none()) {
        *sums.entry(key(file)).or_default() += usage[file].weight;
    }
    sums
}
