//! What a task did on a channel: a pipe, a socket, a semaphore or another means by which tasks wake each other.

use serde::{Deserialize, Serialize};

use crate::event::stored;

/// The channel of a wait on several descriptors at once, as in `poll`.
pub const ANY_CHANNEL: u64 = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exchange {
    /// The same for all who use it, on any host.
    pub channel: u64,
    pub medium: Medium,
    pub verb: Verb,
    pub amount: u64,
}

impl Verb {
    pub fn is_pause(self) -> bool {
        matches!(self, Self::Pause | Self::Retry)
    }

    /// Whether others can know of the call as soon as it begins, and not only when it ends.
    pub fn acts_at_once(self) -> bool {
        matches!(self, Self::Open | Self::Put | Self::Close | Self::Notify)
    }
}

stored! {
    Medium {
        /// A pipe, or one direction of a socket. Amounts are bytes.
        Stream = 0,
        /// An eventfd. A take has all that was put.
        Counter = 1,
        /// Amounts are tokens.
        Semaphore = 2,
        /// A mutex with its condition variables, or a semaphore that began at 1.
        Lock = 3,
        /// Each member has one take.
        Barrier = 4,
    }
}

stored! {
    Verb {
        /// The amount is a stream's capacity, or a semaphore's value.
        Open = 0,
        /// Writes, posts or unlocks.
        Put = 1,
        /// Reads, waits or locks. A take of nothing has met the end of a stream.
        Take = 2,
        /// Will put no more.
        Close = 3,
        /// Signals a condition variable of the lock. The amount names it.
        Notify = 4,
        /// Sleeps on a condition variable of the lock until it is woken. The amount names it.
        Sleep = 5,
        /// Waits until some descriptor is ready. The amount is its time limit in milliseconds, or 0.
        Select = 6,
        /// A take, sleep or select that reached its time limit, or a read of a timer.
        Timeout = 7,
        /// Sleeps for a set time, on no channel. The amount is that time in microseconds.
        Pause = 8,
        /// The same, after a poll that failed.
        Retry = 9,
    }
}
