//! Typed messages between MPI processes, and the watch that they keep on each other.
//!
//! A thread of its own sends signs of life between the leader and every other rank, and spreads a
//! request to stop. So silence means a lost host, or a rank that is stuck inside MPI.

use std::collections::VecDeque;
use std::io;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use longpole_mpi::{Message, World};
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::threads::LEADER;
use crate::clock::{self, Nanos, SECOND};
use crate::interrupt;
use crate::watchdog::{GRACE, StallTimer, TICK};

const FIRST_TIMEOUT: Nanos = 60 * SECOND;
/// A busy host must not pass for a lost one.
const LEAST_TIMEOUT: Nanos = 3 * SECOND;
const LONGEST_SLEEP: Nanos = SECOND / 200;

#[derive(Clone, Copy)]
pub enum Tag {
    Hello,
    Job,
    Order,
    Answer,
    /// The answer of a rank that has given up.
    FinalReport,
    Barrier,
    /// Opens a gate of a replay.
    Signal,
    /// Says whether the sender has been asked to stop.
    Alive,
}

/// How long a wait spins before it sleeps. Spinning takes the processor from requests being timed.
#[derive(Clone, Copy)]
#[repr(u64)]
pub enum Wait {
    Sleeping = 50_000,
    Spinning = SECOND / 2,
}

struct Inbox {
    /// By tag.
    queues: [VecDeque<Message>; Tag::Alive as usize],
    /// When each rank was last heard from. None until it has been.
    heard: Vec<Option<Nanos>>,
}

pub struct Link {
    pub world: World,
    inbox: Mutex<Inbox>,
    /// Held from polling to filing, which keeps messages in order.
    polling: Mutex<()>,
    timeout: AtomicU64,
    abandoned: AtomicBool,
    lost: OnceLock<Vec<usize>>,
}

impl Link {
    pub fn open(world: World) -> io::Result<&'static Self> {
        let link: &Self = Box::leak(Box::new(Self {
            inbox: Mutex::new(Inbox { queues: Default::default(), heard: vec![None; world.size] }),
            polling: Mutex::default(),
            timeout: AtomicU64::new(FIRST_TIMEOUT),
            abandoned: AtomicBool::new(false),
            lost: OnceLock::new(),
            world,
        }));
        thread::Builder::new().spawn(|| link.exchange_heartbeats())?;
        Ok(link)
    }

    pub fn close(&self) -> ! {
        self.wait(Wait::Sleeping, || (!self.world.is_sending()).then_some(()));
        self.world.leave()
    }

    pub fn is_leader(&self) -> bool {
        self.world.rank == LEADER
    }

    /// The longest that a rank may be inside one call of MPI-IO, where it cannot be heard.
    pub fn set_timeout(&self, timeout: Nanos) {
        self.inbox.lock().heard.fill(Some(clock::now()));
        self.timeout.store(timeout.max(LEAST_TIMEOUT), Relaxed);
    }

    /// Notes that a thread of this rank is stuck, perhaps inside MPI.
    pub fn abandon(&self) {
        self.abandoned.store(true, Relaxed);
    }

    pub fn is_broken(&self) -> bool {
        self.abandoned.load(Relaxed) || self.lost.get().is_some()
    }

    pub fn lost_ranks(&self) -> Vec<usize> {
        self.lost.get().cloned().unwrap_or_default()
    }

    pub fn send(&self, tag: Tag, peer: usize, content: &impl Serialize) {
        let bytes = postcard::to_stdvec(content).expect("messages are plain data");
        self.world.post(Message { peer, tag: tag as u8, bytes });
    }

    pub fn receive<T: DeserializeOwned>(&self, tag: Tag, peer: usize, wait: Wait) -> T {
        decode(self.wait(wait, || self.take(tag, peer)))
    }

    pub fn receive_unless_broken<T: DeserializeOwned>(&self, tag: Tag, peer: usize) -> Option<T> {
        let found = || self.take(tag, peer).map(Some).or_else(|| self.is_broken().then_some(None));
        self.wait(Wait::Sleeping, found).map(decode)
    }

    fn take(&self, tag: Tag, peer: usize) -> Option<Message> {
        let queue = &mut self.inbox.lock().queues[tag as usize];
        queue.remove(queue.iter().position(|message| message.peer == peer)?)
    }

    pub fn await_count(&self, tag: Tag, count: usize) {
        self.wait(Wait::Sleeping, || (self.inbox.lock().queues[tag as usize].len() >= count).then_some(()));
    }

    /// It makes no call of MPI, so it works while another thread is stuck in one.
    pub fn take_all<T: DeserializeOwned>(&self, tag: Tag) -> Vec<T> {
        self.inbox.lock().queues[tag as usize].drain(..).map(decode).collect()
    }

    /// Sends a job on its way to all ranks, down a binary tree.
    pub fn pass_down(&self, job: &impl Serialize) {
        let below = (2 * self.world.rank + 1..self.world.size).take(2);
        below.for_each(|rank| self.send(Tag::Job, rank, job));
    }

    pub fn take_from_above<T: Serialize + DeserializeOwned>(&self) -> T {
        let job = self.receive(Tag::Job, (self.world.rank - 1) / 2, Wait::Sleeping);
        self.pass_down(&job);
        job
    }

    /// Sleeps grow with the wait, so that they add at most a quarter to it.
    fn wait<T>(&self, wait: Wait, mut found: impl FnMut() -> Option<T>) -> T {
        let began = clock::now();
        loop {
            self.poll();
            if let Some(value) = found() {
                return value;
            }
            match clock::now() - began {
                waited if waited < wait as Nanos => thread::yield_now(),
                waited => thread::sleep(Duration::from_nanos(LONGEST_SLEEP.min(waited / 4))),
            }
        }
    }

    pub fn poll(&self) {
        let _polling = self.polling.lock();
        for message in self.world.poll() {
            let mut inbox = self.inbox.lock();
            inbox.heard[message.peer] = Some(clock::now());
            if message.tag == Tag::FinalReport as u8 {
                self.abandon();
            }
            match inbox.queues.get_mut(usize::from(message.tag)) {
                Some(queue) => queue.push_back(message),
                None if decode(message) => interrupt::request(),
                None => (),
            }
        }
    }

    fn exchange_heartbeats(&self) -> ! {
        let peers = if self.is_leader() { 1..self.world.size } else { 0..1 };
        let (mut timer, mut last_sign, mut stopping) = (StallTimer::begin(), 0, false);
        loop {
            thread::sleep(TICK);
            self.poll();
            let (now, timeout) = (timer.look(), self.timeout.load(Relaxed));
            let was_stopping = std::mem::replace(&mut stopping, interrupt::requested());
            let period = (timeout / 8).clamp(SECOND / 2, if stopping { SECOND } else { 10 * SECOND });
            if now >= last_sign + period || stopping != was_stopping {
                peers.clone().for_each(|peer| self.send(Tag::Alive, peer, &stopping));
                last_sign = now;
            }
            // The leader is the first to give up, so that it can say why.
            let slack = if self.is_leader() { 1 } else { 3 };
            let (limit, grace) = (slack * (timeout + 2 * period), slack * (GRACE + 2 * SECOND));
            let silent_for = |limit, grace| {
                let heard = &self.inbox.lock().heard;
                let is_silent =
                    |&peer: &usize| heard[peer].is_some_and(|at| timer.is_overdue(at, limit, grace));
                peers.clone().filter(is_silent).collect::<Vec<_>>()
            };
            if silent_for(limit, grace).is_empty() {
                continue;
            }
            if !self.is_leader() {
                eprintln!("longpole-worker: rank {} has lost rank 0", self.world.rank);
                std::process::exit(1);
            }
            // Ranks that were lost together gave their last signs up to a period apart.
            self.lost.get_or_init(|| silent_for(limit - period, grace - SECOND));
        }
    }
}

fn decode<T: DeserializeOwned>(message: Message) -> T {
    postcard::from_bytes(&message.bytes).expect("all ranks run one program")
}
