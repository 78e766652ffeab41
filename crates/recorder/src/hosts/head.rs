//! Serves `longpole trace`, which runs the command meanwhile. They take turns, in lines of JSON.
//!
//! | `longpole trace` sends | The answer is |
//! |---|---|
//! | a [`Plan`] | the variables to run the command with |
//! | an [`Ending`], once the command has ended | `null` |
//! | a [`Saving`] | `null`, when the trace is packed |
//! | `null`, once that trace is in its place | `null`, when the spools are removed; they stay if a host was lost |
//!
//! An answer is `{"Ok": ...}`, or a last `{"Err": "cause"}`. If the talk ends early, the spools stay.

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
use super::reception::Reception;
use super::talk::{self, answer, receive};
use super::watchdog::{self, Entrance, THROTTLE_VARIABLE, Throttle};
use super::{HEAD_VARIABLE, ignore_stop_signals, kernel_id};
use crate::Error;
use crate::pack::Sharing;
use crate::spool::{Spool, host_name};

#[derive(Deserialize)]
struct Plan {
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
    talk::serve(|| {
        // Each host takes a socket and a file.
        let (_, most) = getrlimit(RLIMIT_NOFILE)?;
        let _ = setrlimit(RLIMIT_NOFILE, most, most);
        let plan: Plan = receive()?;
        let spool = Spool::of_this_host(&plan.spool);
        let cramped = |error| {
            format!("cannot write in the spool: {}. Name another folder with --spool", without_number(&error))
        };
        let _lock = spool.create_locked().map_err(cramped)?;
        let began =
            Entry::Began { host: host_name(), kernel: kernel_id(), beginning: plan.beginning.clone() };
        let journal = match plan.how_to_finish {
            Some(_) => Journal::create(&spool, &began).map_err(cramped)?,
            None => Journal::none(),
        };
        let outcome = record(&plan, &spool, journal);
        if spool.logs().is_ok_and(|logs| logs.is_empty()) {
            spool.remove();
        }
        if let (Err(error), Some(advice)) = (&outcome, &plan.how_to_finish)
            && error.is::<talk::Gone>()
            && spool.path().exists()
        {
            let _ = writeln!(io::stderr(), "error: longpole ended before the trace was saved. {advice}");
        }
        outcome
    })
}

fn record(plan: &Plan, spool: &Spool, journal: Journal) -> Result<(), Error> {
    let lead = |throttle| watchdog::lead(throttle, &plan.beginning.scope, spool.path());
    let entrance = plan.throttle.as_ref().map(lead).transpose()?;
    let hub = entrance.as_ref().map_or("off".into(), Entrance::address);
    let reception = Reception::open(spool.path(), entrance, Arc::new(journal))?;
    answer(serde_json::json!({ HEAD_VARIABLE: reception.address, THROTTLE_VARIABLE: hub }))?;

    let ending: Ending = receive()?;
    reception.journal.note(&Entry::Ended(ending));
    answer(())?;

    let Saving { out } = receive()?;
    let guests = reception.take_guests();
    let sharing = Sharing::among(&kernel_id(), guests.iter().map(|guest| &guest.hello.kernel));
    let mut assembly = Assembly::new(Path::new(&out), plan.beginning.clone(), sharing);
    let (scope, out) = (assembly.scope.clone(), Path::new(&out));
    let gathering = Gathering { scope: &scope, out, spool: &plan.spool, reception: &reception };
    let (packed, gathered) = thread::scope(|threads| {
        let gathered = threads.spawn(|| gathering.gather(guests));
        let packed = assembly.pack_head(spool, ending.root, Some(ending.exit_code));
        (packed, gathered.join().expect("a panic ends the worker"))
    });
    let gathered = packed.and(gathered)?;
    for visit in &gathered.visits {
        let delivery = visit.delivery.as_ref().map(|delivery| (delivery.path.as_path(), &delivery.jobs));
        assembly.add_host(&visit.host, visit.offset, delivery)?;
    }
    let is_whole = assembly.finish()?;
    answer(())?;

    receive::<()>()?;
    if is_whole {
        gathered.remove_spools(reception.take_guests());
        spool.remove();
    }
    answer(())
}
