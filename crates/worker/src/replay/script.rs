//! All that one process needs in order to run its tasks. The mode is decided here, and is gone afterwards.

use std::mem;

use longpole_graph::{Confined, GateId, Graph, Sequence, Step, StepKind, Turns};
use longpole_trace::{Call, FileId, Handle, Io, Layout, NO_HANDLE, Origin, Style, TaskId};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::mappings::WRITE_CHUNK;
use super::placement::Placement;
use super::queues::{self, QueuePlan};
use super::routing::{LatchId, Part, Route, Routing};
use super::settings::{Mode, Settings};
use super::transfers::COPY_CHUNK;
use crate::clock::Nanos;

/// Programs offer a read far more room than it can fill. A short one asks for no more than a multiple of this.
const READ_ROOM: u64 = 16 << 20;

#[derive(Default, Serialize, Deserialize)]
pub struct Script {
    pub threads: Vec<ThreadScript>,
    pub routes: Vec<Route>,
    /// Lists of operations, each of which is done by whichever thread comes next.
    pub turns: Vec<Vec<Operation>>,
    /// Files and handles are numbered anew for each process.
    pub paths: Vec<Confined>,
    /// By handle: how many tasks use it. The last to let go closes it.
    pub holders: Vec<u32>,
    /// By handle, for files that must be given theirs.
    pub layouts: FxHashMap<Handle, Layout>,
    /// One for each task that submits to libaio or io_uring.
    pub queues: Vec<QueuePlan>,
    /// Whether pauses count from the start of the run.
    pub is_timed: bool,
    pub spins: bool,
}

/// One thread's part.
#[derive(Default, Serialize, Deserialize)]
pub struct ThreadScript {
    pub instructions: Vec<Instruction>,
    pub buffer_bytes: u64,
    /// All its handles, if no other thread uses any of them.
    pub own_handles: Option<FxHashSet<Handle>>,
}

#[derive(Serialize, Deserialize)]
pub struct Instruction {
    pub pause: Nanos,
    pub operation: Operation,
}

#[derive(Serialize, Deserialize)]
pub enum Operation {
    Io(Io),
    /// A call on the script's queue of this number.
    Queued(Io, u32),
    /// A close that the program left to its exit.
    Release(Handle),
    Signal(LatchId),
    /// MPI polls while it waits, which takes the processor from the file system's own work.
    Wait {
        latch: LatchId,
        polls: bool,
    },
    /// Does the next operation of this list of turns.
    TakeTurn(u32),
    /// Only as such an operation: goes on with a job, from this instruction of this thread's.
    Jump {
        thread: u32,
        instruction: u32,
    },
    Nothing,
}

impl Operation {
    fn io(&self) -> Option<Io> {
        if let Self::Io(io) | Self::Queued(io, _) = *self { Some(io) } else { None }
    }
}

/// One for each process. It uses up the graph's steps, so that the two are never in memory together.
pub fn write(graph: &mut Graph, placement: &Placement, settings: &Settings, spins: bool) -> Vec<Script> {
    // Without the order of files and processes, even a baseline would read what is not there yet.
    let is_kept = |gate| {
        settings.mode == Mode::Causal || matches!(graph.gate(gate).origin, Origin::File | Origin::Process)
    };
    let mut routing = Routing::new(graph, &placement.process_of, placement.threads.len(), is_kept);
    let (zero, routes) = (graph.span().start, mem::take(&mut routing.routes));
    let write_one = |(process, (threads, routes)): (usize, (&Vec<Vec<TaskId>>, Vec<Route>))| {
        let script = Script {
            routes,
            holders: vec![0],
            is_timed: settings.mode == Mode::Timed,
            spins,
            ..Script::default()
        };
        let (files, handles, turns, queues) = Default::default();
        let routing = &routing;
        let mut writer =
            Writer { graph, settings, routing, process, zero, script, files, handles, turns, queues };
        for tasks in threads {
            let mut thread = ThreadScript::default();
            tasks.iter().for_each(|&task| writer.add(task, &mut thread));
            writer.script.threads.push(thread);
        }
        writer.script.turns = writer.turns.into_lists();
        find_own_handles(&mut writer.script);
        equip_workers(&mut writer.script);
        writer.script
    };
    placement.threads.iter().zip(routes).enumerate().map(write_one).collect()
}

struct Writer<'a> {
    graph: &'a mut Graph,
    settings: &'a Settings,
    routing: &'a Routing,
    process: usize,
    zero: Nanos,
    script: Script,
    files: FxHashMap<FileId, FileId>,
    handles: FxHashMap<Handle, Handle>,
    turns: Turns<Operation>,
    /// By submitter: the number of its queue, and its requests that it has not reaped itself.
    queues: FxHashMap<TaskId, (u32, u32)>,
}

impl Writer<'_> {
    fn add(&mut self, task: TaskId, thread: &mut ThreadScript) {
        let source = &mut self.graph.sequences[task as usize];
        let sequence = Sequence { steps: mem::take(&mut source.steps), ..*source };
        let origin = |step: &Step| match step.kind {
            StepKind::Wait(gate) => Some(self.graph.gate(gate).origin),
            _ => None,
        };
        let was_started = sequence
            .steps
            .first()
            .is_some_and(|step| step.start == sequence.start && origin(step) == Some(Origin::Process));
        let (first, mut pause) =
            (thread.instructions.len(), if was_started { 0 } else { sequence.start - self.zero });
        let mut job_start = first;
        thread.instructions.reserve(sequence.steps.len() + 2);
        for (computation, step) in sequence.paced() {
            pause = pause.saturating_add(self.scaled(computation));
            let operation = match step.kind {
                StepKind::Io(io) => Some(self.call(task, io)),
                StepKind::Signal(gate) => self.part(gate).map(|part| Operation::Signal(part.signalled)),
                StepKind::Wait(gate) => self.part(gate).map(|part| Operation::Wait {
                    latch: part.awaited,
                    polls: self.graph.gate(gate).origin == Origin::Mpi,
                }),
                StepKind::Job(_) if self.settings.mode == Mode::Causal => {
                    self.release_handles(thread, job_start);
                    job_start = thread.instructions.len() + 1;
                    Some(Operation::Jump {
                        thread: self.script.threads.len() as u32,
                        instruction: job_start as u32,
                    })
                }
                StepKind::Poll | StepKind::Blocked(_) | StepKind::Job(_) | StepKind::UnmovedIo => None,
            };
            let operation = operation.map(|operation| self.in_turn(step, operation));
            pause = pause.saturating_add(self.fixed_wait(step));
            thread.instructions.extend(
                operation.map(|operation| self.instruction(mem::take(&mut pause), step.start, operation)),
            );
        }
        thread.instructions.push(self.instruction(
            pause.saturating_add(self.scaled(sequence.tail())),
            sequence.end,
            Operation::Nothing,
        ));
        self.release_handles(thread, job_start);
        thread.buffer_bytes = thread.buffer_bytes.max(pair_copies(&mut thread.instructions[first..]));
    }

    fn in_turn(&mut self, step: &Step, operation: Operation) -> Operation {
        match self.graph.turn(step.kind).filter(|_| self.settings.mode == Mode::Causal) {
            Some(turn) => Operation::TakeTurn(self.turns.add(turn, operation)),
            None => operation,
        }
    }

    /// Ends a task, or a job, whose instructions begin at `first`.
    fn release_handles(&mut self, thread: &mut ThreadScript, first: usize) {
        let still_held = self.keep_last_closes(&mut thread.instructions[first..]);
        let release = |handle| Instruction { pause: 0, operation: Operation::Release(handle) };
        thread.instructions.extend(still_held.into_iter().map(release));
    }

    /// The waiting that is replayed as a pause. A launcher's or a parent's never is: it spans the whole run.
    fn fixed_wait(&self, step: &Step) -> Nanos {
        let is_fixed = match step.kind {
            StepKind::Blocked(_) | StepKind::UnmovedIo => true,
            StepKind::Io(_) => false,
            StepKind::Wait(gate) if self.graph.gate(gate).origin == Origin::Process => false,
            _ => self.settings.mode == Mode::ThinkLimited,
        };
        if is_fixed { step.length() } else { 0 }
    }

    fn part(&self, gate: GateId) -> Option<&Part> {
        self.routing.parts.get(&(gate, self.process))
    }

    fn scaled(&self, time: Nanos) -> Nanos {
        (time as f64 * self.settings.compute_scale) as Nanos
    }

    fn instruction(&self, pause: Nanos, at: Nanos, operation: Operation) -> Instruction {
        let pause = match self.settings.mode {
            Mode::Causal | Mode::ThinkLimited => pause,
            Mode::Afap => 0,
            Mode::Timed => self.scaled(at - self.zero),
        };
        Instruction { pause, operation }
    }

    fn call(&mut self, task: TaskId, io: Io) -> Operation {
        let io = self.localise(io);
        let submitter = match io.call {
            Call::Reap { submitter, .. } => submitter,
            _ if matches!(io.call.style(), Some(Style::Libaio | Style::Uring)) => task,
            _ => return Operation::Io(io),
        };
        let (number, under_way) = self.queues.entry(submitter).or_insert_with(|| {
            self.script.queues.push(QueuePlan { style: Style::Libaio, depth: 1, buffer_bytes: 0 });
            (self.script.queues.len() as u32 - 1, 0)
        });
        if let Call::Read { length, style, .. } | Call::Write { length, style, .. } = io.call {
            *under_way += 1;
            let plan = &mut self.script.queues[*number as usize];
            let depth = plan.depth.max(*under_way).min(queues::DEEPEST);
            *plan = QueuePlan { style, depth, buffer_bytes: plan.buffer_bytes.max(length) };
        } else if submitter == task {
            *under_way = under_way.saturating_sub(1);
        }
        Operation::Queued(io, *number)
    }

    fn localise(&mut self, mut io: Io) -> Io {
        let moved = io.result.max(0) as u64;
        match &mut io.call {
            Call::Rename { to } | Call::Link { to } => *to = self.file(*to),
            Call::Read { length, .. }
                if self.graph.file_set.descriptions[io.handle as usize].reads_by_luck =>
            {
                *length = moved
            }
            Call::Read { length, .. } => {
                *length = (*length).clamp(moved, (moved + 1).next_multiple_of(READ_ROOM))
            }
            // The program has written the rest in a call of its own.
            Call::Write { length, .. } => *length = moved,
            _ => (),
        }
        io.file = self.file(io.file);
        if io.handle != NO_HANDLE {
            let layout = &self.graph.file_set.descriptions[io.handle as usize].layout;
            io.handle = *self.handles.entry(io.handle).or_insert_with(|| {
                let handle = self.script.holders.len() as Handle;
                self.script.holders.push(0);
                if self.settings.layouts.iter().any(|(given, _)| given == layout) {
                    self.script.layouts.insert(handle, layout.clone());
                }
                handle
            });
        }
        io
    }

    fn file(&mut self, file: FileId) -> FileId {
        *self.files.entry(file).or_insert_with(|| {
            self.script.paths.push(self.graph.file_set.paths[file as usize].clone());
            self.script.paths.len() as FileId - 1
        })
    }

    /// Leaves a task one close for each handle, as its last use. Returns the handles that have none.
    fn keep_last_closes(&mut self, instructions: &mut [Instruction]) -> Vec<Handle> {
        let (mut seen, mut unclosed) = (FxHashSet::from_iter([NO_HANDLE]), Vec::new());
        for instruction in instructions.iter_mut().rev() {
            let Some(Io { handle, call, .. }) = instruction.operation.io() else { continue };
            if seen.insert(handle) {
                self.script.holders[handle as usize] += 1;
                unclosed.extend((call != Call::Close).then_some(handle));
            } else if call == Call::Close {
                instruction.operation = Operation::Nothing;
            }
        }
        unclosed
    }
}

fn find_own_handles(script: &mut Script) {
    let (mut users, mut used) = (vec![0; script.holders.len()], Vec::new());
    for thread in &script.threads {
        let mut handles = FxHashSet::default();
        for instruction in &thread.instructions {
            let Some(Io { handle, call, .. }) = instruction.operation.io() else { continue };
            users[handle as usize] += u32::from(handle != NO_HANDLE && handles.insert(handle));
            // The C library's threads make these calls.
            if call.style() == Some(Style::Asynchronous) {
                users[handle as usize] = 2;
            }
        }
        used.push(handles);
    }
    for (thread, handles) in script.threads.iter_mut().zip(used) {
        thread.own_handles = handles.iter().all(|&handle| users[handle as usize] == 1).then_some(handles);
    }
}

/// A worker of a pool may get any of its jobs, and so needs the files and the buffer of all.
fn equip_workers(script: &mut Script) {
    for list in &script.turns {
        let worker = |entry: &Operation| {
            if let &Operation::Jump { thread, .. } = entry { Some(thread as usize) } else { None }
        };
        let workers: FxHashSet<_> = list.iter().filter_map(worker).collect();
        let buffer_bytes =
            workers.iter().map(|&thread| script.threads[thread].buffer_bytes).max().unwrap_or(0);
        for thread in workers {
            (script.threads[thread].buffer_bytes, script.threads[thread].own_handles) = (buffer_bytes, None);
        }
    }
}

/// Makes an ordinary call of a copy's half whose other end was a pipe. Returns the size of buffer needed.
fn pair_copies(instructions: &mut [Instruction]) -> u64 {
    let mut calls = instructions
        .iter_mut()
        .filter_map(
            |instruction| if let Operation::Io(io) = &mut instruction.operation { Some(io) } else { None },
        )
        .peekable();
    let mut buffer_bytes = 0;
    while let Some(io) = calls.next() {
        let is_other_half = |next: &&mut Io| {
            matches!(next.call, Call::Write { style: Style::Copy, .. }) && next.result == io.result
        };
        if matches!(io.call, Call::Read { style: Style::Copy, .. }) && calls.next_if(is_other_half).is_some()
        {
            buffer_bytes = buffer_bytes.max(COPY_CHUNK.min(io.result.max(0) as u64));
        } else if let Call::Read { length, style, .. } | Call::Write { length, style, .. } = &mut io.call {
            buffer_bytes = buffer_bytes.max(if *style == Style::Mapped { WRITE_CHUNK } else { *length });
            if *style == Style::Copy {
                *style = Style::Positional;
            }
        }
    }
    buffer_bytes
}
