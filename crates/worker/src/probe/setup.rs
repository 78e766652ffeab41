//! A rank's untimed work, which is never under way during a round.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::thread;
use std::time::Duration;

use longpole_mpi::{Access, Communicator, Hints, World};

use super::assignment::Lane;
use super::files::Files;
use super::orders::{Cursor, Preparation};
use super::rank::Rank;
use super::state::STACK_BYTES;
use crate::clock::{self, Nanos};
use crate::executor::{Bypass, Handle, MpiFile, Op, OpenFile, Timing};
use crate::failure::Failure;
use crate::interrupt;
use crate::team::LEADER;

/// How often a host looks for a new directory, a tenth of a second apart. Its cache may lag.
const LOOKUPS: usize = 10;

/// Ranks leave the earliest barriers far apart, while MPI is still making its connections.
const FIRST_BARRIERS: usize = 4;

impl Rank {
    pub fn begin(&mut self) {
        let run = self.run;
        let Some(link) = run.link else { return };
        if run.assignment.is_first_on_host(self.number) {
            for (target, scratch) in run.scratch.iter().enumerate().take_while(|_| !run.has_failed()) {
                self.in_flight.begin_call(target);
                if let Err(error) = look_for(scratch.path()) {
                    run.fail(Failure::of_lookup(&run.plan.targets[target].directory, &error));
                }
                self.in_flight.heartbeat.rest();
            }
        }
        if let Some(hints) =
            run.hints.as_ref().filter(|_| self.number == LEADER && !run.plan.hints.is_empty())
        {
            let trial = || ignored_hints(&link.world, &run.scratch[0].file("hints"), hints);
            self.report.ignored_hints = self.attempt(0, "try the hints in", trial).unwrap_or_default();
        }
        let everyone: Vec<_> = (0..link.world.size).collect();
        for _ in 0..FIRST_BARRIERS {
            run.team.barrier(&everyone, true);
        }
        run.origin.get_or_init(clock::now);
    }

    /// A climb ends at the level that a limit of this process allows. Any other run fails.
    pub fn start_threads(&mut self, count: usize) {
        let (run, climbs) = (self.run, !self.run.plan.climbs.is_empty());
        let start = |thread| {
            let mut rank = Rank::new(run, thread)?;
            thread::Builder::new().stack_size(STACK_BYTES).spawn(move || rank.follow()).map(drop)
        };
        if climbs && count > run.most_open {
            self.report.at_limit = true;
            return;
        }
        match (self.threads..count).try_for_each(|thread| start(thread).map(|()| self.threads += 1)) {
            Err(_) if climbs => self.report.at_limit = true,
            Err(error) => run.fail_in(0, "start the ranks for", &error),
            Ok(()) => (),
        }
    }

    pub fn set_up(&mut self, file: usize, preparations: Vec<Preparation>) {
        let run = self.run;
        let files = Files::new(run, file, &[self.number]);
        for preparation in preparations.into_iter().take_while(|_| !run.has_failed()) {
            match preparation {
                Preparation::RemoveUsed => self.remove_used(),
                Preparation::Create(lane, rounds) => {
                    for path in rounds.map(|round| files.path(lane, round)).take_while(|_| !run.has_failed())
                    {
                        self.attempt(lane.target, "prepare a file in", || {
                            files.prepare(&path).and_then(|()| files.check_layout(lane, &path))
                        });
                    }
                }
                Preparation::Fill(lane, time) => match self.fill(&files, lane, time) {
                    Ok(blocks) => self.report.filled.push(Cursor { lane, blocks, next: 0 }),
                    Err(error) => run.fail_in(lane.target, "prepare a file in", &error),
                },
            }
        }
        files.release();
    }

    pub fn remove_used(&mut self) {
        while let Some((target, path)) = self.used_files.pop() {
            self.attempt(target, "remove a file in", || fs::remove_file(path));
        }
    }

    /// Files to be overwritten are filled too, or the first request alone would pay for allocation.
    fn fill(&mut self, files: &Files, lane: Lane, time: Nanos) -> io::Result<usize> {
        let (run, kind, path) = (self.run, files.kind, files.path(lane, 0));
        let until = self.in_flight.begin_call(lane.target).saturating_add(time).min(run.deadline);
        let file = match (!kind.shared).then(|| files.create(&path)).transpose()? {
            Some(Handle::Posix(file)) => file,
            created => {
                created.map(Handle::close).transpose()?;
                OpenFile::open(&path, Op::Write, kind.bypass)?
            }
        };
        files.check_layout(lane, &path)?;
        let mut filled = 0;
        while filled < kind.blocks {
            let blocks = kind.blocks_per_fill.min(kind.blocks - filled);
            let data = self.payloads[0].fresh(blocks * kind.block_bytes());
            file.transfer(data, kind.offset(lane.slot, filled), &mut Timing::default())?;
            // Or the cache would take more in that time than the storage does.
            if kind.bypass == Bypass::None {
                file.sync()?;
            }
            self.report.set_up_bytes += data.len() as u64;
            filled += blocks;
            if self.in_flight.heartbeat.beat() >= until || interrupt::requested() || run.has_failed() {
                break;
            }
        }
        file.close().map(|()| filled)
    }

    /// The leader removes the files, and NFS cannot remove one that another host holds open.
    pub fn end(&mut self) {
        for target in 0..self.run.scratch.len() {
            for file in self.run.held.take_all(target) {
                self.attempt(target, "close a file in", || file.close());
            }
        }
    }
}

fn look_for(directory: &Path) -> io::Result<()> {
    for _ in 1..LOOKUPS {
        match fs::metadata(directory) {
            Err(error) if error.kind() == ErrorKind::NotFound => thread::sleep(Duration::from_millis(100)),
            found => return found.map(drop),
        }
    }
    fs::metadata(directory).map(drop)
}

fn ignored_hints(world: &'static World, trial: &Path, hints: &Hints) -> io::Result<Vec<String>> {
    let alone = Communicator::of(world, &[LEADER]);
    let file = MpiFile::open(&alone, trial, Access::Create, hints, Bypass::None, false)?;
    let ignored = file.ignored(hints);
    file.close()?;
    alone.free();
    ignored
}
