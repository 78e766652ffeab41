//! The host's file as it is being written.

use std::collections::{BTreeMap, BTreeSet};

use longpole_trace::{Action, Event, File, Gap, HostWriter, Nanos, Node, NodeId, NodeName};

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
    pub nodes: Vec<Node>,
    stretches: Vec<Stretch>,
    gaps: BTreeMap<String, BTreeSet<String>>,
    writer: HostWriter,
    /// The first one. It is reported by `check`, so that adding an event cannot fail.
    failure: Result<(), longpole_trace::Error>,
}

impl Output {
    pub fn new(writer: HostWriter) -> Self {
        Self { nodes: Vec::new(), stretches: Vec::new(), gaps: BTreeMap::new(), writer, failure: Ok(()) }
    }

    /// Without a process, it is the main thread of a new one.
    pub fn add_node(
        &mut self,
        name: NodeName,
        process: Option<NodeId>,
        program: &str,
        start: Nanos,
    ) -> NodeId {
        let id = self.nodes.len() as NodeId;
        let (process, program) = (process.unwrap_or(id), program.to_owned());
        self.nodes.push(Node { name, process, program, start, end: start, ..Node::default() });
        self.stretches.push(Stretch::None);
        id
    }

    pub fn lives_until(&mut self, node: NodeId, time: Nanos) {
        let end = &mut self.nodes[node as usize].end;
        *end = time.max(*end);
    }

    #[inline]
    pub fn push(&mut self, node: NodeId, start: Nanos, end: Nanos, action: Action) {
        let event = Event { start, end, action };
        match self.stretches[node as usize] {
            Stretch::None => (),
            Stretch::Next => return self.stretches[node as usize] = Stretch::Held(event),
            Stretch::Held(_) => self.release(node, start),
        }
        self.write(node, event);
    }

    /// The node's next event lasts until the one after it starts.
    pub fn stretch_next(&mut self, node: NodeId) {
        self.stretches[node as usize] = Stretch::Next;
    }

    pub fn flush(&mut self, node: NodeId) {
        self.release(node, 0);
        if self.failure.is_ok() {
            self.failure = self.writer.flush(node);
        }
    }

    pub fn gap(&mut self, code: &str, subject: String) {
        let subjects = self.gaps.entry(code.to_owned()).or_default();
        if subjects.len() < MOST_SUBJECTS {
            subjects.insert(subject);
        }
    }

    /// A gap whose subject is the node's program.
    pub fn gap_in(&mut self, code: &str, node: NodeId) {
        self.gap(code, self.nodes[node as usize].program.clone());
    }

    pub fn check(&mut self) -> Result<(), Error> {
        Ok(std::mem::replace(&mut self.failure, Ok(()))?)
    }

    pub fn finish(mut self, files: Vec<File>) -> Result<(), Error> {
        self.check()?;
        let gaps =
            self.gaps.into_iter().map(|(code, subjects)| Gap { code, subjects: Vec::from_iter(subjects) });
        Ok(self.writer.finish(self.nodes, files, gaps.collect())?)
    }

    fn release(&mut self, node: NodeId, until: Nanos) {
        if let Stretch::Held(held) = std::mem::take(&mut self.stretches[node as usize]) {
            self.write(node, Event { end: held.end.max(until), ..held });
        }
    }

    #[inline]
    fn write(&mut self, node: NodeId, event: Event) {
        if self.failure.is_ok() {
            self.failure = self.writer.push(node, event);
        }
    }
}
