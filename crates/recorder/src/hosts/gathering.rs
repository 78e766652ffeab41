//! Fetches the other hosts' files, all at once.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use longpole_trace::Manifest;

use super::clock::Offset;
use super::link::{Link, Order};
use super::reception::{Guest, Reception};
use super::slurm::{self, SlurmNode};
use crate::Error;
use crate::pack::Scope;
use crate::spool::Jobs;

const LOOK_AGAIN: Duration = Duration::from_millis(20);

pub struct Visit {
    pub host: String,
    pub offset: Offset,
    pub slurm: Option<SlurmNode>,
    /// Where its file now is.
    pub delivery: Option<(PathBuf, Jobs)>,
}

pub struct Gathering<'a> {
    pub scope: &'a Scope,
    pub out: &'a Path,
    pub spool: &'a OsStr,
    pub reception: &'a Reception,
}

impl Gathering<'_> {
    pub fn gather(&self, guests: Vec<Guest>) -> Vec<Visit> {
        let mut visits = self.visit_all(guests);
        let failed = visits.iter().filter(|visit| visit.delivery.is_none());
        let nodes: Vec<_> = failed.flat_map(|visit| visit.slurm.clone()).collect();
        if let Some(mut srun) = slurm::start_collectors(&nodes, self.spool, &self.reception.address) {
            while matches!(srun.try_wait(), Ok(None)) {
                thread::sleep(LOOK_AGAIN);
                for again in self.visit_all(self.reception.take_guests()) {
                    if let Some(first) = visits.iter_mut().find(|first| first.host == again.host) {
                        *first = Visit { offset: first.offset.spanning(again.offset), ..again };
                    }
                }
            }
        }
        visits
    }

    fn visit_all(&self, guests: Vec<Guest>) -> Vec<Visit> {
        thread::scope(|threads| {
            let visits: Vec<_> =
                guests.into_iter().map(|guest| threads.spawn(|| self.visit(guest))).collect();
            visits.into_iter().map(|visit| visit.join().expect("a panic ends the worker")).collect()
        })
    }

    fn visit(&self, Guest { hello, mut offset, link }: Guest) -> Visit {
        let path = self.out.join(format!("{}.arriving", hello.host.replace('/', "_")));
        let jobs = self.fetch(link, &mut offset, &path).inspect_err(|_| _ = fs::remove_file(&path));
        Visit { host: hello.host, offset, slurm: hello.slurm, delivery: jobs.ok().map(|jobs| (path, jobs)) }
    }

    fn fetch(&self, mut link: Link, offset: &mut Offset, path: &Path) -> Result<Jobs, Error> {
        *offset = offset.spanning(Offset::measure(&mut link)?);
        link.send(&Order::Pack(self.scope.clone()))?;
        link.wait_for_ever()?;
        let jobs = link.receive()?;
        io::copy(&mut link.into_reader(), &mut File::create(path)?)?;
        Manifest::check_host_file(path)?;
        Ok(jobs)
    }
}
