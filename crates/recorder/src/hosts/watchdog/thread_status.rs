//! What a thread's status file and the kernel say of it.

use std::fs;
use std::path::Path;

use longpole_trace::{Nanos, SLEEP_PROGRAM};
use nix::libc;

use crate::pack::ThreadId;

/// Where the kernel keeps a thread that has no timeout. For when it will not tell the system call.
const ENDLESS_WAITS: [&str; 6] =
    ["pipe_read", "pipe_write", "pipe_wait", "do_wait", "wait_for_partner", "lock_inode_wait"];

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Running,
    /// It may wake by itself.
    Sleeping,
    /// Only someone else can wake it.
    Waiting,
}

#[derive(Clone, Copy, Default)]
pub struct ThreadStatus {
    pub progress: i64,
    pub mpi_crossings: i64,
    pub in_call: bool,
    pub is_polling: bool,
    /// The process that started this thread's.
    pub parent: ThreadId,
    /// It runs [`SLEEP_PROGRAM`], or has done nothing yet and may be about to.
    pub may_be_sleep: bool,
    pub state: State,
    /// Its time on a core, its time waiting for one, and how often it got one. Some kernels give zeros.
    pub ran: Nanos,
    pub queued: Nanos,
    pub turns: u64,
}

impl ThreadStatus {
    /// None if the thread has ended. `preload/throttle/throttle.h` has the layout of the file.
    pub fn read(thread: ThreadId, status_file: &Path) -> Option<Self> {
        let about =
            |name| fs::read_to_string(format!("/proc/{thread}/task/{thread}/{name}")).unwrap_or_default();
        let status_file = fs::read(status_file).ok()?;
        let [progress, mpi_crossings, in_call, is_held, is_polling] =
            first(status_file.as_chunks().0.iter().map(|&word| i64::from_ne_bytes(word)));
        let status = fs::read(format!("/proc/{thread}/task/{thread}/stat")).ok()?;
        let status = String::from_utf8_lossy(&status);
        let (name, status) = status.split_once('(')?.1.rsplit_once(')')?;
        let (may_be_sleep, mut status) = (name == SLEEP_PROGRAM || progress == 0, status.split_whitespace());
        let state = match status.next()? {
            "Z" | "X" => return None,
            _ if is_held != 0 => State::Waiting,
            "R" => State::Running,
            "S" if has_no_timeout(&about("syscall"), in_call != 0) => State::Waiting,
            "S" if is_endless(&about("wchan")) => State::Waiting,
            _ => State::Sleeping,
        };
        let [ran, queued, turns] = first(about("schedstat").split_whitespace().flat_map(str::parse));
        let (in_call, is_polling, parent) = (in_call != 0, is_polling != 0, status.next()?.parse().ok()?);
        Some(Self {
            progress,
            mpi_crossings,
            in_call,
            is_polling,
            parent,
            may_be_sleep,
            state,
            ran,
            queued,
            turns,
        })
    }
}

fn is_endless(place: &str) -> bool {
    ENDLESS_WAITS.iter().any(|wait| place.contains(wait))
}

/// Zeros make up for what is missing.
fn first<T: Default, const N: usize>(mut items: impl Iterator<Item = T>) -> [T; N] {
    std::array::from_fn(|_| items.next().unwrap_or_default())
}

/// `line` has a system call's number, and then its arguments in hexadecimal.
fn has_no_timeout(line: &str, on_file: bool) -> bool {
    let mut words = line.split_whitespace();
    let Some(Ok(number)) = words.next().map(str::parse::<libc::c_long>) else { return false };
    let arguments: [u64; 5] =
        first(words.flat_map(|word| u64::from_str_radix(word.trim_start_matches("0x"), 16)));
    match number {
        libc::SYS_flock | libc::SYS_fcntl => true,
        _ if on_file => false,
        libc::SYS_read | libc::SYS_readv | libc::SYS_write | libc::SYS_writev => true,
        libc::SYS_recvfrom | libc::SYS_recvmsg | libc::SYS_accept | libc::SYS_accept4 => true,
        libc::SYS_wait4 | libc::SYS_waitid | libc::SYS_rt_sigsuspend | libc::SYS_msgrcv => true,
        libc::SYS_futex | libc::SYS_semtimedop => arguments[3] == 0,
        libc::SYS_ppoll | libc::SYS_rt_sigtimedwait => arguments[2] == 0,
        libc::SYS_pselect6 => arguments[4] == 0,
        libc::SYS_epoll_pwait => (arguments[3] as i32) < 0,
        #[cfg(target_arch = "x86_64")]
        libc::SYS_epoll_wait => (arguments[3] as i32) < 0,
        #[cfg(target_arch = "x86_64")]
        libc::SYS_poll => (arguments[2] as i32) < 0,
        _ => false,
    }
}
