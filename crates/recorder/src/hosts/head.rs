//! The head runs beside the traced command, and packs the records of all hosts once that has ended.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::UNIX_EPOCH;

use longpole_trace::{Nanos, RunInfo, without_number};
use nix::sys::resource::{Resource::RLIMIT_NOFILE, getrlimit, setrlimit};
use serde::Deserialize;

use super::assembly::Assembly;
use super::gathering::Gathering;
use super::journal::{Beginning, Ending, Entry, Journal};
use super::registry::Registry;
use super::watchdog::{self, CoordinatorPort, THROTTLE_VARIABLE, Throttle};
use super::{HEAD_VARIABLE, kernel_id};
use crate::pack::{Counts, Root, Scope, Sharing};
use crate::spool::{Spool, host_name};
use crate::{Error, faults};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StartTrace {
    /// Each host adds its name.
    spool: OsString,
    command: Vec<String>,
    only: Vec<OsString>,
    home: OsString,
    anonymise: bool,
    throttle: Option<Throttle>,
    /// What to tell the user if `longpole trace` is killed. Without it, no spool outlasts the run.
    pub how_to_finish: Option<String>,
}

/// Times are on the head's clock.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EndTrace {
    pid: i64,
    start: Nanos,
    end: Nanos,
    exit_code: i32,
    counted: Option<Counts>,
}

/// If it is dropped before the spools are removed, they stay, unless nothing was recorded.
pub struct Head {
    /// To run the command with.
    pub variables: BTreeMap<&'static str, String>,
    prefix: OsString,
    beginning: Beginning,
    registry: Registry,
    spool: Spool,
    _lock: File,
}

impl Head {
    pub fn start(job: StartTrace) -> Result<Self, Error> {
        // Each host takes a socket and a file.
        let (_, most) = getrlimit(RLIMIT_NOFILE)?;
        let _ = setrlimit(RLIMIT_NOFILE, most, most);
        let started = UNIX_EPOCH.elapsed().ok().map(|time| time.as_secs_f64());
        let run = RunInfo { command: job.command, started, ..RunInfo::default() };
        let beginning = Beginning { run, scope: Scope::new(job.only, job.home), anonymise: job.anonymise };

        let spool = Spool::of_this_host(&job.spool);
        let unwritable = |error| {
            format!("cannot write in the spool: {}. Name another folder with --spool", without_number(&error))
        };
        let _lock = spool.create_locked().map_err(unwritable)?;
        faults::start(spool.path(), beginning.scope.clone());
        let lead = |throttle| watchdog::lead(throttle, &beginning.scope, spool.path());
        let port = job.throttle.as_ref().map(lead).transpose()?;
        let coordinator = port.as_ref().map_or("off".into(), CoordinatorPort::address);
        let began = Entry::Began { host: host_name(), kernel: kernel_id(), beginning: beginning.clone() };
        let journal = match job.how_to_finish {
            Some(_) => Journal::create(&spool, &began).map_err(unwritable)?,
            None => Journal::none(),
        };
        let registry = Registry::open(spool.path(), port, Arc::new(journal), beginning.scope.clone())
            .inspect_err(|_| spool.remove())?;
        let variables = [(HEAD_VARIABLE, registry.address.clone()), (THROTTLE_VARIABLE, coordinator)].into();
        Ok(Self { variables, prefix: job.spool, beginning, registry, spool, _lock })
    }

    pub fn has_records(&self) -> bool {
        self.spool.path().exists() && !self.spool.logs().is_ok_and(|logs| logs.is_empty())
    }

    pub fn end(&self, EndTrace { pid, start, end, exit_code, counted }: EndTrace) -> Ending {
        let ending = Ending { exit_code, root: Root { pid, start, end: Some(end), counted } };
        self.registry.journal.note(&Entry::Ended(ending));
        ending
    }

    /// Call the result once the trace is in its place. It removes the spools, unless a host was lost.
    pub fn save(&self, ending: Ending, out: &Path) -> Result<impl FnOnce() + use<'_>, Error> {
        let Self { prefix, beginning, registry, spool, .. } = self;
        let connections = registry.take_connections();
        let sharing = Sharing::among(&kernel_id(), connections.iter().map(|other| &other.hello.kernel));
        let mut assembly = Assembly::new(out, beginning.clone(), sharing);
        let scope = assembly.scope.clone();
        let gathering = Gathering { scope: &scope, out, spool: prefix, registry };
        let (packed, gathered) = thread::scope(|threads| {
            let gathered = threads.spawn(|| gathering.gather(connections));
            let packed = assembly.pack_head(spool, ending.root, Some(ending.exit_code));
            (packed, gathered.join().expect("a panic ends the worker"))
        });
        let gathered = packed.and(gathered)?;
        for fetch in &gathered.fetches {
            let file = fetch.file.as_ref().map(|file| (file.path.as_path(), &file.jobs));
            assembly.add_host(&fetch.host, fetch.offset, file)?;
        }
        let is_whole = assembly.finish()?;
        Ok(move || {
            if is_whole {
                gathered.remove_spools(registry.take_connections());
                spool.remove();
            }
        })
    }
}

impl Drop for Head {
    fn drop(&mut self) {
        if !self.has_records() {
            self.spool.remove();
        }
    }
}
