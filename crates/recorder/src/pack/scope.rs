//! Which files belong in the trace.

use std::ffi::OsString;
use std::path::Path;

use longpole_trace::system::{SHARED_MEMORY, is_installed, is_no_storage};
use longpole_trace::{File, Role, assign_roles};
use nix::sys::statfs::{self, statfs};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub enum Sharing {
    #[default]
    OneHost,
    /// Containers, which see the same disks.
    OneKernel,
    Cluster,
}

impl Sharing {
    /// From the ids of the head's kernel and of the other hosts'.
    pub fn among<'a>(head: &str, mut others: impl ExactSizeIterator<Item = &'a String>) -> Self {
        match others.len() {
            0 => Self::OneHost,
            _ if others.all(|other| other == head) => Self::OneKernel,
            _ => Self::Cluster,
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Scope {
    /// If there are any, they alone decide.
    only: Vec<OsString>,
    /// Nothing below the command's own folder is the system's.
    home: OsString,
    /// TMPDIR.
    temporary: Option<OsString>,
    #[serde(default)]
    pub sharing: Sharing,
}

impl Scope {
    pub fn new(only: Vec<OsString>, home: OsString) -> Self {
        let temporary = std::env::var_os("TMPDIR").and_then(|folder| std::fs::canonicalize(folder).ok());
        Self { only, home, temporary: temporary.map(OsString::from), sharing: Sharing::default() }
    }

    pub fn assign_roles(&self, files: &mut [File]) {
        if self.only.is_empty() {
            assign_roles(files, self.temporary.as_ref().map(Path::new));
        } else {
            files.iter_mut().for_each(|file| file.role = Some(Role::Chosen));
        }
    }

    pub fn includes(&self, path: &Path) -> bool {
        if !path.is_absolute() || is_no_storage(path) {
            return false;
        }
        if !self.only.is_empty() {
            return self.only.iter().any(|folder| path.starts_with(folder));
        }
        !is_installed(path) || self.home != "/" && path.starts_with(&self.home)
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
