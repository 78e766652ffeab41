//! Fetches the other hosts' files, all at once.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Child;
use std::thread;
use std::time::Duration;

use longpole_trace::Manifest;

use super::arrival;
use super::clock::Offset;
use super::journal::{Entry, Peer};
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
    pub delivery: Option<Delivery>,
}

pub struct Delivery {
    /// Where the host's file now is.
    pub path: PathBuf,
    pub jobs: Jobs,
    link: Link,
}

/// The collectors wait, and keep their spools, until this is dropped or has those removed.
pub struct Gathered {
    pub visits: Vec<Visit>,
    srun: Option<Child>,
}

impl Gathered {
    pub fn remove_spools(self, latecomers: Vec<Guest>) {
        let visited = self.visits.into_iter().flat_map(|visit| visit.delivery).map(|delivery| delivery.link);
        let mut links: Vec<_> = visited.chain(latecomers.into_iter().map(|guest| guest.link)).collect();
        links.iter_mut().for_each(|link| _ = link.send(&Order::RemoveSpool));
        links.iter_mut().for_each(|link| _ = link.receive::<()>());
        let _ = self.srun.map(|mut srun| srun.wait());
    }
}

pub struct Gathering<'a> {
    pub scope: &'a Scope,
    pub out: &'a Path,
    pub spool: &'a OsStr,
    pub reception: &'a Reception,
}

impl Gathering<'_> {
    /// A host that fails is lost. It is an error only if its file cannot be stored here.
    pub fn gather(&self, guests: Vec<Guest>) -> Result<Gathered, Error> {
        let mut visits = self.visit_all(guests)?;
        let failed = visits.iter().filter(|visit| visit.delivery.is_none());
        let nodes: Vec<_> = failed.flat_map(|visit| visit.slurm.clone()).collect();
        let mut srun = slurm::start_collectors(&nodes, self.spool, &self.reception.address);
        let mut awaited = nodes.len();
        while awaited > 0 && srun.as_mut().is_some_and(|srun| matches!(srun.try_wait(), Ok(None))) {
            thread::sleep(LOOK_AGAIN);
            for again in self.visit_all(self.reception.take_guests())? {
                if let Some(first) = visits.iter_mut().find(|first| first.host == again.host) {
                    *first = Visit { offset: first.offset.spanning(again.offset), ..again };
                    awaited = awaited.saturating_sub(1);
                }
            }
        }
        Ok(Gathered { visits, srun })
    }

    fn visit_all(&self, guests: Vec<Guest>) -> io::Result<Vec<Visit>> {
        thread::scope(|threads| {
            let visits: Vec<_> =
                guests.into_iter().map(|guest| threads.spawn(|| self.visit(guest))).collect();
            visits.into_iter().map(|visit| visit.join().expect("a panic ends the worker")).collect()
        })
    }

    fn visit(&self, Guest { hello, mut offset, mut link }: Guest) -> io::Result<Visit> {
        let path = arrival(self.out, &hello.host);
        let jobs = self.order_packing(&mut link, &mut offset);
        self.reception.journal.note(&Entry::Met(hello.host.clone(), Peer { kernel: hello.kernel, offset }));
        let delivery = match jobs {
            Ok(jobs) if store(&mut link, &path)? => Some(Delivery { path, jobs, link }),
            _ => None,
        };
        Ok(Visit { host: hello.host, offset, slurm: hello.slurm, delivery })
    }

    fn order_packing(&self, link: &mut Link, offset: &mut Offset) -> Result<Jobs, Error> {
        *offset = offset.spanning(Offset::measure(link)?);
        link.send(&Order::Pack(self.scope.clone()))?;
        link.wait_for_ever()?;
        link.receive()
    }
}

/// False if the file did not arrive whole.
fn store(link: &mut Link, path: &Path) -> io::Result<bool> {
    let mut file = File::create(path)?;
    while let Ok(chunk) = link.receive_chunk()
        && !chunk.is_empty()
    {
        file.write_all(&chunk)?;
    }
    match Manifest::check_host_file(path) {
        Ok(()) => Ok(true),
        Err(_) => fs::remove_file(path).map(|()| false),
    }
}
