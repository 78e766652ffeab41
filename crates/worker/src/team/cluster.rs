//! Orders, answers and barriers between MPI processes.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::link::{Link, Tag, Wait};
use super::threads::LEADER;

pub struct Cluster {
    pub link: &'static Link,
    unanswered: AtomicUsize,
}

impl Cluster {
    pub fn new(link: &'static Link) -> Self {
        Self { link, unanswered: AtomicUsize::new(0) }
    }

    pub fn send<'a, Order: Serialize + 'a>(&self, orders: impl Iterator<Item = (&'a usize, &'a Order)>) {
        for (&process, order) in orders {
            self.unanswered.fetch_add(1, Relaxed);
            self.link.send(Tag::Order, process, order);
        }
    }

    pub fn next_order<Order: DeserializeOwned>(&self) -> Order {
        self.link.receive(Tag::Order, LEADER, Wait::Sleeping)
    }

    pub fn answer(&self, answer: &impl Serialize) {
        self.link.send(Tag::Answer, LEADER, answer);
    }

    pub fn gather(&self) {
        self.link.await_count(Tag::Answer, self.unanswered.swap(0, Relaxed));
    }

    pub fn answers<Answer: DeserializeOwned>(&self) -> Vec<Answer> {
        [Tag::Answer, Tag::FinalReport].into_iter().flat_map(|tag| self.link.take_all(tag)).collect()
    }
}

/// Members sleep through the first meeting, and so leave it at odd times. They stay awake for the second.
pub fn barrier(link: &Link, members: &[usize], ok: bool) -> bool {
    let position = members.iter().position(|&member| member == link.world.rank).expect("only members meet");
    meet(link, members, position, ok, Wait::Sleeping) && meet(link, members, position, true, Wait::Spinning)
}

/// The dissemination barrier of Hensgen, Finkel and Manber. It needs no communicator of the members.
fn meet(link: &Link, members: &[usize], position: usize, mut ok: bool, wait: Wait) -> bool {
    let count = members.len();
    for distance in (0..).map(|power| 1 << power).take_while(|&distance| distance < count) {
        link.send(Tag::Barrier, members[(position + distance) % count], &ok);
        ok &= link.receive::<bool>(Tag::Barrier, members[(position + count - distance) % count], wait);
    }
    ok
}
