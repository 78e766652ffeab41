//! This host's mounts, from proc(5)'s mountinfo. No disk is asked.

use std::fs;
use std::path::Path;

use nix::sys::stat::{major, minor};
use serde::Serialize;

#[derive(Debug, PartialEq, Serialize)]
pub struct Mount {
    filesystem: String,
    point: String,
    source: String,
    options: String,
}

/// The mount that holds `path`, which is canonical and lies on `device`.
pub fn mount_of(path: &Path, device: u64) -> Option<Mount> {
    find_mount(&mountinfo(), path, &format!("{}:{}", major(device), minor(device)))
}

pub(crate) fn mount_points() -> Vec<String> {
    mountinfo().lines().filter_map(parse_mount).map(|(_, mount)| mount.point).collect()
}

fn mountinfo() -> String {
    String::from_utf8_lossy(&fs::read("/proc/self/mountinfo").unwrap_or_default()).into_owned()
}

/// The device tells a covered mount from the one on top; Btrfs subvolumes match none.
fn find_mount(mountinfo: &str, path: &Path, device: &str) -> Option<Mount> {
    let path = path.to_string_lossy();
    let mounts = mountinfo.lines().filter_map(parse_mount);
    let above = mounts.filter(|(_, mount)| Path::new(&*path).starts_with(&mount.point));
    above.max_by_key(|(number, mount)| (*number == device, mount.point.len())).map(|(_, mount)| mount)
}

/// A line of proc(5)'s mountinfo, as its device number and its mount.
fn parse_mount(line: &str) -> Option<(&str, Mount)> {
    let (general, specific) = line.split_once(" - ")?;
    let [_, _, device, _, point, options, ..] = general.split(' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    let [filesystem, source, more] = specific.splitn(3, ' ').collect::<Vec<_>>()[..] else { return None };
    let more = more.split(',').filter(|option| !matches!(*option, "rw" | "ro"));
    let options = std::iter::once(options).chain(more).collect::<Vec<_>>().join(",");
    let [filesystem, point, source, options] = [filesystem, point, source, &options].map(unescape);
    Some((device, Mount { filesystem, point, source, options }))
}

fn unescape(field: &str) -> String {
    let escapes = [("\\040", " "), ("\\011", "\t"), ("\\012", "\n"), ("\\043", "#"), ("\\134", "\\")];
    escapes.iter().fold(field.to_owned(), |text, (escape, plain)| text.replace(escape, plain))
}

#[cfg(test)]
mod tests {
    use super::*;

    const MOUNTS: &str = "\
20 1 254:0 / / rw,relatime shared:1 - ext4 /dev/vda rw,discard
21 20 0:30 / /my\\040scratch/old rw - tmpfs none rw
22 20 0:31 / /my\\040scratch rw,nosuid - lustre 10.0.0.1@o2ib:/fs rw,flock";

    fn filesystem(path: &str, device: &str) -> String {
        find_mount(MOUNTS, Path::new(path), device).unwrap().filesystem
    }

    #[test]
    fn a_mount_has_both_sets_of_options_and_its_real_name() {
        let mount = find_mount(MOUNTS, Path::new("/my scratch/me"), "0:31").unwrap();
        assert_eq!((&*mount.point, &*mount.options), ("/my scratch", "rw,nosuid,flock"));
    }

    #[test]
    fn a_covered_mount_is_passed_over() {
        assert_eq!(filesystem("/my scratch/old/x", "0:31"), "lustre");
    }

    #[test]
    fn only_whole_components_match() {
        assert_eq!(filesystem("/my scratch2", "0:99"), "ext4");
    }
}
