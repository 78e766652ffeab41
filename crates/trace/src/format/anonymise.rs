//! Replaces every name in a trace by a number. Only the indexes hold names, so the events stay as they are.

use std::collections::HashMap;
use std::fs;
use std::io::{Seek, SeekFrom};
use std::path::Path;

use super::host_file::Index;
use super::{Error, Manifest};
use crate::Gap;

/// Numbers, not hashes: a hash of a name that can be guessed gives it away.
#[derive(Default)]
struct Aliases(HashMap<String, usize>);

impl Aliases {
    /// Keeps the shape of a path, and which of its parts equal those of others.
    fn replace(&mut self, text: &mut String) {
        let mut alias = |part: &str| {
            let next = self.0.len() + 1;
            format!("n{}", self.0.entry(part.to_owned()).or_insert(next))
        };
        let parts: Vec<_> =
            text.split('/').map(|part| if part.is_empty() { String::new() } else { alias(part) }).collect();
        *text = parts.join("/");
    }

    fn replace_subjects(&mut self, gaps: &mut [Gap]) {
        gaps.iter_mut().flat_map(|gap| &mut gap.subjects).for_each(|subject| self.replace(subject));
    }
}

/// In place: paths, programs and hosts are renamed, and the command and the date are dropped.
pub fn anonymise(folder: &Path) -> Result<(), Error> {
    let mut manifest = Manifest::read(folder)?;
    let mut aliases = Aliases::default();
    for (number, host) in manifest.hosts.iter_mut().enumerate() {
        host.name = format!("host{number}");
        let path = Manifest::host_file(folder, number);
        let (mut index, start) = Index::read(&path)?;
        index.files.iter_mut().for_each(|file| aliases.replace(&mut file.path));
        index.tasks.iter_mut().for_each(|task| aliases.replace(&mut task.program));
        aliases.replace_subjects(&mut index.gaps);
        let rewrite = || {
            let mut file = fs::OpenOptions::new().write(true).open(&path)?;
            file.set_len(start)?;
            file.seek(SeekFrom::End(0))?;
            index.write(&mut file, start)
        };
        rewrite().map_err(Error::io(&path))?;
    }
    aliases.replace_subjects(&mut manifest.gaps);
    manifest.run.command.clear();
    manifest.run.started = None;
    manifest.run.anonymised = true;
    manifest.write(folder)
}
