//! One thread's page faults, from `perf_event_open`. Any user may ask for those of their own processes, unless
//! `kernel.perf_event_paranoid` is above 2.

use std::fs;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use longpole_trace::Nanos;
use nix::errno::Errno;
use nix::libc;
use nix::sys::resource::{Resource::RLIMIT_MEMLOCK, getrlimit};

use crate::page_bytes;

/// The kernel's software events: the start of any fault, and the ends of minor and major ones.
const FAULT: u64 = 2;
const ENDS: [u64; 2] = [5, 6];
/// What a sample holds. Only the ends have an id, so their length tells them apart.
const TIME_AND_ADDRESS: u64 = 1 << 2 | 1 << 3;
const ID: u64 = 1 << 6;
const SAMPLE: u32 = 9;
const LOST: u32 = 2;
const SET_OUTPUT: libc::Ioctl = 0x2405;
/// The words of the first page that say how far the kernel has written, and how far we have read.
const HEAD: usize = 128;
const TAIL: usize = 129;

/// The events have the host's clock, and a container may have another.
static CLOCK_OFFSET: LazyLock<Option<i64>> = LazyLock::new(|| {
    let offsets = fs::read_to_string("/proc/self/timens_offsets").ok()?;
    let mut numbers = offsets.split_whitespace().skip(1).map(str::parse::<i64>);
    Some(numbers.next()?.ok()? * 1_000_000_000 + numbers.next()?.ok()?)
});

/// The start of `perf_event_attr`.
#[repr(C)]
#[derive(Default)]
struct Attributes {
    kind: u32,
    size: u32,
    event: u64,
    period: u64,
    fields: u64,
    read_format: u64,
    flags: u64,
    unused: [u32; 11],
    clock: libc::clockid_t,
}

pub enum Sample {
    Began {
        time: Nanos,
        address: u64,
    },
    Ended {
        time: Nanos,
        address: u64,
    },
    /// The ring was full.
    Lost,
}

pub struct Events {
    descriptors: Vec<OwnedFd>,
    /// The address of a page of counters, which the ring follows.
    mapping: usize,
    pub ring_bytes: usize,
}

impl Events {
    /// `taken` is what other rings have of the memory that we may lock.
    pub fn new(thread: u64, is_main: bool, taken: usize) -> io::Result<Self> {
        let starts = open(thread, FAULT, TIME_AND_ADDRESS)?;
        let ring_bytes = ring_bytes(is_main, taken);
        let (bytes, access) = (page_bytes() as usize + ring_bytes, libc::PROT_READ | libc::PROT_WRITE);
        // SAFETY: it is a new mapping.
        let mapping = unsafe {
            libc::mmap(std::ptr::null_mut(), bytes, access, libc::MAP_SHARED, starts.as_raw_fd(), 0)
        };
        let mut events =
            Self { mapping: Errno::result(mapping)? as usize, descriptors: vec![starts], ring_bytes };
        for event in ENDS {
            let ends = open(thread, event, TIME_AND_ADDRESS | ID)?;
            // SAFETY: it takes no pointer.
            Errno::result(unsafe {
                libc::ioctl(ends.as_raw_fd(), SET_OUTPUT, events.descriptors[0].as_raw_fd())
            })?;
            events.descriptors.push(ends);
        }
        Ok(events)
    }

    pub fn has_ended(&self) -> bool {
        let mut state = libc::pollfd { fd: self.descriptors[0].as_raw_fd(), events: 0, revents: 0 };
        // SAFETY: it writes only `state`.
        unsafe { libc::poll(&raw mut state, 1, 0) > 0 }
    }

    pub fn take(&mut self, mut each: impl FnMut(Sample)) {
        let (first, words) = (page_bytes() as usize / 8, self.ring_bytes / 8);
        // SAFETY: the mapping has this length, and lives as long as `self`.
        let memory = unsafe { std::slice::from_raw_parts(self.mapping as *const AtomicU64, first + words) };
        let (mut tail, head) = (memory[TAIL].load(Acquire), memory[HEAD].load(Acquire));
        while tail < head {
            let word = |index: usize| memory[first + (tail as usize / 8 + index) % words].load(Acquire);
            let (kind, bytes, time, address) = (word(0) as u32, word(0) >> 48, word(1), word(2));
            let time = time.wrapping_add_signed(CLOCK_OFFSET.unwrap_or(0));
            match (kind, bytes) {
                (SAMPLE, 24) => each(Sample::Began { time, address }),
                (SAMPLE, _) => each(Sample::Ended { time, address }),
                (LOST, _) => each(Sample::Lost),
                _ => (),
            }
            tail += bytes.max(8);
        }
        memory[TAIL].store(tail, Release);
    }
}

impl Drop for Events {
    fn drop(&mut self) {
        // SAFETY: nothing refers to it any more.
        unsafe { libc::munmap(self.mapping as *mut _, page_bytes() as usize + self.ring_bytes) };
    }
}

fn open(thread: u64, event: u64, fields: u64) -> io::Result<OwnedFd> {
    const SOFTWARE: u32 = 1;
    const ONLY_USER_MODE: u64 = 1 << 5 | 1 << 6;
    const CHOOSES_CLOCK: u64 = 1 << 25;
    const CLOSE_ON_EXEC: libc::c_ulong = 8;
    let attributes = Attributes {
        kind: SOFTWARE,
        size: size_of::<Attributes>() as u32,
        event,
        period: 1,
        fields,
        flags: ONLY_USER_MODE | CHOOSES_CLOCK,
        clock: libc::CLOCK_MONOTONIC,
        ..Attributes::default()
    };
    // SAFETY: it reads only `attributes`, and returns a new descriptor.
    unsafe {
        let opened =
            libc::syscall(libc::SYS_perf_event_open, &raw const attributes, thread, -1, -1, CLOSE_ON_EXEC);
        Ok(OwnedFd::from_raw_fd(Errno::result(opened)? as i32))
    }
}

/// A share of what is left, so that there is room for many threads. Most but the main ones are idle.
fn ring_bytes(is_main: bool, taken: usize) -> usize {
    const FREE_FOR_EACH_CORE: usize = 512 << 10;
    let limit = getrlimit(RLIMIT_MEMLOCK).map_or(0, |(soft, _)| soft as usize);
    let free = FREE_FOR_EACH_CORE * std::thread::available_parallelism().map_or(1, usize::from);
    let share = limit.saturating_add(free).saturating_sub(taken) / if is_main { 8 } else { 32 };
    1 << share.clamp(page_bytes().max(16 << 10) as usize, 2 << 20).ilog2()
}
