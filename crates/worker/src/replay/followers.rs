//! The leader's messages to and from the other processes, of which there may be none.

use std::ffi::OsString;
use std::sync::Arc;

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::script::Script;
use crate::clock::{Nanos, SECOND};
use crate::team::{LEADER, Link, Tag};

/// How long a process may be silent. None makes a call of MPI that can block.
const SILENCE_LIMIT: Nanos = 60 * SECOND;

#[derive(Serialize, Deserialize)]
pub enum Order {
    Load(Script),
    Execute { root: OsString },
    Finish,
}

pub struct Followers {
    pub link: Option<&'static Link>,
}

impl Followers {
    pub fn new(link: Option<&'static Link>) -> Self {
        // One process holds the files of many. If this fails, so will an open, clearly.
        let _ = getrlimit(Resource::RLIMIT_NOFILE)
            .map(|(_, hard)| setrlimit(Resource::RLIMIT_NOFILE, hard, hard));
        link.inspect(|link| link.set_timeout(SILENCE_LIMIT));
        Self { link }
    }

    fn others(&self) -> impl Iterator<Item = (&'static Link, usize)> {
        self.link.into_iter().flat_map(|link| (1..link.world.size).map(move |rank| (link, rank)))
    }

    pub fn tell(&self, order: &Order) {
        self.others().for_each(|(link, rank)| link.send(Tag::Order, rank, order));
    }

    /// Returns the leader's own.
    pub fn hand_out(&self, mut scripts: Vec<Script>) -> Arc<Script> {
        for ((link, rank), script) in self.others().zip(scripts.drain(1..)) {
            link.send(Tag::Order, rank, &Order::Load(script));
        }
        Arc::new(scripts.swap_remove(LEADER))
    }

    /// One from each, unless one is lost.
    pub fn answers<T: DeserializeOwned>(&self) -> impl Iterator<Item = T> {
        self.others().map_while(|(link, rank)| link.receive_unless_broken(Tag::Answer, rank))
    }

    pub fn is_broken(&self) -> bool {
        self.link.is_some_and(Link::is_broken)
    }
}
