//! One run of one process's script: starts its threads together, and watches them until they have ended.

use std::path::Path;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};
use std::time::Duration;

use longpole_graph::Profile;
use serde::{Deserialize, Serialize};

use super::calls::Caller;
use super::descriptors::Descriptors;
use super::latch::Latch;
use super::pace::Actor;
use super::script::Script;
use super::wiring::LatchId;
use crate::clock::{self, Nanos};
use crate::interrupt;
use crate::protocol::Failure;
use crate::team::{Cluster, Link, Tag, Team};
use crate::watchdog::{self, Pulse, guarded};

const STACK_BYTES: usize = 256 << 10;

/// How long a thread that waits stays awake, if it has a core and if it has none.
const ALERT_WITH_A_CORE: Nanos = 20_000_000;
const ALERT_WITHOUT: Nanos = 50_000;

/// How often the mail is fetched while a thread waits for it, and while none does.
const EAGER_NAP: Duration = Duration::from_micros(50);
const IDLE_NAP: Duration = Duration::from_millis(1);

/// How a run went, for a thread, a process or all of them.
#[derive(Default, Serialize, Deserialize)]
pub struct Account {
    pub profile: Profile,
    pub end: Nanos,
    /// When it would have ended without the replayer's own delays.
    pub due: Nanos,
    /// Lesser calls that worked in the trace, and failed here.
    pub refused: u64,
    pub first_refusal: Option<Failure>,
    pub mended: u64,
    pub went_without_direct: bool,
    pub failure: Option<Failure>,
}

impl Account {
    pub fn merge(self, other: Self) -> Self {
        Self {
            profile: self.profile.merge(other.profile),
            end: self.end.max(other.end),
            due: self.due.max(other.due),
            refused: self.refused + other.refused,
            first_refusal: self.first_refusal.or(other.first_refusal),
            mended: self.mended + other.mended,
            went_without_direct: self.went_without_direct || other.went_without_direct,
            failure: self.failure.or(other.failure),
        }
    }

    /// A failure stops all processes in the way that a signal does.
    pub fn failed(failure: Failure) -> Self {
        interrupt::request();
        Self { failure: Some(failure), ..Self::default() }
    }
}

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
    link: Option<&'static Link>,
    /// Opens when every thread is ready.
    ready: Latch,
    /// Opens at the time that the run counts from.
    curtain: Latch,
    listeners: AtomicU32,
    postman: OnceLock<Thread>,
    is_over: AtomicBool,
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
    let files = match guarded("see the other hosts' files in", root, timeout, move |root, _| {
        Ok(Descriptors::new(root, &holders)?)
    }) {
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
        listeners: AtomicU32::new(0),
        postman: OnceLock::new(),
        is_over: AtomicBool::new(false),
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
    Cluster::<(), ()>::new(link).barrier(&everyone, link.world.rank, well)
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
                let postman = thread::Builder::new().spawn_scoped(scope, || self.fetch_mail(link));
                postman
                    .map_err(cannot_start)
                    .into_iter()
                    .for_each(|postman| drop(self.postman.set(postman.thread().clone())));
            }
            self.ready.await_or(interrupt::requested);
            if self.link.is_some_and(|link| !meet(link, !interrupt::requested())) {
                interrupt::request();
            }
            self.curtain.signal(clock::now());
            let accounts = actors.into_iter().filter_map(|actor| actor.join().ok());
            let accounts: Vec<_> = accounts.collect();
            self.is_over.store(true, Relaxed);
            accounts.into_iter().fold(Account::default(), Account::merge)
        });
        drop(done.send(account));
    }

    fn act(&self, role: usize) -> Account {
        // By default a sleep may end 50 µs late. Failing to change that costs only accuracy.
        let _ = nix::sys::prctl::set_timerslack(1);
        let (desk, role) = (&self.desks[role], &self.script.roles[role]);
        match Caller::new(&self.files, &self.script.paths, role.buffer_bytes) {
            Ok(caller) => {
                self.ready.signal(0);
                let origin = self.curtain.await_or(interrupt::requested).unwrap_or(0);
                Actor { show: self, desk, caller, origin }.play(&role.cues)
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

    pub fn alertness(&self) -> Nanos {
        match (self.link, self.script.spins) {
            (Some(_), _) => 0,
            (None, true) => ALERT_WITH_A_CORE,
            (None, false) => ALERT_WITHOUT,
        }
    }

    /// The mail is fetched eagerly until the result is dropped.
    pub fn listen(&self) -> Option<Listening<'_>> {
        let postman = self.postman.get()?;
        self.listeners.fetch_add(1, SeqCst);
        postman.unpark();
        Some(Listening(&self.listeners))
    }

    fn fetch_mail(&self, link: &Link) {
        let _ = nix::sys::prctl::set_timerslack(1);
        while !self.is_over.load(Relaxed) && !interrupt::requested() {
            link.sort_mail();
            link.take_all(Tag::Signal).into_iter().for_each(|(latch, due)| self.signal(latch, due));
            match self.listeners.load(SeqCst) {
                0 => thread::park_timeout(IDLE_NAP),
                _ => thread::sleep(EAGER_NAP),
            }
        }
    }
}

pub struct Listening<'a>(&'a AtomicU32);

impl Drop for Listening<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}
