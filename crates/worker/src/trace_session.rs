//! Serves `longpole trace`, which runs the command meanwhile. Its jobs come in a fixed order:
//! `StartTrace`, `EndTrace` and `SaveTrace`, or else `RecoverTrace`, and then `RemoveSpools`.
//!
//! No signal stops it, since the records must be saved when a scheduler ends the job.

use std::io::{self, Write};
use std::sync::mpsc::Receiver;

use longpole_recorder::head::{Head, StartTrace};
use longpole_recorder::{ignore_stop_signals, recovery};

use crate::job::Job;
use crate::protocol::{self, Error, Event};

/// None if the jobs ended early, which leaves the spools.
type Completed = Result<Option<()>, Error>;

pub fn serve() -> Result<(), Error> {
    ignore_stop_signals();
    protocol::reserve_stdout()?;
    let jobs = protocol::jobs()?;
    let outcome = match next(&jobs)? {
        Some(Job::StartTrace(job)) => record(*job, &jobs),
        Some(Job::RecoverTrace(job)) => recovery::save(job).and_then(|remove| finish(remove, &jobs)),
        _ => Ok(None),
    };
    if let Err(error) = outcome {
        Event::Refused(error.to_string()).send();
    }
    Ok(())
}

fn next(jobs: &Receiver<String>) -> Result<Option<Job>, Error> {
    jobs.recv().ok().map(|text| Ok(Job::parse(&text)?.0)).transpose()
}

fn record(job: StartTrace, jobs: &Receiver<String>) -> Completed {
    let advice = job.how_to_finish.clone();
    let head = Head::start(job)?;
    Event::Finished(&head.variables).send();
    let completed = save(&head, jobs)?;
    if let Some(advice) = advice.filter(|_| completed.is_none() && head.has_records()) {
        let _ = writeln!(io::stderr(), "error: longpole ended before the trace was saved. {advice}");
    }
    Ok(completed)
}

fn save(head: &Head, jobs: &Receiver<String>) -> Completed {
    let Some(Job::EndTrace(job)) = next(jobs)? else { return Ok(None) };
    let ending = head.end(job);
    Event::Finished(()).send();
    let Some(Job::SaveTrace { out }) = next(jobs)? else { return Ok(None) };
    finish(head.save(ending, &out)?, jobs)
}

fn finish(remove_spools: impl FnOnce(), jobs: &Receiver<String>) -> Completed {
    Event::Finished(()).send();
    let Some(Job::RemoveSpools {}) = next(jobs)? else { return Ok(None) };
    remove_spools();
    Event::Finished(()).send();
    Ok(Some(()))
}
