//! The worker's life: one job after another, so that a launcher has to start it only once.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use longpole_mpi::{Family, Launch, Library, LoadError, Search, World};
use serde::{Deserialize, Serialize};

use crate::job::Job;
use crate::protocol::{self, Error, Event, reply};
use crate::scratch::Directories;
use crate::team::{LEADER, Link, Tag, Wait};
use crate::trials::Trials;
use crate::watchdog::{GRACE, TICK};
use crate::{host, interrupt, probe, replay, scratch, survey};

/// How long ranks take to end once the process that started their launcher has died.
const RANKS_EXIT_TIME: Duration = Duration::from_secs(2);

#[derive(Serialize)]
struct MpiLibrary {
    path: String,
    version: String,
    open_mpi: bool,
}

impl MpiLibrary {
    fn of(library: &Library) -> Self {
        let (path, version) = (library.path.display().to_string(), library.version.clone());
        Self { path, version, open_mpi: library.family == Family::OpenMpi }
    }
}

#[derive(Serialize, Deserialize)]
struct RankInfo {
    host: String,
    available_memory: Option<u64>,
}

#[derive(Serialize)]
struct Hello {
    library: MpiLibrary,
    ranks: Vec<RankInfo>,
    scratch: &'static str,
}

pub fn alone() -> Result<(), Error> {
    serve(&protocol::jobs()?, None)
}

pub fn name_library(search: &Search) -> Result<(), Error> {
    Event::Finished(MpiLibrary::of(&Library::find(search, &Launch::default())?)).send();
    Ok(())
}

pub fn as_rank(search: &Search) -> Result<(), Error> {
    let launch = Launch::of_this_process();
    let world = join(search, &launch).inspect_err(|error| {
        if launch.rank.is_none_or(|rank| rank == LEADER) {
            match error.downcast_ref() {
                Some(LoadError::NotFound(_)) => Event::NoLibrary(error.to_string()).send(),
                _ => Event::CannotStart(error.to_string()).send(),
            }
        } else {
            // The launcher would kill rank 0 before it has said why.
            thread::sleep(Duration::from_secs(1));
        }
    })?;
    let link = Link::open(world)?;
    let me = RankInfo { host: host::name(), available_memory: host::available_memory() };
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

fn lead(link: &'static Link, me: RankInfo) -> Result<(), Error> {
    let mut ranks = vec![me];
    ranks.extend((1..link.world.size).map(|rank| link.receive::<RankInfo>(Tag::Hello, rank, Wait::Sleeping)));
    let jobs = protocol::jobs()?;
    Event::Hello(Hello { library: MpiLibrary::of(&link.world.library), ranks, scratch: &scratch::NAME })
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
    let (mut of_ranks, mut cleanup_timeout, mut trials) = (Directories::default(), 0, Trials::default());
    loop {
        let text = match jobs.recv_timeout(TICK) {
            Err(RecvTimeoutError::Timeout) if !interrupt::is_orphan() => continue,
            Err(_) => break,
            Ok(text) => text,
        };
        let (job, timeout) = Job::parse(&text)?;
        if let (Job::RunProbe(_) | Job::RunReplay(_), Some(link)) = (&job, link) {
            link.pass_down(&Some(&text));
        }
        match job {
            Job::TakeSurvey(job) => reply(job.run(timeout)),
            Job::InspectOutput { path } => reply(survey::inspect_output(&path, timeout)),
            Job::MakeTrial(job) => reply(trials.make(job, timeout)),
            Job::RemoveTrials {} => reply(Ok(trials.remove(timeout))),
            Job::FindData(job) => reply(job.run(timeout)),
            Job::KeepData(job) => reply(job.run(timeout)),
            Job::SaveRows(job) => reply(Ok(job.run(timeout).err())),
            Job::CleanupOnExit(directories) => {
                (of_ranks, cleanup_timeout) = (directories, timeout);
                reply(Ok(()));
            }
            Job::CleanupNow {} => reply(Ok(std::mem::take(&mut of_ranks).remove(timeout))),
            Job::RunProbe(plan) => reply(Ok(probe::lead(*plan, link))),
            Job::RunReplay(settings) => match replay::lead(settings, link) {
                Ok(report) => reply(Ok(report)),
                Err(unreadable) => Event::Refused(unreadable).send(),
            },
            _ => return Err("only the mode trace does that job".into()),
        }
    }
    if !of_ranks.parents.is_empty() {
        thread::sleep(RANKS_EXIT_TIME);
        of_ranks.remove(cleanup_timeout);
    }
    trials.remove(GRACE);
    Ok(())
}

fn follow(link: &'static Link, me: &RankInfo) -> Result<(), Error> {
    // srun copies stdin to every rank, and stops if one does not read it.
    thread::Builder::new().spawn(|| std::io::copy(&mut std::io::stdin(), &mut std::io::sink()))?;
    link.send(Tag::Hello, LEADER, me);
    while let Some(text) = link.take_from_above::<Option<String>>() {
        match Job::parse(&text)?.0 {
            Job::RunProbe(plan) => probe::follow(*plan, link),
            Job::RunReplay(settings) => replay::follow(settings, link),
            _ => return Err("only rank 0 does that job".into()),
        }
    }
    Ok(())
}
