//! All that one process needs in order to play its nodes. The mode is decided here, and is gone afterwards.

use std::mem;

use longpole_graph::{Confined, Course, Deed, GateId, Graph, Step};
use longpole_trace::{Call, FileId, Handle, Io, NO_HANDLE, NodeId, Origin, Style};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::casting::Casting;
use super::transfers::COPY_CHUNK;
use super::wiring::{LatchId, Part, Wire, Wiring};
use super::{Mode, Plan};
use crate::clock::Nanos;

/// Programs offer a read far more room than it can fill. A short one asks for no more than a multiple of this.
const READ_ROOM: u64 = 16 << 20;

#[derive(Default, Serialize, Deserialize)]
pub struct Script {
    pub roles: Vec<Role>,
    pub wires: Vec<Wire>,
    /// Files and handles are numbered anew for each process.
    pub paths: Vec<Confined>,
    /// By handle: how many nodes use it. The last to let go closes it.
    pub holders: Vec<u32>,
    /// Whether pauses count from the start of the run.
    pub is_timed: bool,
    pub spins: bool,
}

/// One thread's part.
#[derive(Default, Serialize, Deserialize)]
pub struct Role {
    pub cues: Vec<Cue>,
    pub buffer_bytes: u64,
    /// All its handles, if no other thread uses any of them.
    pub own_handles: Option<FxHashSet<Handle>>,
}

#[derive(Serialize, Deserialize)]
pub struct Cue {
    pub pause: Nanos,
    pub act: Act,
}

#[derive(Serialize, Deserialize)]
pub enum Act {
    Io(Io),
    /// A close that the program left to its exit.
    LetGo(Handle),
    Signal(LatchId),
    /// MPI polls while it waits, which takes the processor from the file system's own work.
    Wait {
        latch: LatchId,
        polls: bool,
    },
    Nothing,
}

/// One for each seat. It uses up the graph's steps, so that the two are never in memory together.
pub fn write(graph: &mut Graph, casting: &Casting, plan: &Plan, spins: bool) -> Vec<Script> {
    // Without the order of files and processes, even a baseline would read what is not there yet.
    let is_kept =
        |gate| plan.mode == Mode::Causal || matches!(graph.gate(gate).origin, Origin::File | Origin::Process);
    let mut wiring = Wiring::new(graph, &casting.seat_of, casting.threads.len(), is_kept);
    let (zero, wires) = (graph.span().start, mem::take(&mut wiring.wires));
    let write_one = |(seat, (threads, wires)): (usize, (&Vec<Vec<NodeId>>, Vec<Wire>))| {
        let script = Script {
            wires,
            holders: vec![0],
            is_timed: plan.mode == Mode::Timed,
            spins,
            ..Script::default()
        };
        let (files, handles) = Default::default();
        let mut writer = Writer { graph, plan, wiring: &wiring, seat, zero, script, files, handles };
        for nodes in threads {
            let mut role = Role::default();
            nodes.iter().for_each(|&node| writer.add(node, &mut role));
            writer.script.roles.push(role);
        }
        find_own_handles(&mut writer.script);
        writer.script
    };
    casting.threads.iter().zip(wires).enumerate().map(write_one).collect()
}

struct Writer<'a> {
    graph: &'a mut Graph,
    plan: &'a Plan,
    wiring: &'a Wiring,
    seat: usize,
    zero: Nanos,
    script: Script,
    files: FxHashMap<FileId, FileId>,
    handles: FxHashMap<Handle, Handle>,
}

impl Writer<'_> {
    fn add(&mut self, node: NodeId, role: &mut Role) {
        let source = &mut self.graph.courses[node as usize];
        let course = Course { steps: mem::take(&mut source.steps), ..*source };
        let origin = |step: &Step| match step.deed {
            Deed::Wait(gate) => Some(self.graph.gate(gate).origin),
            _ => None,
        };
        let was_started = course
            .steps
            .first()
            .is_some_and(|step| step.start == course.start && origin(step) == Some(Origin::Process));
        let (first, mut pause) = (role.cues.len(), if was_started { 0 } else { course.start - self.zero });
        role.cues.reserve(course.steps.len() + 2);
        for (computation, step) in course.paced() {
            pause = pause.saturating_add(self.scaled(computation));
            let act = match step.deed {
                Deed::Io(io) => Some(Act::Io(self.localise(io))),
                Deed::Signal(gate) => self.part(gate).map(|part| Act::Signal(part.signalled)),
                Deed::Wait(gate) => self.part(gate).map(|part| Act::Wait {
                    latch: part.awaited,
                    polls: self.graph.gate(gate).origin == Origin::Mpi,
                }),
                Deed::Poll | Deed::Blocked(_) => None,
            };
            pause = pause.saturating_add(self.fixed_wait(step));
            role.cues.extend(act.map(|act| self.cue(mem::take(&mut pause), step.start, act)));
        }
        role.cues.push(self.cue(pause.saturating_add(self.scaled(course.tail())), course.end, Act::Nothing));
        let still_held = self.keep_last_closes(&mut role.cues[first..]);
        role.cues.extend(still_held.into_iter().map(|handle| Cue { pause: 0, act: Act::LetGo(handle) }));
        role.buffer_bytes = role.buffer_bytes.max(pair_copies(&mut role.cues[first..]));
    }

    /// The waiting that is replayed as a pause. A launcher's or a parent's never is: it spans the whole run.
    fn fixed_wait(&self, step: &Step) -> Nanos {
        let is_fixed = match step.deed {
            Deed::Blocked(_) => true,
            Deed::Io(_) => false,
            Deed::Wait(gate) if self.graph.gate(gate).origin == Origin::Process => false,
            _ => self.plan.mode == Mode::ThinkLimited,
        };
        if is_fixed { step.length() } else { 0 }
    }

    fn part(&self, gate: GateId) -> Option<&Part> {
        self.wiring.parts.get(&(gate, self.seat))
    }

    fn scaled(&self, time: Nanos) -> Nanos {
        (time as f64 * self.plan.compute_scale) as Nanos
    }

    fn cue(&self, pause: Nanos, at: Nanos, act: Act) -> Cue {
        let pause = match self.plan.mode {
            Mode::Causal | Mode::ThinkLimited => pause,
            Mode::Afap => 0,
            Mode::Timed => self.scaled(at - self.zero),
        };
        Cue { pause, act }
    }

    fn localise(&mut self, mut io: Io) -> Io {
        let moved = io.result.max(0) as u64;
        match &mut io.call {
            Call::Rename { to } | Call::Link { to } => *to = self.file(*to),
            Call::Read { length, .. } if self.graph.stage.descriptions[io.handle as usize].reads_by_luck => {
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
            io.handle = *self.handles.entry(io.handle).or_insert_with(|| {
                self.script.holders.push(0);
                self.script.holders.len() as Handle - 1
            });
        }
        io
    }

    fn file(&mut self, file: FileId) -> FileId {
        *self.files.entry(file).or_insert_with(|| {
            self.script.paths.push(self.graph.stage.paths[file as usize].clone());
            self.script.paths.len() as FileId - 1
        })
    }

    /// Leaves a node one close for each handle, as its last use. Returns the handles that have none.
    fn keep_last_closes(&mut self, cues: &mut [Cue]) -> Vec<Handle> {
        let (mut seen, mut unclosed) = (FxHashSet::from_iter([NO_HANDLE]), Vec::new());
        for cue in cues.iter_mut().rev() {
            let Act::Io(Io { handle, call, .. }) = cue.act else { continue };
            if seen.insert(handle) {
                self.script.holders[handle as usize] += 1;
                unclosed.extend((call != Call::Close).then_some(handle));
            } else if call == Call::Close {
                cue.act = Act::Nothing;
            }
        }
        unclosed
    }
}

fn find_own_handles(script: &mut Script) {
    let (mut users, mut used) = (vec![0; script.holders.len()], Vec::new());
    for role in &script.roles {
        let mut handles = FxHashSet::default();
        for cue in &role.cues {
            let Act::Io(Io { handle, call, .. }) = cue.act else { continue };
            users[handle as usize] += u32::from(handle != NO_HANDLE && handles.insert(handle));
            // The C library's threads make these calls.
            if let Call::Read { style: Style::Asynchronous, .. }
            | Call::Write { style: Style::Asynchronous, .. } = call
            {
                users[handle as usize] = 2;
            }
        }
        used.push(handles);
    }
    for (role, handles) in script.roles.iter_mut().zip(used) {
        role.own_handles = handles.iter().all(|&handle| users[handle as usize] == 1).then_some(handles);
    }
}

/// Makes an ordinary call of a copy's half whose other end was a pipe. Returns the size of buffer needed.
fn pair_copies(cues: &mut [Cue]) -> u64 {
    let mut calls = cues
        .iter_mut()
        .filter_map(|cue| if let Act::Io(io) = &mut cue.act { Some(io) } else { None })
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
            buffer_bytes = buffer_bytes.max(*length);
            if *style == Style::Copy {
                *style = Style::Positional;
            }
        }
    }
    buffer_bytes
}
