//! Samples the page faults of the processes that map files, on one host.
//!
//! The interposer asks through a socket in the spool, and waits for the answer. Each thread's faults go to a
//! log of their own beside the thread's, from which the packer takes them in the order of time.

mod events;
mod thread_log;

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

use crate::pack::Scope;
use crate::raw::Sampling;
use crate::spool::{connect, listen};
use thread_log::ThreadLog;

const SOCKET: &str = "faults";
const BETWEEN_DRAINS: Duration = Duration::from_millis(2);

/// The fields of the record `Watch`: pid, address, length, offset and writable.
type Request = [u64; 5];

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

    fn includes(&self, address: u64) -> bool {
        self.ends.range(..=address).next_back().is_some_and(|(_, &end)| address < end)
    }
}

#[derive(Default)]
struct Threads {
    logs: HashMap<u64, ThreadLog>,
    watched: Watched,
}

impl Threads {
    fn drain(&mut self) {
        self.logs.retain(|_, log| log.drain(&self.watched));
    }

    fn attach(&mut self, pid: u64, spool: &Path) -> io::Result<()> {
        let names = fs::read_dir(format!("/proc/{pid}/task"))?.flatten().map(|entry| entry.file_name());
        for thread in names.filter_map(|name| name.to_str()?.parse().ok()) {
            if !self.logs.contains_key(&thread) {
                let taken = self.logs.values().map(ThreadLog::locked_bytes).sum();
                match ThreadLog::new(pid, thread, taken, spool) {
                    Err(error) if error.raw_os_error() == Some(nix::libc::ESRCH) => (),
                    log => _ = self.logs.insert(thread, log?),
                }
            }
        }
        Ok(())
    }
}

struct Sampler {
    spool: PathBuf,
    scope: Scope,
    began: SystemTime,
    /// By device, inode and offset.
    evicted: HashSet<[u64; 3]>,
    threads: Arc<Mutex<Threads>>,
    is_draining: bool,
}

/// If it cannot start, the interposer records that its mappings went unseen.
pub fn start(spool: &Path, scope: Scope) {
    let Ok(listener) = listen(spool, SOCKET) else { return };
    let (evicted, threads, is_draining) = Default::default();
    let mut sampler =
        Sampler { spool: spool.to_owned(), scope, began: SystemTime::now(), evicted, threads, is_draining };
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
        let (mut words, mut path, mut reader) = ([[0; 8]; 5], Vec::new(), BufReader::new(&line));
        reader.read_exact(words.as_flattened_mut())?;
        reader.read_until(0, &mut path)?;
        path.pop();
        let answer = self.answer(words.map(u64::from_ne_bytes), Path::new(OsStr::from_bytes(&path)));
        line.write_all(&[answer as u8])
    }

    fn answer(&mut self, [pid, address, length, offset, writable]: Request, path: &Path) -> Sampling {
        let names_file = !path.as_os_str().is_empty();
        if names_file && (!self.scope.includes(path) || is_shared_memory(path)) {
            return Sampling::Needless;
        }
        let mut threads = self.threads.lock().expect("a panic ends the worker");
        threads.drain();
        if threads.attach(pid, &self.spool).is_err() {
            return Sampling::Refused;
        }
        threads.watched.add(address, address.saturating_add(length));
        threads.watched.may_be_written |= writable != 0;
        drop(threads);
        if !std::mem::replace(&mut self.is_draining, true) {
            let threads = self.threads.clone();
            thread::spawn(move || {
                while threads.lock().map(|mut threads| threads.drain()).is_ok() {
                    thread::sleep(BETWEEN_DRAINS);
                }
            });
        }
        let _ = self.evict(path, offset, length);
        Sampling::Begun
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
