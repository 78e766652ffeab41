//! Files that belong to the system and not to the program, and so stay out of a trace.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// Not storage at all.
const KERNEL_FOLDERS: [&str; 3] = ["/proc", "/sys", "/dev"];
pub const SHARED_MEMORY: &str = "/dev/shm";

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
const IPC_PREFIXES: [&str; 9] = [
    "/memfd:",
    "/dev/shm/sem.",
    "/dev/shm/mpich_",
    "/dev/shm/open_mpi.",
    "/dev/shm/ucx_shm_",
    "/dev/shm/vader_segment.",
    "/dev/shm/sm_segment.",
    "/dev/shm/osc_",
    "/dev/shm/psm",
];

/// What network libraries look for as they load, before MPI starts.
const NETWORK_SETTINGS: [&str; 3] = ["ucx.conf", "lib/ucx", "libnl/classid"];

/// Whether it holds no data of any program's, wherever that runs.
pub fn is_no_storage(path: &Path) -> bool {
    is_ipc(path) || is_below(path, &KERNEL_FOLDERS) && !path.starts_with(SHARED_MEMORY)
}

/// Whether it is an object of `shm_open`'s, which processes map to share memory.
pub fn is_shared_memory(path: &Path) -> bool {
    path.parent() == Some(Path::new(SHARED_MEMORY))
}

/// Whether it lies among the installed programs, libraries and settings.
pub fn is_installed(path: &Path) -> bool {
    is_below(path, &SYSTEM_FOLDERS)
}

fn is_below(path: &Path, folders: &[&str]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}

fn is_ipc(path: &Path) -> bool {
    // Open MPI's session is in ompi.HOST.UID, wherever temporary files go.
    let is_session = |name: &[u8]| name.starts_with(b"ompi.") && name.last().is_some_and(u8::is_ascii_digit);
    IPC_PREFIXES.iter().any(|start| path.as_os_str().as_bytes().starts_with(start.as_bytes()))
        || NETWORK_SETTINGS.iter().any(|ending| path.ends_with(ending))
        || path.iter().any(|name| is_session(name.as_bytes()))
}
