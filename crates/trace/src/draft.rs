//! A trace that is put together in memory.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use crate::{Action, Error, Event, File, FileId, Host, HostWriter, Manifest, Nanos, Node, NodeId, NodeName};

/// Numbers are those of the whole trace. Saved, they stay the same if nodes were added host by host and each
/// file is first used in its turn.
#[derive(Default)]
pub struct Draft {
    pub manifest: Manifest,
    pub nodes: Vec<Node>,
    pub files: Vec<File>,
    events: Vec<Vec<Event>>,
}

impl Draft {
    /// Adds the main thread of a new process, which starts at 0 and ends with its last event.
    pub fn add_node(&mut self, name: NodeName, host: u32) -> NodeId {
        let hosts = &mut self.manifest.hosts;
        hosts.extend(
            (hosts.len()..=host as usize).map(|n| Host { name: format!("host{n}"), ..Host::default() }),
        );
        let id = self.nodes.len() as NodeId;
        self.nodes.push(Node { name, host, process: id, ..Node::default() });
        self.events.push(Vec::new());
        id
    }

    pub fn add_file(&mut self, path: &str) -> FileId {
        self.files.push(File { path: path.into(), ..File::default() });
        self.files.len() as FileId - 1
    }

    pub fn push(&mut self, node: NodeId, start: Nanos, end: Nanos, action: Action) {
        self.events[node as usize].push(Event { start, end, action });
    }

    /// # Panics
    /// If a node spawns, joins or shares a process with one on another host.
    pub fn save(&self, folder: &Path) -> Result<(), Error> {
        fs::create_dir_all(folder).map_err(|source| Error::Io { path: folder.to_owned(), source })?;
        let mut residents = vec![Vec::new(); self.manifest.hosts.len()];
        for (id, node) in self.nodes.iter().enumerate() {
            residents[node.host as usize].push(id as NodeId);
        }
        for (host, residents) in residents.iter().enumerate() {
            self.save_host(&Manifest::host_file(folder, host), residents)?;
        }
        self.manifest.write(folder)
    }

    fn save_host(&self, path: &Path, residents: &[NodeId]) -> Result<(), Error> {
        let mut writer = HostWriter::create(path)?;
        let (mut nodes, mut files, mut file_numbers) = (Vec::new(), Vec::new(), HashMap::new());
        let resident = |id| residents.binary_search(&id).ok().map(|place| place as NodeId);
        let mut used = |id: FileId| {
            Some(*file_numbers.entry(id).or_insert_with(|| {
                files.push(self.files[id as usize].clone());
                files.len() as FileId - 1
            }))
        };
        for (place, &id) in (0..).zip(residents) {
            for event in &self.events[id as usize] {
                let action = event.action.renumbered(&mut used, resident).expect("a child on the same host");
                writer.push(place, Event { action, ..*event })?;
            }
            writer.flush(place)?;
            let node = self.nodes[id as usize].clone();
            nodes.push(Node { process: resident(node.process).expect("a process on one host"), ..node });
        }
        writer.finish(nodes, files, Vec::new())
    }
}
