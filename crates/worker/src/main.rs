//! Does one job, given as a line of JSON on stdin, and answers in lines of JSON on stdout.
//!
//! Two rules hold throughout. The main thread never touches the file system under test, so it can
//! always report that the file system hangs. And every way of ending, short of SIGKILL, passes
//! through the same clean-up.

mod clock;
mod executor;
mod host;
mod interrupt;
mod payload;
mod probe;
mod protocol;
mod scratch;
mod survey;
mod team;
mod watchdog;

use std::process::ExitCode;

use protocol::{Event, Job};

fn main() -> ExitCode {
    // The other ranks would wait for ever for one that has panicked.
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("{panic}");
        std::process::exit(101);
    }));
    match work() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("longpole-worker: {error}");
            ExitCode::FAILURE
        }
    }
}

fn work() -> Result<(), Box<dyn std::error::Error>> {
    let job = protocol::receive()?;
    interrupt::listen()?;
    match job {
        Job::Survey(plan) => Event::Finished(survey::run(plan)).send(),
        Job::Probe(plan) => Event::Finished(probe::run(plan)).send(),
    }
    Ok(())
}
