//! How far a collector's clock is ahead of the head's.
//!
//! Its reading was taken between the question and the answer. That bounds the offset with no assumption about
//! the network, and the tightest bounds of many exchanges are kept.

use longpole_trace::{Host, Nanos};
use nix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

use super::link::{Link, Order};
use crate::Error;

const EXCHANGES: usize = 24;

pub fn now() -> i64 {
    let time = clock_gettime(ClockId::CLOCK_MONOTONIC).expect("Linux has a monotonic clock");
    time.tv_sec() * 1_000_000_000 + time.tv_nsec()
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Offset {
    least: i64,
    most: i64,
}

impl Offset {
    pub fn measure(link: &mut Link) -> Result<Self, Error> {
        let (mut least, mut most) = (i64::MIN, i64::MAX);
        for _ in 0..EXCHANGES {
            let asked = now();
            link.send(&Order::TellTime)?;
            let theirs: i64 = link.receive()?;
            (least, most) = (least.max(theirs - now()), most.min(theirs - asked));
        }
        Ok(Self { least: least.min(most), most: most.max(least) })
    }

    /// Covers both measurements, and so the drift between them.
    pub fn spanning(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), most: self.most.max(other.most) }
    }

    /// `start` is that of the trace, on the head's clock.
    pub fn host(self, name: String, start: Nanos) -> Host {
        let uncertainty = self.most.abs_diff(self.least).div_ceil(2);
        Host { name, zero: start as i64 + self.least.midpoint(self.most), uncertainty }
    }
}
