//! Makes one trace of the hosts' files.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use longpole_trace::{Gap, HostWriter, Manifest, Nanos, TaskName, Trace, anonymise};

use super::clock::Offset;
use super::journal::Beginning;
use crate::Error;
use crate::pack::{Root, Scope, Sharing, pack};
use crate::spool::{JobSizes, Spool};

pub struct Assembly<'a> {
    pub scope: Scope,
    out: &'a Path,
    anonymise: bool,
    manifest: Manifest,
    /// Of the command, on the head's clock.
    start: Nanos,
    jobs: JobSizes,
    lost: Vec<String>,
}

impl<'a> Assembly<'a> {
    pub fn new(out: &'a Path, Beginning { run, mut scope, anonymise }: Beginning, sharing: Sharing) -> Self {
        scope.sharing = sharing;
        let manifest = Manifest { run, ..Manifest::default() };
        Self { scope, out, anonymise, manifest, start: 0, jobs: JobSizes::new(), lost: Vec::new() }
    }

    /// This comes before any other host.
    pub fn pack_head(&mut self, spool: &Spool, root: Root, exit_code: Option<i32>) -> Result<(), Error> {
        let program = self.manifest.run.command.first().cloned().unwrap_or_default();
        let writer = HostWriter::create(&Manifest::host_file(self.out, 0))?;
        pack(spool, self.scope.clone(), Some((root, &program)), writer)?;
        self.manifest.run.exit_code = exit_code;
        self.manifest.hosts.push(Offset::default().host(spool.host.clone(), root.start));
        (self.start, self.jobs) = (root.start, spool.jobs()?);
        Ok(())
    }

    /// Without its packed file, the host is lost.
    pub fn add_host(
        &mut self,
        host: &str,
        offset: Offset,
        file: Option<(&Path, &JobSizes)>,
    ) -> Result<(), Error> {
        let Some((path, jobs)) = file else {
            self.lost.push(host.to_owned());
            return Ok(());
        };
        fs::rename(path, Manifest::host_file(self.out, self.manifest.hosts.len()))?;
        self.manifest.hosts.push(offset.host(host.to_owned(), self.start));
        for (&job, &ranks) in jobs {
            self.jobs.entry(job).and_modify(|known| *known = ranks.max(*known)).or_insert(ranks);
        }
        Ok(())
    }

    /// Gives whether no host was lost.
    pub fn finish(mut self) -> Result<bool, Error> {
        let (out, is_whole, run) = (self.out, self.lost.is_empty(), &self.manifest.run);
        let unwatched = run.command.iter().take(run.exit_code.is_none().into()).cloned().collect();
        self.manifest.write(out)?;
        let missing = missing_ranks(&Trace::open(out)?, &self.jobs);
        let gaps = [("lost_hosts", self.lost), ("missing_ranks", missing), ("unknown_ending", unwatched)];
        let gaps = gaps.into_iter().filter(|(_, subjects)| !subjects.is_empty());
        self.manifest.gaps = gaps.map(|(code, subjects)| Gap { subjects, ..Gap::new(code) }).collect();
        self.manifest.write(out)?;
        if self.anonymise {
            anonymise(out)?;
        }
        Ok(is_whole)
    }
}

/// Even a job of unknown size has a rank 0.
fn missing_ranks(trace: &Trace, jobs: &JobSizes) -> Vec<String> {
    let present: HashSet<_> = trace.tasks.iter().map(|task| &task.name).collect();
    let ranks = jobs
        .iter()
        .flat_map(|(&job, &ranks)| (0..ranks.max(1)).map(move |rank| TaskName::of_rank(job, rank)));
    ranks.filter(|rank| !present.contains(rank)).map(|rank| rank.to_string()).collect()
}
