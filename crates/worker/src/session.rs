//! The worker's life: one job after another, so that a launcher has to start it only once.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use longpole_mpi::{Family, Launch, Library, Search, World};
use serde::{Deserialize, Serialize};

use crate::job::Job;
use crate::protocol::{self, Error, Event};
use crate::team::{LEADER, Link, Tag, Wait};
use crate::trials::Trials;
use crate::watchdog::{GRACE, TICK};
use crate::{host, interrupt, probe, replay, scratch, survey};

/// How long ranks take to end once the process that started their launcher has died.
const RANKS_EXIT_TIME: Duration = Duration::from_secs(2);

#[derive(Serialize)]
struct About {
    path: String,
    version: String,
    open_mpi: bool,
}

impl About {
    fn library(library: &Library) -> Self {
        let (path, version) = (library.path.display().to_string(), library.version.clone());
        Self { path, version, open_mpi: library.family == Family::OpenMpi }
    }
}

#[derive(Serialize, Deserialize)]
struct Member {
    host: String,
    available_memory: Option<u64>,
}

#[derive(Serialize)]
struct Hello {
    library: About,
    ranks: Vec<Member>,
    scratch: &'static str,
}

pub fn alone() -> Result<(), Error> {
    serve(&protocol::jobs()?, None)
}

pub fn name_library(search: &Search) -> Result<(), Error> {
    Event::Finished(About::library(&Library::find(search, &Launch::default())?)).send();
    Ok(())
}

pub fn as_rank(search: &Search) -> Result<(), Error> {
    let launch = Launch::of_this_process();
    let world = join(search, &launch).inspect_err(|error| {
        if launch.rank.is_none_or(|rank| rank == LEADER) {
            Event::Refused(error.to_string()).send();
        } else {
            // The launcher would kill rank 0 before it has said why.
            thread::sleep(Duration::from_secs(1));
        }
    })?;
    let link = Link::open(world)?;
    let me = Member { host: host::name(), available_memory: host::available_memory() };
    if link.is_leader() { lead(link, me) } else { follow(link, &me) }?;
    link.close()
}

fn join(search: &Search, launch: &Launch) -> Result<World, Error> {
    let library = Library::find(search, launch)?;
    let name = format!("{} ({})", library.path.display(), library.version);
    if launch.rank.is_none_or(|rank| rank == LEADER) {
        Event::Starting(&name).send();
    }
    let world = World::join(library).ok_or_else(|| format!("{name} does not allow threads"))?;
    match launch.size {
        Some(size) if size != world.size => {
            Err(format!("it started {size} ranks, but {name} made worlds of {} of them", world.size).into())
        }
        _ => Ok(world),
    }
}

fn lead(link: &'static Link, me: Member) -> Result<(), Error> {
    let mut ranks = vec![me];
    ranks.extend((1..link.world.size).map(|rank| link.receive::<Member>(Tag::Hello, rank, Wait::Sleeping)));
    let jobs = protocol::jobs()?;
    Event::Hello(Hello { library: About::library(&link.world.library), ranks, scratch: &scratch::NAME })
        .send();
    thread::Builder::new().spawn(|| {
        loop {
            Event::Alive(()).send();
            thread::sleep(Duration::from_secs(1));
        }
    })?;
    serve(&jobs, Some(link))?;
    // Ending takes every rank, and MPI may wait for ever for one that has gone.
    if link.is_broken() {
        std::process::exit(1);
    }
    thread::Builder::new().spawn(|| {
        thread::sleep(Duration::from_nanos(2 * GRACE));
        std::process::exit(1);
    })?;
    link.pass_down(&None::<String>);
    Ok(())
}

fn serve(jobs: &Receiver<String>, link: Option<&'static Link>) -> Result<(), Error> {
    let (mut will, mut trials) = (None, Trials::default());
    loop {
        let text = match jobs.recv_timeout(TICK) {
            Err(RecvTimeoutError::Timeout) if !interrupt::is_orphan() => continue,
            Err(_) => break,
            Ok(text) => text,
        };
        match Job::parse(text.as_bytes())? {
            Job::Survey(plan) => Event::Finished(survey::run(plan)).send(),
            Job::Trial(trial) => Event::Finished(trials.make(trial)).send(),
            Job::RemoveTrials { timeout } => Event::Finished(trials.remove(timeout)).send(),
            Job::FindData(find) => Event::Finished(find.run()).send(),
            Job::KeepData(keep) => Event::Finished(keep.run()).send(),
            Job::Save(save) => Event::Finished(save.run()).send(),
            Job::Sweep(sweep) => Event::Finished(sweep.run()).send(),
            Job::Will(sweep) => {
                will = sweep;
                Event::Finished(()).send();
            }
            Job::Probe(plan) => {
                link.inspect(|link| link.pass_down(&Some(&text)));
                Event::Finished(probe::lead(*plan, link)).send();
            }
            Job::Replay(plan) => {
                link.inspect(|link| link.pass_down(&Some(&text)));
                Event::Finished(replay::lead(plan, link)).send();
            }
        }
    }
    if let Some(sweep) = will {
        thread::sleep(RANKS_EXIT_TIME);
        sweep.run();
    }
    trials.remove(GRACE);
    Ok(())
}

fn follow(link: &'static Link, me: &Member) -> Result<(), Error> {
    // srun copies stdin to every rank, and stops if one does not read it.
    thread::Builder::new().spawn(|| std::io::copy(&mut std::io::stdin(), &mut std::io::sink()))?;
    link.send(Tag::Hello, LEADER, me);
    while let Some(text) = link.take_from_above::<Option<String>>() {
        match Job::parse(text.as_bytes())? {
            Job::Probe(plan) => probe::follow(*plan, link),
            Job::Replay(plan) => replay::follow(plan, link),
            _ => return Err("only rank 0 does that job".into()),
        }
    }
    Ok(())
}
