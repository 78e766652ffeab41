//! The host's file as it is being written.

use std::collections::BTreeMap;

use longpole_trace::{Action, Event, File, Gap, HostWriter, Nanos, Task, TaskId, TaskName};

use crate::Error;

/// Enough to name the culprits. A program may map a million files.
const MOST_SUBJECTS: usize = 100;

#[derive(Clone, Copy, Default)]
enum Stretch {
    #[default]
    None,
    Next,
    Held(Event),
}

pub struct Output {
    pub tasks: Vec<Task>,
    stretches: Vec<Stretch>,
    gaps: BTreeMap<String, Gap>,
    writer: HostWriter,
    /// The first one. It is reported by `check`, so that adding an event cannot fail.
    failure: Result<(), longpole_trace::Error>,
}

impl Output {
    pub fn new(writer: HostWriter) -> Self {
        Self { tasks: Vec::new(), stretches: Vec::new(), gaps: BTreeMap::new(), writer, failure: Ok(()) }
    }

    /// Without a process, it is the main thread of a new one.
    pub fn add_task(
        &mut self,
        name: TaskName,
        process: Option<TaskId>,
        program: &str,
        start: Nanos,
    ) -> TaskId {
        let id = self.tasks.len() as TaskId;
        let (process, program) = (process.unwrap_or(id), program.to_owned());
        self.tasks.push(Task { name, process, program, start, end: start, ..Task::default() });
        self.stretches.push(Stretch::None);
        id
    }

    pub fn lives_until(&mut self, task: TaskId, time: Nanos) {
        let end = &mut self.tasks[task as usize].end;
        *end = time.max(*end);
    }

    #[inline]
    pub fn push(&mut self, task: TaskId, start: Nanos, end: Nanos, action: Action) {
        let event = Event { start, end, action };
        match self.stretches[task as usize] {
            Stretch::None => (),
            Stretch::Next => return self.stretches[task as usize] = Stretch::Held(event),
            Stretch::Held(_) => self.release(task, start),
        }
        self.write(task, event);
    }

    /// The task's next event lasts until the one after it starts.
    pub fn stretch_next(&mut self, task: TaskId) {
        self.stretches[task as usize] = Stretch::Next;
    }

    pub fn flush(&mut self, task: TaskId) {
        self.release(task, 0);
        if self.failure.is_ok() {
            self.failure = self.writer.flush(task);
        }
    }

    pub fn gap(&mut self, code: &str, subject: String) -> &mut Gap {
        let gap = self.gaps.entry(code.to_owned()).or_insert_with(|| Gap::new(code));
        if let Err(place @ ..MOST_SUBJECTS) = gap.subjects.binary_search(&subject) {
            gap.subjects.insert(place, subject);
            gap.subjects.truncate(MOST_SUBJECTS);
        }
        gap
    }

    /// A gap whose subject is the task's program.
    pub fn gap_in(&mut self, code: &str, task: TaskId) -> &mut Gap {
        self.gap(code, self.tasks[task as usize].program.clone())
    }

    pub fn check(&mut self) -> Result<(), Error> {
        Ok(std::mem::replace(&mut self.failure, Ok(()))?)
    }

    pub fn finish(mut self, files: Vec<File>) -> Result<(), Error> {
        self.check()?;
        Ok(self.writer.finish(self.tasks, files, self.gaps.into_values().collect())?)
    }

    fn release(&mut self, task: TaskId, until: Nanos) {
        if let Stretch::Held(held) = std::mem::take(&mut self.stretches[task as usize]) {
            self.write(task, Event { end: held.end.max(until), ..held });
        }
    }

    #[inline]
    fn write(&mut self, task: TaskId, event: Event) {
        if self.failure.is_ok() {
            self.failure = self.writer.push(task, event);
        }
    }
}
