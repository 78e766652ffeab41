//! How ranks keep in step, as threads of one process or of several MPI processes.
//! Nothing outside waits for another rank.
//!
//! Of P processes, rank r is thread r / P of process r % P. So the first P ranks are the processes' own.
//! The leader sends orders to any ranks, itself included, and gathers one answer to each. No wait
//! has a time limit: whoever supervises a rank asks `is_broken`, and abandons the thread that waits.

mod cluster;
mod link;
mod threads;

use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;

use cluster::Cluster;
pub use cluster::barrier;
pub use link::{Link, Tag, Wait};
pub use threads::{LEADER, Threads};

/// Orders for one process, each with its thread.
type Batch<Order> = Vec<(usize, Order)>;

pub struct Team<Order, Report> {
    threads: Threads<Order, Report>,
    cluster: Option<Cluster>,
    process: usize,
    processes: usize,
}

impl<Order, Report> Team<Order, Report>
where
    Order: Serialize + DeserializeOwned,
    Report: Serialize + DeserializeOwned,
{
    pub fn new(link: Option<&'static Link>, threads: usize) -> Self {
        let (process, processes) = link.map_or((0, 1), |link| (link.world.rank, link.world.size));
        Self { threads: Threads::new(threads), cluster: link.map(Cluster::new), process, processes }
    }

    pub fn rank_of(&self, thread: usize) -> usize {
        thread * self.processes + self.process
    }

    /// The leader has the orders carried out, its own by `execute`, and waits until all are answered.
    pub fn command(&self, orders: impl IntoIterator<Item = (usize, Order)>, execute: impl FnOnce(Order)) {
        let mut batches = BTreeMap::<_, Batch<_>>::new();
        for (rank, order) in orders {
            batches.entry(rank % self.processes).or_default().push((rank / self.processes, order));
        }
        let own = batches.remove(&LEADER).unwrap_or_default();
        self.cluster.iter().for_each(|cluster| cluster.send(batches.iter()));
        self.carry_out(own, execute);
        self.cluster.iter().for_each(Cluster::gather);
    }

    /// The first thread of any other process has the next orders carried out, and sends back the answers.
    pub fn serve(&self, execute: impl FnOnce(Order)) {
        let cluster = self.cluster.as_ref().expect("only MPI has other processes");
        self.carry_out(cluster.next_order(), execute);
        cluster.answer(&self.threads.answers());
    }

    fn carry_out(&self, batch: Batch<Order>, execute: impl FnOnce(Order)) {
        let mut own = None;
        for (thread, order) in batch {
            if thread == LEADER { own = Some(order) } else { self.threads.send(thread, order) }
        }
        own.map(execute);
        self.threads.gather();
    }

    /// For a thread that is not the first of its process.
    pub fn next_order(&self, rank: usize) -> Order {
        self.threads.next_order(rank / self.processes)
    }

    pub fn answer(&self, rank: usize, report: Report) {
        self.threads.answer(rank / self.processes, report);
    }

    /// The answers that have come to this process since the last call. It never blocks.
    pub fn answers(&self) -> Vec<Report> {
        let mut answers = self.threads.answers();
        answers.extend(self.cluster.iter().flat_map(Cluster::answers::<Vec<Report>>).flatten());
        answers
    }

    /// Releases the `members` together. False if one was not `ok`.
    ///
    /// All list them in one order, and a process that has any has its first thread among them.
    pub fn barrier(&self, members: &[usize], ok: bool) -> bool {
        let Some(cluster) = &self.cluster else {
            return self.threads.barrier(members.len(), ok, |ok| ok);
        };
        let here = members.iter().filter(|&rank| rank % self.processes == self.process).count();
        self.threads.barrier(here, ok, |ok| {
            let processes: Vec<_> = members.iter().copied().filter(|&rank| rank < self.processes).collect();
            barrier(cluster.link, &processes, ok)
        })
    }

    /// Whether a rank in another process has given up or fallen silent.
    pub fn is_broken(&self) -> bool {
        self.cluster.as_ref().is_some_and(|cluster| cluster.link.is_broken())
    }
}
