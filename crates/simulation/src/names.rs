//! The tree of the names that a job uses, below the directory that holds them all.

use longpole_graph::Graph;
use longpole_trace::FileId;
use rustc_hash::FxHashMap;

use crate::usage::calls;

pub type NameId = u32;

/// That directory, which is taken to be cached.
const ROOT: NameId = 0;

pub struct Names {
    of_file: Vec<NameId>,
    parents: Vec<NameId>,
    /// Whether any call found it, or anything below it.
    exists: Vec<bool>,
}

impl Names {
    pub fn new(graph: &Graph) -> Self {
        let (mut parents, mut numbers) = (vec![ROOT], FxHashMap::default());
        let mut child = |parent, name| {
            *numbers.entry((parent, name)).or_insert_with(|| {
                parents.push(parent);
                parents.len() as NameId - 1
            })
        };
        let paths = graph.file_set.paths.iter().map(|path| path.as_str().split('/'));
        let of_file = paths.map(|names| names.fold(ROOT, &mut child)).collect();
        let mut names = Self { of_file, exists: vec![false; parents.len()], parents };
        names.exists[ROOT as usize] = true;
        for (_, io) in calls(graph).filter(|(_, io)| io.result >= 0) {
            let mut name = names.of(io.file);
            while !std::mem::replace(&mut names.exists[name as usize], true) {
                name = names.parent(name);
            }
        }
        names
    }

    pub fn of(&self, file: FileId) -> NameId {
        self.of_file[file as usize]
    }

    pub fn parent(&self, name: NameId) -> NameId {
        self.parents[name as usize]
    }

    /// The names that lead to `name`, from the top and with itself.
    pub fn path(&self, name: NameId) -> Vec<NameId> {
        let upward = std::iter::successors(Some(name), |&name| Some(self.parent(name)));
        let mut path: Vec<_> = upward.take_while(|&name| name != ROOT).collect();
        path.reverse();
        path
    }

    /// Where the search for a missing `name` ends.
    pub fn first_missing(&self, name: NameId) -> NameId {
        self.path(name).into_iter().find(|&name| !self.exists[name as usize]).unwrap_or(name)
    }
}
