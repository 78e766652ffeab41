//! The directory tree as the program changes it. Whatever it finds without having made it was there before.

use longpole_trace::{FileId, Layout, TaskId};
use rustc_hash::FxHashMap;

use super::confined::{Confined, Name};
use super::contents::Contents;
use super::{Input, Mark};

pub type InodeId = usize;
type NameId = usize;
/// A name in a directory.
type Key = (InodeId, NameId);

const ROOT: InodeId = 0;

#[derive(Default)]
pub struct Inode {
    /// Its first name.
    first_name: Key,
    is_directory: bool,
    pub contents: Contents,
    pub layout: Layout,
}

#[derive(Default)]
struct Entry {
    /// None once it has been removed.
    inode: Option<InodeId>,
    made: Option<Mark>,
    was_moved_here: bool,
    removed: Option<Mark>,
    /// Each task's last use of the name. Such a task knows that it exists.
    users: FxHashMap<TaskId, Mark>,
}

pub struct Namespace {
    names: Vec<Name>,
    /// By file.
    paths: Vec<Vec<NameId>>,
    entries: FxHashMap<Key, Entry>,
    pub inodes: Vec<Inode>,
}

/// Each method adds the calls that must come first to `causes`.
impl Namespace {
    pub fn new(paths: Vec<Vec<Name>>) -> Self {
        let (mut names, mut numbers) = (Vec::new(), FxHashMap::default());
        let mut number = |name: Name| {
            *numbers.entry(name).or_insert_with_key(|name| {
                names.push(name.clone());
                names.len() - 1
            })
        };
        let paths = paths.into_iter().map(|path| path.into_iter().map(&mut number).collect()).collect();
        Self { names, paths, entries: FxHashMap::default(), inodes: vec![Inode::default()] }
    }

    /// The file, which the call has shown to exist.
    pub fn find(&mut self, file: FileId, by: Mark, causes: &mut Vec<Mark>) -> InodeId {
        self.key(file, by, causes).map_or(ROOT, |key| self.enter(key, by, causes))
    }

    /// What has this name now, as far as is known.
    pub fn peek(&self, file: FileId) -> Option<InodeId> {
        self.paths[file as usize]
            .iter()
            .try_fold(ROOT, |parent, &name| self.entries.get(&(parent, name))?.inode)
    }

    /// A call that makes the file unless it exists. Of several such calls, any may come first.
    pub fn ensure(&mut self, file: FileId, by: Mark, causes: &mut Vec<Mark>) -> InodeId {
        let Some(key) = self.key(file, by, causes) else { return ROOT };
        let entry = self.entries.entry(key).or_default();
        causes.extend(entry.removed);
        entry.users.insert(by.place.task, by);
        if let Some(inode) = entry.inode {
            causes.extend(entry.made.filter(|_| entry.was_moved_here));
            return inode;
        }
        (entry.inode, entry.made) = (Some(self.inodes.len()), Some(by));
        self.add_inode(key)
    }

    pub fn remove(&mut self, file: FileId, by: Mark, causes: &mut Vec<Mark>) -> InodeId {
        let Some(key) = self.key(file, by, causes) else { return ROOT };
        let inode = self.enter(key, by, causes);
        self.replace(key, Entry { removed: Some(by), ..Entry::default() }, causes);
        inode
    }

    /// Gives `inode` this name. Returns the file that had it.
    pub fn bind(
        &mut self,
        file: FileId,
        inode: InodeId,
        by: Mark,
        causes: &mut Vec<Mark>,
    ) -> Option<InodeId> {
        let key = self.key(file, by, causes)?;
        let entry = Entry { inode: Some(inode), made: Some(by), was_moved_here: true, ..Entry::default() };
        self.replace(key, entry, causes)
    }

    pub fn add_nameless(&mut self) -> InodeId {
        self.add_inode(Key::default())
    }

    pub fn note_directory(&mut self, inode: InodeId) {
        self.inodes[inode].is_directory = true;
    }

    /// The directories and the files that were there before the program.
    pub fn inputs(&mut self) -> (Vec<Confined>, Vec<Input>) {
        let (mut directories, mut files) = (Vec::new(), Vec::new());
        for id in 1..self.inodes.len() {
            let Some(size) = self.inodes[id].contents.first_size else { continue };
            let path = self.first_path(id);
            match &mut self.inodes[id] {
                Inode { is_directory: true, .. } => directories.push(path),
                Inode { contents, layout, .. } => {
                    files.push(Input { path, size, filled: contents.inputs(), layout: layout.clone() })
                }
            }
        }
        (directories, files)
    }

    fn first_path(&self, inode: InodeId) -> Confined {
        let upwards = std::iter::successors(Some(inode), |&inode| Some(self.inodes[inode].first_name.0));
        let below_root: Vec<_> = upwards.take_while(|&inode| inode != ROOT).collect();
        Confined::of(below_root.iter().rev().map(|&inode| &self.names[self.inodes[inode].first_name.1]))
    }

    /// Walks down to the file's directory. The root has no key.
    fn key(&mut self, file: FileId, by: Mark, causes: &mut Vec<Mark>) -> Option<Key> {
        let (&last, mut parent) = (self.paths[file as usize].last()?, ROOT);
        for depth in 0..self.paths[file as usize].len() - 1 {
            parent = self.enter((parent, self.paths[file as usize][depth]), by, causes);
            self.note_directory(parent);
        }
        Some((parent, last))
    }

    fn enter(&mut self, key: Key, by: Mark, causes: &mut Vec<Mark>) -> InodeId {
        let entry = self.entries.entry(key).or_default();
        if entry.users.insert(by.place.task, by).is_none() {
            causes.extend(entry.made);
        }
        if let Some(inode) = entry.inode {
            return inode;
        }
        // A name that comes back unseen cannot be provided in advance: it has an earlier use.
        let first_size = entry.removed.is_none().then_some(0);
        entry.inode = Some(self.inodes.len());
        let inode = self.add_inode(key);
        self.inodes[inode].contents.first_size = first_size;
        inode
    }

    fn replace(&mut self, key: Key, new: Entry, causes: &mut Vec<Mark>) -> Option<InodeId> {
        let old = self.entries.insert(key, new)?;
        causes.extend(old.users.into_values().chain(old.made).chain(old.removed));
        old.inode
    }

    fn add_inode(&mut self, first_name: Key) -> InodeId {
        self.inodes.push(Inode { first_name, ..Inode::default() });
        self.inodes.len() - 1
    }
}
