//! Names threads and sorts files while the program still runs, just as packing will afterwards.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use longpole_trace::{HostWriter, Nanos, SLEEP_PROGRAM, TaskName};

use super::files::Files;
use super::output::Output;
use super::process_tree::ProcessTree;
use super::scope::Scope;
use crate::Error;
use crate::raw::{Log, Raw, Record};
use crate::spool::logs_in;

/// The kernel's id of a thread.
pub type ThreadId = i64;

pub struct LiveNames {
    spool: PathBuf,
    files: Files,
    logs: HashMap<PathBuf, Log>,
    /// Those that concern the process tree, each with the time at which it takes effect.
    records: Vec<(Nanos, ThreadId, Record)>,
    /// Those that run [`SLEEP_PROGRAM`], and those that have used a file in scope or started a task.
    sleepers: HashSet<ThreadId>,
    workers: HashSet<ThreadId>,
}

impl LiveNames {
    pub fn new(spool: &Path, scope: Scope) -> Self {
        let (logs, records, sleepers, workers) = Default::default();
        Self { spool: spool.to_owned(), files: Files::new(scope), logs, records, sleepers, workers }
    }

    pub fn includes(&mut self, path: &[u8]) -> bool {
        self.files.by_name(path).is_some()
    }

    /// Runs of `sleep` are not counted, just as in merging.
    pub fn name_of(&mut self, wanted: ThreadId) -> Result<Option<TaskName>, Error> {
        self.catch_up()?;
        let mut out = Output::new(HostWriter::streaming(io::sink(), &self.spool)?);
        let (mut tree, mut threads) = (ProcessTree::new(None, &mut out), HashMap::new());
        let no_texts = Log::new(PathBuf::new());
        for (_, id, record) in &self.records {
            if let Raw::Begin { .. } = record.raw {
                threads.extend(tree.begin(record, &no_texts, &mut out).map(|thread| (*id, thread)));
            } else if let Some(&thread) = threads.get(id) {
                tree.follow(thread, record, &no_texts, &mut out);
            }
        }
        let name = |id| threads.get(&id).map(|thread| &out.tasks[thread.task as usize].name);
        let sleeps: BTreeSet<_> = self.sleeps().filter_map(name).cloned().collect();
        Ok(name(wanted).map(|name| name.not_counting(&sleeps)))
    }

    /// A run of `sleep` does nothing else, and its parent starts nothing else until it has ended.
    fn sleeps(&self) -> impl Iterator<Item = ThreadId> {
        let mut youngest = HashMap::new();
        let awaited = self.records.iter().filter_map(move |(_, parent, record)| match record.raw {
            Raw::Spawn { pid, .. } => youngest.insert(parent, pid).and(None),
            Raw::Join { pid, .. } => youngest.get(parent).copied().filter(|&child| child == pid),
            _ => None,
        });
        awaited.filter(|child| self.sleepers.contains(child) && !self.workers.contains(child))
    }

    fn catch_up(&mut self) -> io::Result<()> {
        for (_, path) in logs_in(&self.spool)? {
            let owner = || path.file_stem()?.to_str()?.split('-').nth(1)?.parse().ok();
            let Some(owner) = owner() else { continue };
            let log = self.logs.entry(path.clone()).or_insert_with(|| Log::new(path));
            while let Some(record) = log.next()? {
                match record.raw {
                    Raw::Begin { .. } if log.text(0) == SLEEP_PROGRAM.as_bytes() => {
                        _ = self.sleepers.insert(owner)
                    }
                    Raw::Begin { .. } | Raw::Exec { .. } => (),
                    _ if self.workers.contains(&owner) => (),
                    Raw::Spawn { .. } => _ = self.workers.insert(owner),
                    _ => self.workers.extend(self.files.by_name(log.text(0)).map(|_| owner)),
                }
                match record.raw {
                    Raw::Begin { .. } | Raw::Spawn { .. } => self.records.push((record.start, owner, record)),
                    Raw::Rank { .. } | Raw::Join { .. } | Raw::End { .. } => {
                        self.records.push((record.end, owner, record))
                    }
                    _ => (),
                }
            }
        }
        self.records.sort_by_key(|&(due, ..)| due);
        Ok(())
    }
}
