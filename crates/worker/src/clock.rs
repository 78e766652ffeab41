//! The monotonic clock, as integers that fit in an atomic.

use nix::time::{ClockId, clock_gettime};

pub type Nanos = u64;

pub const SECOND: Nanos = 1_000_000_000;

#[inline]
pub fn now() -> Nanos {
    let time = clock_gettime(ClockId::CLOCK_MONOTONIC).expect("Linux has a monotonic clock");
    time.tv_sec() as Nanos * SECOND + time.tv_nsec() as Nanos
}

/// By default this thread's sleeps may end 50 µs late. Failing to change that costs only accuracy.
pub fn set_precise_sleeps() {
    let _ = nix::sys::prctl::set_timerslack(1);
}
