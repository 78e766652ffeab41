//! Makes what the program found in place: its directories, and dummies of its input files.

use std::fs::{self, OpenOptions};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use longpole_graph::{FileSet, Input};
use rayon::prelude::*;

use super::layouts::Layouts;
use crate::executor;
use crate::interrupt;
use crate::lustre;
use crate::payload::Payload;
use crate::watchdog::Heartbeat;

const CHUNK: u64 = 1 << 20;

/// `root` must not exist. If the user asks to stop, some files are left out.
pub fn create(file_set: &FileSet, root: &Path, layouts: &Layouts, heartbeat: &Heartbeat) -> io::Result<()> {
    fs::create_dir(root)?;
    for directory in file_set.directories.iter().take_while(|_| !interrupt::requested()) {
        heartbeat.beat();
        fs::create_dir_all(root.join(directory.as_str()))?;
    }
    file_set.inputs.par_iter().filter(|_| !interrupt::requested()).try_for_each_init(
        || Payload::new(CHUNK as usize).ok(),
        |payload, input| {
            provide(input, root, layouts, payload.as_mut().ok_or(io::ErrorKind::OutOfMemory)?, heartbeat)
        },
    )
}

fn provide(
    input: &Input,
    root: &Path,
    layouts: &Layouts,
    payload: &mut Payload,
    heartbeat: &Heartbeat,
) -> io::Result<()> {
    heartbeat.beat();
    let path = root.join(input.path.as_str());
    fs::create_dir_all(path.parent().unwrap_or(root))?;
    let layout = layouts.get(&input.layout);
    let flags = layout.map_or(0, |_| lustre::WITHOUT_LAYOUT.bits());
    let file = OpenOptions::new().write(true).create_new(true).mode(0o600).custom_flags(flags).open(path)?;
    layout.map_or(Ok(()), |layout| layout.give_to(file.as_fd()))?;
    for range in &input.filled {
        for offset in range.clone().step_by(CHUNK as usize).take_while(|_| !interrupt::requested()) {
            heartbeat.beat();
            file.write_all_at(payload.fresh(CHUNK.min(range.end - offset) as usize), offset)?;
        }
    }
    if input.filled.last().map_or(0, |range| range.end) < input.size {
        file.set_len(input.size)?;
    }
    if !input.filled.is_empty() {
        file.sync_all()?;
        executor::evict(&file)?;
    }
    executor::close(file)
}
