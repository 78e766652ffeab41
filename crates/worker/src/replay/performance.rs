//! One run of one process's script: starts its threads together, and watches them until they have ended.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, OnceLock};
use std::thread;

use super::account::Account;
use super::calls::Caller;
use super::descriptors::Descriptors;
use super::latch::Latch;
use super::pace::Actor;
use super::postman::Postman;
use super::script::Script;
use super::stopwatch::Stopwatch;
use super::wiring::LatchId;
use crate::clock::{self, Nanos, SECOND};
use crate::interrupt;
use crate::protocol::Failure;
use crate::team::{self, Link, Tag};
use crate::watchdog::{self, Pulse, guarded};

const STACK_BYTES: usize = 256 << 10;

/// How long a thread that waits stays awake, if the program polled and if it slept.
const POLLING: Nanos = 10 * SECOND;
const DOZING_OFF: Nanos = 50_000;

/// More threads than this for each core would spend their time yielding to each other.
const MOST_POLLERS: usize = 8;

/// What a thread shows to its supervisor. Each has a cache line to itself.
#[derive(Default)]
#[repr(align(128))]
pub struct Desk {
    pub pulse: Pulse,
    pub cues_done: AtomicU64,
}

pub struct Performance {
    pub script: Arc<Script>,
    pub files: Descriptors,
    pub latches: Vec<Latch>,
    desks: Vec<Desk>,
    cores: usize,
    link: Option<&'static Link>,
    /// Opens when every thread is ready.
    ready: Latch,
    /// Opens at the time that the run counts from.
    curtain: Latch,
    pub postman: Postman,
    failure: OnceLock<Failure>,
}

/// Under MPI every process must call this. `progress` gets the share of this process's cues that are done.
pub fn perform(
    script: &Arc<Script>,
    root: &Path,
    link: Option<&'static Link>,
    timeout: Nanos,
    progress: impl Fn(f64),
) -> Account {
    let holders = script.holders.clone();
    let action = if link.is_some() { "see the other hosts' files in" } else { "open" };
    let files = match guarded(action, root, timeout, move |root, _| Ok(Descriptors::new(root, &holders)?)) {
        Ok(files) => files,
        Err(failure) => {
            link.inspect(|link| drop(thread::Builder::new().spawn(|| meet(link, false))));
            return Account::failed(failure);
        }
    };
    let show = Arc::new(Performance {
        latches: script.wires.iter().map(|wire| Latch::new(wire.signals)).collect(),
        desks: script.roles.iter().map(|_| Desk::default()).collect(),
        ready: Latch::new(script.roles.len() as u32),
        curtain: Latch::new(1),
        cores: thread::available_parallelism().map_or(1, usize::from),
        postman: Postman::default(),
        failure: OnceLock::new(),
        script: script.clone(),
        files,
        link,
    });
    let (sender, done) = channel();
    let (running, give_up) = (show.clone(), sender.clone());
    if let Err(error) = thread::Builder::new().spawn(move || running.run(sender)) {
        return Account::failed(Failure::new("start the threads for", root, &error));
    }
    let cues = script.roles.iter().map(|role| role.cues.len()).sum::<usize>().max(1);
    let pulses: Vec<_> = show.desks.iter().map(|desk| &desk.pulse).collect();
    let account = watchdog::wait(&done, &pulses, timeout, || {
        progress(
            show.desks.iter().map(|desk| desk.cues_done.load(Relaxed)).sum::<u64>() as f64 / cues as f64,
        );
        if link.is_some_and(Link::is_broken) {
            interrupt::request();
            drop(give_up.send(Account::default()));
        }
        show.wake_all_if_stopping();
    });
    let account = account.unwrap_or_else(|_| Account::failed(Failure::hung("use", root)));
    show.wake_all_if_stopping();
    let (mended, went_without_direct) =
        (show.files.mended.load(Relaxed), show.files.went_without_direct.load(Relaxed));
    Account {
        mended,
        went_without_direct,
        failure: show.failure.get().cloned().or(account.failure),
        ..account
    }
}

fn meet(link: &'static Link, well: bool) -> bool {
    let everyone: Vec<_> = (0..link.world.size).collect();
    team::barrier(link, &everyone, well)
}

impl Performance {
    fn run(&self, done: Sender<Account>) {
        let account = thread::scope(|scope| {
            let cannot_start =
                |error| self.fail(Failure::new("start the threads for", &self.files.root_path, &error));
            let start = |role| {
                thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || self.act(role))
            };
            let actors: Vec<_> =
                (0..self.desks.len()).map_while(|role| start(role).map_err(cannot_start).ok()).collect();
            if let Some(link) = self.link {
                let fetch_mail = || self.postman.work(link, |latch, due| self.signal(latch, due));
                let _ = thread::Builder::new().spawn_scoped(scope, fetch_mail).map_err(cannot_start);
            }
            self.ready.await_or(interrupt::requested);
            if self.link.is_some_and(|link| !meet(link, !interrupt::requested())) {
                interrupt::request();
            }
            self.curtain.signal(clock::now());
            let accounts = actors.into_iter().filter_map(|actor| actor.join().ok());
            let accounts: Vec<_> = accounts.collect();
            self.postman.dismiss();
            accounts.into_iter().fold(Account::default(), Account::merge)
        });
        drop(done.send(account));
    }

    fn act(&self, role: usize) -> Account {
        clock::sharpen_sleeps();
        let (desk, role) = (&self.desks[role], &self.script.roles[role]);
        match Caller::new(&self.files, &self.script.paths, role.buffer_bytes) {
            Ok(caller) => {
                // Under MPI this thread sends signals, and so must share the library's sockets.
                let own_handles = role.own_handles.as_ref().filter(|_| self.link.is_none());
                let _own_table = own_handles.map(|own| self.files.take_aside(own));
                let mut stopwatch = Stopwatch::new();
                self.ready.signal(0);
                stopwatch.origin = self.curtain.await_or(interrupt::requested).unwrap_or(0);
                Actor { show: self, desk, caller, stopwatch }.play(&role.cues)
            }
            Err(error) => {
                Account::failed(Failure::new("allocate the buffers for", &self.files.root_path, &error))
            }
        }
    }

    pub fn fail(&self, failure: Failure) {
        self.failure.get_or_init(|| failure);
        interrupt::request();
    }

    fn wake_all_if_stopping(&self) {
        if interrupt::requested() {
            self.latches.iter().chain([&self.ready, &self.curtain]).for_each(Latch::rattle);
        }
    }

    #[inline]
    pub fn signal(&self, id: LatchId, due: Nanos) {
        let latch = &self.latches[id as usize];
        if latch.signal(due)
            && let Some(link) = self.link
        {
            for &(seat, onward) in &self.script.wires[id as usize].onward {
                link.send(Tag::Signal, seat, &(onward, latch.opened_at().unwrap_or(due)));
            }
        }
    }

    /// Under MPI the postman polls instead.
    pub fn alertness(&self, polls: bool) -> Nanos {
        match self.link {
            None if self.desks.len() <= MOST_POLLERS * self.cores => {
                if polls {
                    POLLING
                } else {
                    DOZING_OFF
                }
            }
            _ => 0,
        }
    }
}
