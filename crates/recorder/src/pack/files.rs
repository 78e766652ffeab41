//! Gives each file one number, by whatever path the program reached it.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use longpole_trace::{File, FileId};

use super::scope::Scope;
use crate::mounts::mount_points;

/// Bytes that are not UTF-8 become `\xNN`, and so does a backslash, so that different names stay different.
pub fn printable(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text += &chunk.valid().replace('\\', r"\x5c");
        chunk.invalid().iter().for_each(|byte| write!(text, r"\x{byte:02x}").expect("a string has room"));
    }
    text
}

pub struct Files {
    pub all: Vec<File>,
    scope: Scope,
    ids: HashMap<PathBuf, FileId>,
    real_folders: HashMap<PathBuf, PathBuf>,
    local_folders: HashMap<PathBuf, bool>,
    mount_points: HashSet<PathBuf>,
}

impl Files {
    pub fn new(scope: Scope) -> Self {
        let (ids, real_folders, local_folders) = Default::default();
        let mount_points = mount_points().into_iter().map(PathBuf::from).collect();
        Self { all: Vec::new(), scope, ids, real_folders, local_folders, mount_points }
    }

    pub fn finish(mut self) -> Vec<File> {
        self.scope.assign_roles(&mut self.all);
        self.all
    }

    /// For a path as the kernel gives it. None if the file is out of scope.
    pub fn by_real_path(&mut self, path: &[u8]) -> Option<FileId> {
        let path = Path::new(OsStr::from_bytes(path));
        self.scope.includes(path).then(|| self.number(path))
    }

    /// For a path as the program gave it.
    pub fn by_name(&mut self, path: &[u8]) -> Option<FileId> {
        let path = self.resolve(path);
        self.scope.includes(&path).then(|| self.number(&path))
    }

    /// If either is in scope, both are: a file that is moved in from elsewhere must come from somewhere.
    pub fn by_names(&mut self, from: &[u8], to: &[u8]) -> Option<(FileId, FileId)> {
        let (from, to) = (self.resolve(from), self.resolve(to));
        (self.scope.includes(&from) || self.scope.includes(&to))
            .then(|| (self.number(&from), self.number(&to)))
    }

    fn number(&mut self, path: &Path) -> FileId {
        if let Some(&id) = self.ids.get(path) {
            return id;
        }
        let local = path.parent().is_some_and(|folder| self.is_local(folder));
        let mount = path.ancestors().find(|above| self.mount_points.contains(*above));
        let mount = mount.map(|point| point.iter().count() - 1);
        self.all.push(File { path: printable(path.as_os_str().as_bytes()), local, mount, ..File::default() });
        *self.ids.entry(path.to_owned()).or_insert(self.all.len() as FileId - 1)
    }

    fn is_local(&mut self, folder: &Path) -> bool {
        if let Some(&local) = self.local_folders.get(folder) {
            return local;
        }
        let local = self.scope.is_local(folder);
        let local = local.unwrap_or_else(|| folder.parent().is_some_and(|above| self.is_local(above)));
        *self.local_folders.entry(folder.to_owned()).or_insert(local)
    }

    /// Follows the links among its folders, as they are now. The last name may be meant as a link.
    fn resolve(&mut self, path: &[u8]) -> PathBuf {
        let path = Path::new(OsStr::from_bytes(path));
        // Here /proc/self and /dev/fd would be ours.
        if path.starts_with("/proc") || path.starts_with("/dev/fd") {
            return path.to_owned();
        }
        let Some(folder) = path.parent() else { return path.to_owned() };
        let mut real = self.real_folder(folder);
        match path.file_name() {
            Some(name) => real.push(name),
            None => _ = real.pop(),
        }
        real
    }

    fn real_folder(&mut self, folder: &Path) -> PathBuf {
        if !self.real_folders.contains_key(folder) {
            let real = folder.canonicalize().unwrap_or_else(|_| self.resolve(folder.as_os_str().as_bytes()));
            self.real_folders.insert(folder.to_owned(), real);
        }
        self.real_folders[folder].clone()
    }
}
