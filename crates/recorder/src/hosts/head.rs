//! Serves `longpole trace`, which runs the command meanwhile. They take turns, in lines of JSON.
//!
//! | `longpole trace` sends | The answer is |
//! |---|---|
//! | a [`Start`] | the variables to run the command with |
//! | an [`Ending`], once the command has ended | `null` |
//! | a [`Saving`] | `null`, when the trace is packed |
//! | `null`, once that trace is in its place | `null`, when the spools are removed; they stay if a host was lost |
//!
//! An answer is `{"Ok": ...}`, or a last `{"Err": "cause"}`. If the exchange ends early, the spools stay.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::thread;

use longpole_trace::without_number;
use nix::sys::resource::{Resource::RLIMIT_NOFILE, getrlimit, setrlimit};
use serde::Deserialize;

use super::assembly::Assembly;
use super::gathering::Gathering;
use super::journal::{Beginning, Ending, Entry, Journal};
use super::protocol::{self, answer, receive};
use super::registry::Registry;
use super::watchdog::{self, CoordinatorPort, THROTTLE_VARIABLE, Throttle};
use super::{HEAD_VARIABLE, ignore_stop_signals, kernel_id};
use crate::Error;
use crate::pack::Sharing;
use crate::spool::{Spool, host_name};

#[derive(Deserialize)]
struct Start {
    /// Each host adds its name.
    spool: OsString,
    beginning: Beginning,
    throttle: Option<Throttle>,
    /// What to tell the user if `longpole trace` is killed. Without it, no spool outlasts the run.
    how_to_finish: Option<String>,
}

#[derive(Deserialize)]
struct Saving {
    out: OsString,
}

pub fn run() -> Result<(), Error> {
    ignore_stop_signals();
    protocol::serve(|| {
        // Each host takes a socket and a file.
        let (_, most) = getrlimit(RLIMIT_NOFILE)?;
        let _ = setrlimit(RLIMIT_NOFILE, most, most);
        let start: Start = receive()?;
        let spool = Spool::of_this_host(&start.spool);
        let unwritable = |error| {
            format!("cannot write in the spool: {}. Name another folder with --spool", without_number(&error))
        };
        let _lock = spool.create_locked().map_err(unwritable)?;
        let began =
            Entry::Began { host: host_name(), kernel: kernel_id(), beginning: start.beginning.clone() };
        let journal = match start.how_to_finish {
            Some(_) => Journal::create(&spool, &began).map_err(unwritable)?,
            None => Journal::none(),
        };
        let outcome = record(&start, &spool, journal);
        if spool.logs().is_ok_and(|logs| logs.is_empty()) {
            spool.remove();
        }
        if let (Err(error), Some(advice)) = (&outcome, &start.how_to_finish)
            && error.is::<protocol::Gone>()
            && spool.path().exists()
        {
            let _ = writeln!(io::stderr(), "error: longpole ended before the trace was saved. {advice}");
        }
        outcome
    })
}

fn record(start: &Start, spool: &Spool, journal: Journal) -> Result<(), Error> {
    let lead = |throttle| watchdog::lead(throttle, &start.beginning.scope, spool.path());
    let port = start.throttle.as_ref().map(lead).transpose()?;
    let coordinator = port.as_ref().map_or("off".into(), CoordinatorPort::address);
    let registry = Registry::open(spool.path(), port, Arc::new(journal))?;
    answer(serde_json::json!({ HEAD_VARIABLE: registry.address, THROTTLE_VARIABLE: coordinator }))?;

    let ending: Ending = receive()?;
    registry.journal.note(&Entry::Ended(ending));
    answer(())?;

    let Saving { out } = receive()?;
    let connections = registry.take_connections();
    let sharing = Sharing::among(&kernel_id(), connections.iter().map(|connection| &connection.hello.kernel));
    let mut assembly = Assembly::new(Path::new(&out), start.beginning.clone(), sharing);
    let (scope, out) = (assembly.scope.clone(), Path::new(&out));
    let gathering = Gathering { scope: &scope, out, spool: &start.spool, registry: &registry };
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
    answer(())?;

    receive::<()>()?;
    if is_whole {
        gathered.remove_spools(registry.take_connections());
        spool.remove();
    }
    answer(())
}
