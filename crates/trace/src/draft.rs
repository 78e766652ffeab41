//! A trace that is put together in memory.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use crate::{Action, Error, Event, File, FileId, Host, HostWriter, Manifest, Nanos, Task, TaskId, TaskName};

/// Numbers are those of the whole trace. Saved, they stay the same if tasks were added host by host and each
/// file is first used in its turn.
#[derive(Default)]
pub struct Draft {
    pub manifest: Manifest,
    pub tasks: Vec<Task>,
    pub files: Vec<File>,
    events: Vec<Vec<Event>>,
}

impl Draft {
    /// Adds the main thread of a new process, which starts at 0 and ends with its last event.
    pub fn add_task(&mut self, name: TaskName, host: u32) -> TaskId {
        let hosts = &mut self.manifest.hosts;
        hosts.extend(
            (hosts.len()..=host as usize).map(|n| Host { name: format!("host{n}"), ..Host::default() }),
        );
        let id = self.tasks.len() as TaskId;
        self.tasks.push(Task { name, host, process: id, ..Task::default() });
        self.events.push(Vec::new());
        id
    }

    pub fn add_file(&mut self, path: &str) -> FileId {
        self.files.push(File { path: path.into(), ..File::default() });
        self.files.len() as FileId - 1
    }

    pub fn push(&mut self, task: TaskId, start: Nanos, end: Nanos, action: Action) {
        self.events[task as usize].push(Event { start, end, action });
    }

    /// # Panics
    /// If a task spawns, joins or shares a process with one on another host.
    pub fn save(&self, folder: &Path) -> Result<(), Error> {
        fs::create_dir_all(folder).map_err(|source| Error::Io { path: folder.to_owned(), source })?;
        let mut local_tasks = vec![Vec::new(); self.manifest.hosts.len()];
        for (id, task) in self.tasks.iter().enumerate() {
            local_tasks[task.host as usize].push(id as TaskId);
        }
        for (host, local_tasks) in local_tasks.iter().enumerate() {
            self.save_host(&Manifest::host_file(folder, host), local_tasks)?;
        }
        self.manifest.write(folder)
    }

    fn save_host(&self, path: &Path, local_tasks: &[TaskId]) -> Result<(), Error> {
        let mut writer = HostWriter::create(path)?;
        let (mut tasks, mut files, mut file_numbers) = (Vec::new(), Vec::new(), HashMap::new());
        let local_id = |id| local_tasks.binary_search(&id).ok().map(|place| place as TaskId);
        let mut used = |id: FileId| {
            Some(*file_numbers.entry(id).or_insert_with(|| {
                files.push(self.files[id as usize].clone());
                files.len() as FileId - 1
            }))
        };
        for (place, &id) in (0..).zip(local_tasks) {
            for event in &self.events[id as usize] {
                let action = event.action.renumbered(&mut used, local_id).expect("a child on the same host");
                writer.push(place, Event { action, ..*event })?;
            }
            writer.flush(place)?;
            let task = self.tasks[id as usize].clone();
            tasks.push(Task { process: local_id(task.process).expect("a process on one host"), ..task });
        }
        writer.finish(tasks, files, Vec::new())
    }
}
