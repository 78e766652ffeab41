//! Facts about this machine: its name and its memory. Neither comes from a disk.

use std::fs;
use std::path::Path;

use nix::sys::utsname::{UtsName, uname};

fn system() -> UtsName {
    uname().expect("uname cannot fail")
}

pub fn name() -> String {
    system().nodename().display().to_string()
}

pub fn kernel() -> String {
    system().release().display().to_string()
}

fn read(path: impl AsRef<Path>) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned())
}

/// Bytes that can be allocated: what the machine has to spare, within a batch job's limit.
pub fn available_memory() -> Option<u64> {
    let meminfo = read("/proc/meminfo")?;
    let kibibytes = |key| meminfo.lines().find_map(|line| line.strip_prefix(key)?.strip_suffix("kB"));
    let spare: u64 = kibibytes("MemAvailable:").or_else(|| kibibytes("MemTotal:"))?.trim().parse().ok()?;
    let groups = read("/proc/self/cgroup").unwrap_or_default();
    Some(groups.lines().filter_map(cgroup_limit).fold(spare * 1024, u64::min))
}

fn cgroup_limit(membership: &str) -> Option<u64> {
    let (controllers, group) = membership.split_once(':')?.1.split_once(':')?;
    let (root, file) = match controllers {
        "" => ("/sys/fs/cgroup", "memory.max"),
        "memory" => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes"),
        _ => return None,
    };
    let limit = |group: &Path| read(format!("{root}{}/{file}", group.display()))?.trim().parse().ok();
    Path::new(group).ancestors().filter_map(limit).min()
}
