//! Which files belong in the trace.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use nix::sys::statfs::{self, statfs};
use serde::{Deserialize, Serialize};

/// Not storage at all.
const KERNEL_FOLDERS: [&str; 3] = ["/proc", "/sys", "/dev"];
const SHARED_MEMORY: &str = "/dev/shm";

const SYSTEM_FOLDERS: [&str; 24] = [
    "/bin",
    "/etc",
    "/lib",
    "/lib32",
    "/lib64",
    "/run",
    "/sbin",
    "/selinux",
    "/usr/bin",
    "/usr/lib",
    "/usr/lib32",
    "/usr/lib64",
    "/usr/libexec",
    "/usr/local/bin",
    "/usr/local/lib",
    "/usr/local/lib64",
    "/usr/local/sbin",
    "/usr/sbin",
    "/usr/share/locale",
    "/usr/share/openmpi",
    "/usr/share/terminfo",
    "/usr/share/zoneinfo",
    "/var/lib/sss",
    "/var/run",
];

/// How names begin that MPI libraries and the C library give to shared memory and the like.
const PLUMBING: [&str; 8] = [
    "/memfd:",
    "/dev/shm/sem.",
    "/dev/shm/mpich_",
    "/dev/shm/ucx_shm_",
    "/dev/shm/vader_segment.",
    "/dev/shm/sm_segment.",
    "/dev/shm/osc_",
    "/dev/shm/psm",
];

/// What network libraries look for as they load, before MPI starts.
const NETWORK_SETTINGS: [&str; 3] = ["ucx.conf", "lib/ucx", "libnl/classid"];

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub enum Sharing {
    #[default]
    OneHost,
    /// Containers, which see the same disks.
    OneKernel,
    Cluster,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Scope {
    /// If there are any, they alone decide.
    only: Vec<OsString>,
    /// Nothing below the command's own folder is the system's.
    home: OsString,
    #[serde(default)]
    pub sharing: Sharing,
}

impl Scope {
    pub fn includes(&self, path: &Path) -> bool {
        let is_below = |folders: &[&str]| folders.iter().any(|folder| path.starts_with(folder));
        if !path.is_absolute()
            || is_plumbing(path)
            || is_below(&KERNEL_FOLDERS) && !path.starts_with(SHARED_MEMORY)
        {
            return false;
        }
        if !self.only.is_empty() {
            return self.only.iter().any(|folder| path.starts_with(folder));
        }
        !is_below(&SYSTEM_FOLDERS) || self.home != "/" && path.starts_with(&self.home)
    }

    /// Whether other hosts have another folder by this name. None if it no longer exists.
    pub fn is_local(&self, folder: &Path) -> Option<bool> {
        match self.sharing {
            Sharing::OneHost => Some(false),
            Sharing::OneKernel => Some(folder.starts_with(SHARED_MEMORY)),
            Sharing::Cluster => {
                use statfs::{
                    BTRFS_SUPER_MAGIC, EXT4_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC, TMPFS_MAGIC, XFS_SUPER_MAGIC,
                };
                let local = [
                    TMPFS_MAGIC,
                    EXT4_SUPER_MAGIC,
                    XFS_SUPER_MAGIC,
                    BTRFS_SUPER_MAGIC,
                    OVERLAYFS_SUPER_MAGIC,
                ];
                Some(local.contains(&statfs(folder).ok()?.filesystem_type()))
            }
        }
    }
}

fn is_plumbing(path: &Path) -> bool {
    // Open MPI's session is in ompi.HOST.UID, wherever temporary files go.
    let is_session = |name: &[u8]| name.starts_with(b"ompi.") && name.last().is_some_and(u8::is_ascii_digit);
    PLUMBING.iter().any(|start| path.as_os_str().as_bytes().starts_with(start.as_bytes()))
        || NETWORK_SETTINGS.iter().any(|ending| path.ends_with(ending))
        || path.iter().any(|name| is_session(name.as_bytes()))
}
