//! Joins the hosts' files into one trace, with one numbering and one clock.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::host_file::{Block, Index};
use super::{Error, Manifest, block};
use crate::{Action, Event, File, FileId, Gap, Host, Nanos, RunInfo, Task, TaskId, assign_roles};

/// Ten years. No time in a trace is later, so that sums of a few cannot overflow.
const LONGEST: Nanos = 10 * 365 * 86_400 * 1_000_000_000;

/// The tables are in memory, and events are read when asked for. Every file and task that an event or a table
/// names exists, and every event lies within its task's life. Nothing more is promised.
pub struct Trace {
    pub run: RunInfo,
    pub hosts: Vec<Host>,
    /// Host by host.
    pub tasks: Vec<Task>,
    pub files: Vec<File>,
    /// At most one for each code.
    pub gaps: Vec<Gap>,
    parts: Vec<Part>,
    /// By task.
    blocks: Vec<Vec<Block>>,
}

/// How to read one host's file.
struct Part {
    path: PathBuf,
    zero: i64,
    first_task: TaskId,
    tasks: u32,
    files: Vec<FileId>,
}

impl Part {
    fn time(&self, on_host: Nanos) -> Option<Nanos> {
        let time = i128::from(on_host) - i128::from(self.zero);
        (time <= LONGEST.into()).then_some(time.max(0) as Nanos)
    }

    fn task(&self, on_host: TaskId) -> Option<TaskId> {
        (on_host < self.tasks).then(|| self.first_task + on_host)
    }

    fn event(&self, event: Event) -> Option<Event> {
        let file = |file| self.files.get(file as usize).copied();
        let action = event.action.renumbered(file, |task| self.task(task))?;
        if matches!(action, Action::Collective(part) if part.member.max(part.root) >= part.size) {
            return None;
        }
        Some(Event { start: self.time(event.start)?, end: self.time(event.end)?, action })
    }
}

impl Trace {
    /// A copy of the tables, for a graph that is not built from events.
    pub fn without_events(&self) -> Self {
        let (run, hosts, tasks) = (self.run.clone(), self.hosts.clone(), self.tasks.clone());
        let (files, gaps) = (self.files.clone(), self.gaps.clone());
        Self { run, hosts, tasks, files, gaps, parts: Vec::new(), blocks: Vec::new() }
    }

    pub fn open(folder: &Path) -> Result<Self, Error> {
        let Manifest { run, hosts, gaps } = Manifest::read(folder)?;
        let (tasks, files, parts, blocks) = Default::default();
        let mut trace = Self { run, hosts, tasks, files, gaps: Vec::new(), parts, blocks };
        trace.add_gaps(gaps);
        let mut shared_files = HashMap::new();
        for host in 0..trace.hosts.len() {
            let path = Manifest::host_file(folder, host);
            let (index, blocks_end) = Index::read(&path)?;
            let files = index.files.into_iter().map(|file| trace.add_file(file, &mut shared_files)).collect();
            let (first_task, tasks) = (trace.tasks.len() as TaskId, index.tasks.len() as u32);
            let part = Part { path, zero: trace.hosts[host].zero, first_task, tasks, files };
            trace
                .add_tasks(&part, index.tasks, &index.blocks, blocks_end)
                .ok_or_else(|| Error::damaged(&part.path, "its index contradicts itself or the manifest"))?;
            trace.hosts[host].uncertainty = trace.hosts[host].uncertainty.min(LONGEST);
            trace.add_gaps(index.gaps);
            trace.parts.push(part);
        }
        assign_roles(&mut trace.files, None);
        Ok(trace)
    }

    /// A task's events in order, holding one block at a time.
    pub fn events(&self, task: TaskId) -> Events<'_> {
        let blocks = self.blocks[task as usize].iter();
        let task = &self.tasks[task as usize];
        let part = &self.parts[task.host as usize];
        Events { part, blocks, ready: Vec::new().into_iter(), clock: task.start, end: task.end }
    }

    fn add_file(&mut self, file: File, shared: &mut HashMap<String, FileId>) -> FileId {
        let next = self.files.len() as FileId;
        let id = if file.local { next } else { *shared.entry(file.path.clone()).or_insert(next) };
        match self.files.get_mut(id as usize) {
            Some(known) => {
                known.directory |= file.directory;
                if known.layout.is_empty() {
                    known.layout = file.layout;
                }
            }
            None => self.files.push(file),
        }
        id
    }

    fn add_tasks(&mut self, part: &Part, tasks: Vec<Task>, blocks: &[Block], blocks_end: u64) -> Option<()> {
        self.blocks.resize(self.tasks.len() + tasks.len(), Vec::new());
        let mut free = 0;
        for block in blocks {
            let end = block.offset.checked_add(block.bytes.into())?;
            (block.offset >= free && end <= blocks_end).then_some(())?;
            (block.events as usize <= block::MOST_EVENTS).then_some(())?;
            self.blocks[part.task(block.task)? as usize].push(*block);
            free = end;
        }
        for task in tasks {
            let stored: u64 = self.blocks[self.tasks.len()].iter().map(|block| u64::from(block.events)).sum();
            (stored == task.events && task.start <= task.end).then_some(())?;
            let (start, end) = (part.time(task.start)?, part.time(task.end)?);
            let (host, process) = (self.parts.len() as u32, part.task(task.process)?);
            self.tasks.push(Task { host, process, start, end, ..task });
        }
        Some(())
    }

    fn add_gaps(&mut self, gaps: Vec<Gap>) {
        for gap in gaps {
            match self.gaps.iter_mut().find(|known| known.code == gap.code) {
                Some(known) => {
                    known.subjects.extend(gap.subjects);
                    known.subjects.sort();
                    known.subjects.dedup();
                    gap.amount.into_iter().for_each(|amount| known.grow(amount));
                }
                None => self.gaps.push(gap),
            }
        }
    }
}

/// It ends after an error.
pub struct Events<'a> {
    part: &'a Part,
    blocks: std::slice::Iter<'a, Block>,
    ready: std::vec::IntoIter<Event>,
    clock: Nanos,
    end: Nanos,
}

impl Events<'_> {
    fn read(&mut self, block: &Block) -> Result<Vec<Event>, Error> {
        let path = &self.part.path;
        let damaged = |fault| Error::damaged(path, format!("the block at byte {} {fault}", block.offset));
        let mut bytes = vec![0; block.bytes as usize];
        // Opened each time: a trace may have more hosts than a process may have descriptors.
        let file = fs::File::open(path).map_err(Error::io(path))?;
        file.read_exact_at(&mut bytes, block.offset).map_err(Error::io(path))?;
        if crc32fast::hash(&bytes) != block.crc32 {
            return Err(damaged("fails its checksum"));
        }
        let events = block::decode(&bytes).filter(|events| events.len() == block.events as usize);
        let mut events = events.ok_or_else(|| damaged("cannot be decoded"))?;
        for event in &mut events {
            let within_life = |event: &Event| self.clock <= event.start && event.end <= self.end;
            let checked = self.part.event(*event).filter(within_life);
            *event = checked.ok_or_else(|| damaged("contradicts the index"))?;
            self.clock = event.end;
        }
        Ok(events)
    }
}

impl Iterator for Events<'_> {
    type Item = Result<Event, Error>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(event) = self.ready.next() {
                return Some(Ok(event));
            }
            let block = self.blocks.next()?;
            match self.read(block) {
                Ok(events) => self.ready = events.into_iter(),
                Err(error) => {
                    self.blocks = [].iter();
                    return Some(Err(error));
                }
            }
        }
    }
}
