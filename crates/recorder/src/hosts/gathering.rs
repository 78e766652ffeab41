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
use super::registry::{Connection, Registry};
use super::slurm::{self, SlurmNode};
use crate::Error;
use crate::pack::Scope;
use crate::spool::JobSizes;

const LOOK_AGAIN: Duration = Duration::from_millis(20);

pub struct Fetched {
    pub host: String,
    pub offset: Offset,
    pub slurm: Option<SlurmNode>,
    pub file: Option<HostFile>,
}

pub struct HostFile {
    /// Where the host's file now is.
    pub path: PathBuf,
    pub jobs: JobSizes,
    link: Link,
}

/// The collectors wait, and keep their spools, until this is dropped or has those removed.
pub struct Gathered {
    pub fetches: Vec<Fetched>,
    srun: Option<Child>,
}

impl Gathered {
    pub fn remove_spools(self, late: Vec<Connection>) {
        let fetched = self.fetches.into_iter().flat_map(|fetch| fetch.file).map(|file| file.link);
        let mut links: Vec<_> = fetched.chain(late.into_iter().map(|connection| connection.link)).collect();
        links.iter_mut().for_each(|link| _ = link.send(&Order::RemoveSpool));
        links.iter_mut().for_each(|link| _ = link.receive::<()>());
        let _ = self.srun.map(|mut srun| srun.wait());
    }
}

pub struct Gathering<'a> {
    pub scope: &'a Scope,
    pub out: &'a Path,
    pub spool: &'a OsStr,
    pub registry: &'a Registry,
}

impl Gathering<'_> {
    /// A host that fails is lost. It is an error only if its file cannot be stored here.
    pub fn gather(&self, connections: Vec<Connection>) -> Result<Gathered, Error> {
        let mut fetches = self.fetch_all(connections)?;
        let failed = fetches.iter().filter(|fetch| fetch.file.is_none());
        let nodes: Vec<_> = failed.flat_map(|fetch| fetch.slurm.clone()).collect();
        let mut srun = slurm::start_collectors(&nodes, self.spool, &self.registry.address);
        let mut awaited = nodes.len();
        while awaited > 0 && srun.as_mut().is_some_and(|srun| matches!(srun.try_wait(), Ok(None))) {
            thread::sleep(LOOK_AGAIN);
            for again in self.fetch_all(self.registry.take_connections())? {
                if let Some(first) = fetches.iter_mut().find(|first| first.host == again.host) {
                    *first = Fetched { offset: first.offset.spanning(again.offset), ..again };
                    awaited = awaited.saturating_sub(1);
                }
            }
        }
        Ok(Gathered { fetches, srun })
    }

    fn fetch_all(&self, connections: Vec<Connection>) -> io::Result<Vec<Fetched>> {
        thread::scope(|threads| {
            let fetches: Vec<_> =
                connections.into_iter().map(|connection| threads.spawn(|| self.fetch(connection))).collect();
            fetches.into_iter().map(|fetch| fetch.join().expect("a panic ends the worker")).collect()
        })
    }

    fn fetch(&self, Connection { hello, mut offset, mut link }: Connection) -> io::Result<Fetched> {
        let path = arrival(self.out, &hello.host);
        let jobs = self.order_packing(&mut link, &mut offset);
        self.registry.journal.note(&Entry::Met(hello.host.clone(), Peer { kernel: hello.kernel, offset }));
        let file = match jobs {
            Ok(jobs) if store(&mut link, &path)? => Some(HostFile { path, jobs, link }),
            _ => None,
        };
        Ok(Fetched { host: hello.host, offset, slurm: hello.slurm, file })
    }

    fn order_packing(&self, link: &mut Link, offset: &mut Offset) -> Result<JobSizes, Error> {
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
