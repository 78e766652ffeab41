//! The private directory of a run, and those that killed runs left behind.
//!
//! Locks cannot be trusted on shared file systems, so the directory's name says who owns it:
//! `longpole-scratch.HOST.SCOPE.PID.START`. Within one scope (a boot, a process namespace and a
//! user) the owner is provably alive or dead. A directory from any other scope is never touched.

use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::clock::{Nanos, SECOND};
use crate::host;
use crate::protocol::RawPath;
use crate::watchdog::{GuardedThread, Heartbeat};

const PREFIX: &str = "longpole-scratch.";
pub const FILE_SUFFIX: &str = ".longpole";
const TREE_SUFFIX: &str = ".longpole-tree";
/// Ends the name of a directory whose files are all to lie on one brick of GlusterFS.
const BRICK_SUFFIX: &str = "-brick.longpole";
const LONGEST_REMOVAL_CALL: Nanos = 10 * SECOND;

/// Listing a directory of millions would itself be a load on the metadata server.
pub const MOST_ENTRIES: usize = 100_000;

/// None without /proc, when nothing can be proved.
static SCOPE: LazyLock<Option<String>> = LazyLock::new(|| {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?.replace('-', "");
    let namespace = fs::metadata("/proc/self/ns/pid").ok()?.ino();
    start_tick("self")?;
    Some(format!("{}-{namespace:x}-{}", boot.get(..16)?, nix::unistd::geteuid()))
});

/// The tick at which a living process started, which tells it from a later one with its id.
fn start_tick(pid: &str) -> Option<String> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    let alive = !matches!(fields.next()?, "Z" | "X");
    fields.nth(18).filter(|_| alive).map(str::to_owned)
}

/// The name of this process's directories. Ranks on other hosts use their leader's.
pub static NAME: LazyLock<String> = LazyLock::new(|| {
    let host = host::name().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let scope = SCOPE.as_deref().unwrap_or("unknown");
    let pid = fs::read_link("/proc/self").unwrap_or_else(|_| std::process::id().to_string().into());
    let start_tick = start_tick("self").unwrap_or_else(|| fastrand::u32(..).to_string());
    format!("{PREFIX}{host}.{scope}.{}.{start_tick}", pid.display())
});

/// Whether `directory` is some run's own.
pub fn is_private(directory: &Path) -> bool {
    directory.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes()))
}

/// Whether it was made within a private directory to have a layout set on it.
fn has_layout(directory: &Path) -> bool {
    directory.parent().is_some_and(is_private)
        && directory.as_os_str().as_encoded_bytes().ends_with(FILE_SUFFIX.as_bytes())
}

pub struct Scratch {
    path: PathBuf,
    /// Whether the directory itself is someone else's to make and remove.
    is_borrowed: bool,
}

impl Scratch {
    /// Names a directory in `parent`, without creating it.
    ///
    /// One with a layout is used as it is: before Lustre 2.16 a subdirectory loses its list of OSTs (LU-17703).
    pub fn within(parent: &Path, name: &str) -> Self {
        assert!(name.starts_with(PREFIX) && !name.contains('/'), "{name} is no scratch directory");
        match has_layout(parent) {
            true => Self { path: parent.to_owned(), is_borrowed: true },
            false => Self::at(parent.join(name)),
        }
    }

    fn at(path: PathBuf) -> Self {
        Self { path, is_borrowed: false }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn create(&self) -> io::Result<()> {
        if self.is_borrowed { Ok(()) } else { DirBuilder::new().mode(0o700).create(&self.path) }
    }

    pub fn file(&self, name: &str) -> PathBuf {
        // For rsync's sake, GlusterFS places `.NAME.ANYTHING` by the hash of NAME alone.
        self.path.join(match self.path.as_os_str().as_encoded_bytes().ends_with(BRICK_SUFFIX.as_bytes()) {
            true => format!(".file{FILE_SUFFIX}-{name}"),
            false => format!("{name}{FILE_SUFFIX}"),
        })
    }

    /// Names a directory whose whole content is ours, whatever its names.
    pub fn tree(&self, name: &str) -> PathBuf {
        self.path.join(format!("{name}{TREE_SUFFIX}"))
    }

    /// Removes what `file` and `tree` name, and then the directory unless someone has added to it.
    pub fn remove(&self, heartbeat: &Heartbeat) -> io::Result<()> {
        let mut pause = Duration::from_millis(1);
        loop {
            match self.try_remove(heartbeat) {
                // NFS and FUSE keep a hidden name for a removed file until its release gets through.
                Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty && pause.as_millis() < 500 => {
                    std::thread::sleep(pause);
                    pause *= 2;
                }
                outcome => return unless_gone(outcome),
            }
        }
    }

    fn try_remove(&self, heartbeat: &Heartbeat) -> io::Result<()> {
        for entry in fs::read_dir(&self.path)? {
            let entry = entry?;
            heartbeat.beat();
            let name = entry.file_name().to_string_lossy().into_owned();
            // MPI-IO names its lock files after ours.
            if name.contains(FILE_SUFFIX) || name.starts_with(PREFIX) {
                // This does not follow a link. A directory is one with a layout.
                unless_gone(match entry.file_type() {
                    Ok(kind) if kind.is_dir() && name.ends_with(TREE_SUFFIX) => {
                        remove_tree(&entry.path(), heartbeat)
                    }
                    Ok(kind) if kind.is_dir() => Self::at(entry.path()).try_remove(heartbeat),
                    _ => fs::remove_file(entry.path()),
                })?;
            }
        }
        heartbeat.beat();
        if self.is_borrowed { Ok(()) } else { fs::remove_dir(&self.path) }
    }
}

/// Like `remove_dir_all`, but with a heartbeat. Only that can reach what lies deeper than a path can name.
fn remove_tree(directory: &Path, heartbeat: &Heartbeat) -> io::Result<()> {
    for entry in fs::read_dir(directory).into_iter().flatten().map_while(Result::ok) {
        heartbeat.beat();
        let _ = match entry.file_type() {
            Ok(kind) if kind.is_dir() => remove_tree(&entry.path(), heartbeat),
            _ => fs::remove_file(entry.path()),
        };
    }
    heartbeat.beat();
    fs::remove_dir_all(directory)
}

fn unless_gone(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// The private directories of one run, which may have been killed.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Directories {
    pub parents: Vec<RawPath>,
    pub scratch: String,
}

impl Directories {
    /// Returns those that remain. One that is not found may exist on a file system that this host lacks.
    pub fn remove(self, timeout: Nanos) -> Vec<String> {
        let start = |parent: &RawPath| {
            let scratch = Scratch::within(parent, &self.scratch);
            let path = scratch.path().display().to_string();
            (
                path,
                GuardedThread::start(move |heartbeat| {
                    scratch.path().is_dir() && scratch.remove(heartbeat).is_ok()
                }),
            )
        };
        let removals: Vec<_> = self.parents.iter().map(start).collect();
        let remains = |(path, removal): (_, GuardedThread<_>)| {
            (removal.finish(timeout.min(LONGEST_REMOVAL_CALL)) != Some(true)).then_some(path)
        };
        removals.into_iter().filter_map(remains).collect()
    }
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum State {
    Removed,
    /// Its owner is dead, but it is still there.
    Abandoned,
    /// Its owner may be alive, somewhere that cannot be seen from here.
    Foreign,
}

#[derive(Serialize)]
pub struct Leftover {
    path: String,
    host: String,
    state: State,
}

/// The directories of other runs in `parent`, except those known to be running.
pub fn leftovers(parent: &Path, remove: bool, heartbeat: &Heartbeat) -> Vec<Leftover> {
    // A drop box can be written but not listed.
    let entries = fs::read_dir(parent).into_iter().flatten().take(MOST_ENTRIES).map_while(Result::ok);
    let judge = |entry: fs::DirEntry| {
        heartbeat.beat();
        let name = entry.file_name().into_string().ok()?;
        let [host, scope, pid, started] = name.strip_prefix(PREFIX)?.split('.').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let numeric = pid.parse::<u32>().is_ok() && started.parse::<u64>().is_ok();
        // This does not follow a link.
        if !numeric || !entry.file_type().ok()?.is_dir() {
            return None;
        }
        let state = if SCOPE.as_deref() != Some(scope) {
            State::Foreign
        } else if start_tick(pid).as_deref() == Some(started) {
            return None;
        } else if remove && Scratch::at(entry.path()).remove(heartbeat).is_ok() {
            State::Removed
        } else {
            State::Abandoned
        };
        Some(Leftover { path: entry.path().display().to_string(), host: host.to_owned(), state })
    };
    entries.filter_map(judge).collect()
}
