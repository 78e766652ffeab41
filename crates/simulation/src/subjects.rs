//! What the client keeps state about during a run: each host's names, and each task's use of a file.

use longpole_trace::TaskId;
use rustc_hash::FxHashMap;

use crate::names::{NameId, Names};

pub type SubjectId = u32;

/// What a request is about.
#[derive(Clone, Copy)]
pub enum About {
    Name(NameId),
    Data(NameId),
}

#[derive(Clone, Copy, Default)]
pub struct Subject {
    /// A name's directory, or the name of a file's data. Its lock is the one that a request may need.
    pub parent: SubjectId,
    /// Of data: the subject for all that its task writes.
    pub task: SubjectId,
}

#[derive(Default)]
pub struct Subjects {
    pub list: Vec<Subject>,
    /// For the lines that are requests.
    pub by_line: Vec<SubjectId>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Name { host: u32, name: NameId },
    Data { task: TaskId, name: NameId },
    Task(TaskId),
}

#[derive(Default)]
pub struct Numbering {
    pub subjects: Subjects,
    /// A task that is added again stands for a new rank, on a host of its own.
    copies: FxHashMap<TaskId, u32>,
    numbers: FxHashMap<(u32, Key), SubjectId>,
    task: TaskId,
    host: u32,
    copy: u32,
}

impl Numbering {
    pub fn begin_task(&mut self, task: TaskId, host: u32) {
        let copies = self.copies.entry(task).or_default();
        (self.task, self.host, self.copy) = (task, host, *copies);
        *copies += 1;
    }

    /// Lines come in their order.
    pub fn assign(&mut self, line: usize, about: About, names: &Names) {
        let key = match about {
            About::Name(name) => Key::Name { host: self.host, name },
            About::Data(name) => Key::Data { task: self.task, name },
        };
        let subject = self.number(key, names);
        self.subjects.by_line.resize(line, 0);
        self.subjects.by_line.push(subject);
    }

    fn number(&mut self, key: Key, names: &Names) -> SubjectId {
        let (next, host) = (self.subjects.list.len() as SubjectId, self.host);
        let number = *self.numbers.entry((self.copy, key)).or_insert(next);
        if number == next {
            self.subjects.list.push(Subject::default());
            self.subjects.list[number as usize] = match key {
                Key::Name { name, .. } => Subject {
                    parent: self.number(Key::Name { host, name: names.parent(name) }, names),
                    task: 0,
                },
                Key::Data { task, name } => Subject {
                    parent: self.number(Key::Name { host, name }, names),
                    task: self.number(Key::Task(task), names),
                },
                Key::Task(_) => Subject::default(),
            };
        }
        number
    }
}
