//! Samples the page faults of the processes that map files, on one host.
//!
//! The interposer asks through a socket in the spool, and waits for the answer. Each thread's faults go to a
//! log of their own. They come from the kernel's `events`, or where those are forbidden, from a `scan`.

mod dirtying;
mod events;
mod log;
mod page_table;
mod scan;
mod thread_faults;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, SystemTime};

use longpole_trace::system::is_shared_memory;
use nix::fcntl::{PosixFadviseAdvice::POSIX_FADV_DONTNEED, posix_fadvise};
use nix::sys::resource::{Resource::RLIMIT_NOFILE, getrlimit, setrlimit};
use nix::time::{ClockId, clock_gettime};

use crate::pack::Scope;
use crate::raw::Sampling;
use crate::spool::{connect, listen};
use scan::Scan;
use thread_faults::ThreadFaults;

const SOCKET: &str = "faults";
const BETWEEN_DRAINS: Duration = Duration::from_millis(2);
/// A scan of a large mapping takes long, and gets at most this part of a core.
const PAUSE_IN_DRAINS: u32 = 4;
/// A fault may map or dirty this much at once.
const LARGEST_FOLIO: u64 = 2 << 20;
/// A database may map a terabyte to grow into. A scan of all that would take seconds.
const WATCHED_BEYOND_FILE: u64 = 16 << 30;

/// The fields of the record `Watch`: pid, address, length, offset, writable and ends.
type Request = [u64; 6];

/// The addresses at which any process has mapped a file. The packer knows which process, and until when.
#[derive(Default)]
pub struct Watched {
    ends: BTreeMap<u64, u64>,
    may_be_written: bool,
}

impl Watched {
    fn add(&mut self, mut start: u64, mut end: u64) {
        while let Some((&first, &last)) =
            self.ends.range(..=end).next_back().filter(|(_, last)| **last >= start)
        {
            self.ends.remove(&first);
            (start, end) = (start.min(first), end.max(last));
        }
        self.ends.insert(start, end);
    }

    /// None if the address is not watched.
    fn end_of(&self, address: u64) -> Option<u64> {
        self.ends.range(..=address).next_back().map(|(_, &end)| end).filter(|&end| address < end)
    }
}

#[derive(Default)]
struct Sources {
    /// By process and thread.
    events: HashMap<(u64, u64), ThreadFaults>,
    watched: Watched,
    /// By process.
    scans: HashMap<u64, Scan>,
}

impl Sources {
    /// Of one process, or with 0 of all.
    fn drain(&mut self, pid: u64) {
        let is_other = |own: u64| pid != 0 && own != pid;
        self.events.retain(|&(own, _), thread| is_other(own) || thread.drain(&self.watched));
        self.scans.retain(|&own, scan| is_other(own) || scan.look());
    }

    /// Events may be forbidden, or the process may have more threads than the locked memory has room for.
    fn watch(&mut self, request: Request, spool: &Path) -> io::Result<Sampling> {
        let [pid, address, length, _, writable, ends] = request;
        if !self.scans.contains_key(&pid) && self.take_events(pid, spool).is_err() {
            self.events.retain(|&(own, _), _| own != pid);
            self.scans.insert(pid, Scan::new(pid, &self.watched)?);
        }
        let addresses = address..address.saturating_add(length);
        self.watched.add(addresses.start, addresses.end);
        self.watched.may_be_written |= writable != 0;
        let Some(scan) = self.scans.get_mut(&pid) else { return Ok(Sampling::Events) };
        threads_of(pid)?.for_each(|thread| scan.add_thread(thread, spool));
        if ends != 0 {
            scan.remove(addresses);
        } else if length > 0 {
            scan.forget_waits();
            scan.table.add(addresses, writable != 0);
        }
        Ok(Sampling::Scans)
    }

    fn take_events(&mut self, pid: u64, spool: &Path) -> io::Result<()> {
        for thread in threads_of(pid)? {
            if !self.events.contains_key(&(pid, thread)) {
                let taken = self.events.values().map(ThreadFaults::locked_bytes).sum();
                match ThreadFaults::new(pid, thread, taken, spool) {
                    Err(error) if error.raw_os_error() == Some(nix::libc::ESRCH) => (),
                    faults => _ = self.events.insert((pid, thread), faults?),
                }
            }
        }
        Ok(())
    }
}

fn threads_of(pid: u64) -> io::Result<impl Iterator<Item = u64>> {
    let entries = fs::read_dir(format!("/proc/{pid}/task"))?.flatten();
    Ok(entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()))
}

struct Sampler {
    spool: PathBuf,
    scope: Scope,
    began: SystemTime,
    /// By device, inode and offset.
    evicted: HashSet<[u64; 3]>,
    sources: Arc<Mutex<Sources>>,
    has_begun: bool,
}

/// If it cannot start, the interposer records that its mappings went unseen.
pub fn start(spool: &Path, scope: Scope) {
    let Ok(listener) = listen(spool, SOCKET) else { return };
    let (evicted, sources, has_begun) = Default::default();
    let mut sampler =
        Sampler { spool: spool.to_owned(), scope, began: SystemTime::now(), evicted, sources, has_begun };
    thread::spawn(move || listener.incoming().flatten().for_each(|line| drop(sampler.serve(line))));
}

/// Returns once all faults so far are in the logs.
pub fn settle(spool: &Path) {
    let ask = |mut line: UnixStream| {
        line.write_all(&[0; size_of::<Request>() + 1])?;
        line.read(&mut [0])
    };
    let _ = connect(spool, SOCKET).and_then(ask);
}

impl Sampler {
    fn serve(&mut self, mut line: UnixStream) -> io::Result<()> {
        line.set_read_timeout(Some(Duration::from_secs(10)))?;
        let (mut words, mut path, mut reader) = ([[0; 8]; 6], Vec::new(), BufReader::new(&line));
        reader.read_exact(words.as_flattened_mut())?;
        reader.read_until(0, &mut path)?;
        path.pop();
        let answer = self.answer(words.map(u64::from_ne_bytes), Path::new(OsStr::from_bytes(&path)));
        line.write_all(&[answer as u8])
    }

    fn answer(&mut self, mut request: Request, path: &Path) -> Sampling {
        let ([pid, _, length, offset, ..], names_file) = (request, !path.as_os_str().is_empty());
        if names_file && (!self.scope.includes(path) || is_shared_memory(path)) {
            return Sampling::Needless;
        }
        if names_file {
            let _ = self.evict(path, offset, length);
        }
        let mut sources = self.sources.lock().expect("a panic ends the worker");
        sources.drain(pid);
        if pid == 0 {
            return Sampling::Needless;
        }
        if !std::mem::replace(&mut self.has_begun, true) {
            begin(self.sources.clone());
        }
        if let Ok(file) = fs::metadata(path) {
            request[2] = length.min(file.len().saturating_add(WATCHED_BEYOND_FILE));
        }
        sources.watch(request, &self.spool).unwrap_or(Sampling::Refused)
    }

    /// One fault maps up to 2 MiB of what is cached, and would hide all further use of it. So an input is
    /// dropped from the cache when it is first mapped, as it is before a replay.
    fn evict(&mut self, path: &Path, offset: u64, length: u64) -> io::Result<()> {
        let found = fs::metadata(path)?;
        if found.is_file()
            && found.modified()? < self.began
            && self.evicted.insert([found.dev(), found.ino(), offset])
        {
            let file = File::open(path)?;
            let _ = file.sync_data();
            posix_fadvise(&file, offset as i64, length as i64, POSIX_FADV_DONTNEED)?;
        }
        Ok(())
    }
}

fn begin(sources: Arc<Mutex<Sources>>) {
    // Each thread's events take three descriptors.
    let _ = getrlimit(RLIMIT_NOFILE).and_then(|(_, hard)| setrlimit(RLIMIT_NOFILE, hard, hard));
    thread::spawn(move || {
        while let Ok(took) = sources.lock().map(|mut sources| time_of(|| sources.drain(0))) {
            thread::sleep(BETWEEN_DRAINS.max(took * PAUSE_IN_DRAINS));
        }
    });
}

/// The processor's, so that losing its core does not lengthen the pause.
fn time_of(work: impl FnOnce()) -> Duration {
    let used = || clock_gettime(ClockId::CLOCK_THREAD_CPUTIME_ID).map_or(Duration::ZERO, Duration::from);
    let before = used();
    work();
    used().saturating_sub(before)
}
