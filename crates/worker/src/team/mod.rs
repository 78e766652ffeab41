//! How ranks keep in step, as threads or as MPI processes. Nothing outside waits for another rank.
//!
//! The leader sends orders to any ranks, itself included, and gathers one answer to each. No wait
//! has a time limit: whoever supervises a rank asks `is_broken`, and abandons the thread that waits.

mod cluster;
mod link;
mod threads;

pub use cluster::Cluster;
pub use link::{Link, Pace, Tag};
pub use threads::Threads;

pub const LEADER: usize = 0;

pub trait Team<Order, Report>: Sync {
    /// The leader gives a rank other than itself an order.
    fn send(&self, rank: usize, order: Order);

    fn next_order(&self, rank: usize) -> Order;

    fn answer(&self, rank: usize, report: Report);

    /// The leader waits until every order has been answered.
    fn gather(&self);

    /// The answers that have come since the last call. It never blocks.
    fn answers(&self) -> Vec<Report>;

    /// Releases the `members` together. All list them in one order. False if one was not `well`.
    fn barrier(&self, members: &[usize], rank: usize, well: bool) -> bool;

    /// Whether a rank in another process has given up or fallen silent.
    fn is_broken(&self) -> bool {
        false
    }
}
