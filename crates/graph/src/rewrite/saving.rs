//! A graph as a trace that spells out its dependencies, so that a rewritten one can be replayed.

use std::path::Path;

use longpole_trace::{Action, Call, Draft, Error, Handle, Io, NO_HANDLE, Task, TaskId};
use rustc_hash::FxHashMap;

use crate::{Graph, Step, StepKind, flags};

impl Graph {
    /// `open_flags` are those of the original graph, since a remedy may have dropped an `open`.
    pub fn save(&self, folder: &Path, open_flags: &[u32]) -> Result<(), Error> {
        let mut draft = Draft::default();
        (draft.manifest.hosts, draft.files) = (self.trace.hosts.clone(), self.trace.files.clone());
        // The graph's times are from the trace's start already.
        draft.manifest.hosts.iter_mut().for_each(|host| host.zero = 0);
        let mut handles = 1..;
        for (task, sequence) in self.trace.tasks.iter().zip(&self.sequences) {
            let id = draft.add_task(task.name.clone(), task.host);
            draft.tasks[id as usize] = Task { start: sequence.start, end: sequence.end, ..task.clone() };
            add_steps(&mut draft, id, &sequence.steps, self, open_flags, &mut handles);
        }
        draft.save(folder)
    }
}

/// Each task opens what it uses, since a remedy may have moved its calls away from their `open`.
fn add_steps(
    draft: &mut Draft,
    task: TaskId,
    steps: &[Step],
    graph: &Graph,
    open_flags: &[u32],
    handles: &mut impl Iterator<Item = Handle>,
) {
    let uses = steps.iter().enumerate().filter_map(|(index, step)| Some((step.io()?.handle, index)));
    let (last_uses, mut own) = (uses.collect::<FxHashMap<_, _>>(), FxHashMap::default());
    for (index, &Step { start, end, kind }) in steps.iter().enumerate() {
        let action = match kind {
            StepKind::Io(io) if io.handle == NO_HANDLE => Action::Io(io),
            StepKind::Io(io) => {
                let is_open = own.contains_key(&io.handle);
                match io.call {
                    Call::Inherit { .. } | Call::Duplicate { .. } => continue,
                    Call::Close if !is_open || last_uses[&io.handle] != index => continue,
                    _ => (),
                }
                let handle = *own.entry(io.handle).or_insert_with(|| handles.next().unwrap_or(NO_HANDLE));
                if !is_open && !matches!(io.call, Call::Open { .. }) {
                    let flags = open_flags[io.handle as usize] & flags::LASTING;
                    let call = Call::Open { flags, mode: 0, size: 0 };
                    draft.push(task, start, start, Action::Io(Io { handle, call, result: 0, ..io }));
                }
                Action::Io(Io { handle, ..io })
            }
            StepKind::Signal(gate) => Action::Signal { key: gate.into() },
            StepKind::Wait(gate) => Action::Wait { key: gate.into(), origin: graph.gate(gate).origin },
            StepKind::Blocked(on) => Action::Blocked { on },
            StepKind::Poll | StepKind::Job(_) | StepKind::UnmovedIo => continue,
        };
        draft.push(task, start, end, action);
    }
}
