//! Turns one task's events into steps, whose signals and waits have no gates yet.

use longpole_trace::{
    Action, Collective, Envelope, Error, Event, Nanos, Obstacle, Origin, Phase, TaskId, Trace,
};

use super::builder::NO_GATE;
use super::channels::Use;
use crate::selection::Copies;
use crate::{Sequence, Step, StepId, StepKind};

/// The signals and waits of one task, with what is needed to match them.
#[derive(Default)]
pub struct Endpoints {
    pub sends: Vec<Send>,
    pub receives: Vec<Receive>,
    /// By serial: the posts of non-blocking receives, and the waits of sends.
    pub posts: Vec<(u64, StepId)>,
    pub send_ends: Vec<(u64, StepId)>,
    pub entries: Vec<(Collective, StepId)>,
    pub spawns: Vec<(TaskId, StepId)>,
    pub joins: Vec<(TaskId, StepId)>,
    pub launches: Vec<(u32, StepId)>,
    pub job_waits: Vec<(u32, StepId)>,
    pub exchanges: Vec<Use>,
    pub keyed_signals: Vec<(u64, StepId)>,
    pub keyed_waits: Vec<(u64, Origin, StepId)>,
}

pub struct Send {
    pub envelope: Envelope,
    pub serial: u64,
    pub signal: StepId,
    pub blocking: bool,
    pub synchronous: bool,
}

pub struct Receive {
    pub envelope: Envelope,
    pub serial: u64,
    pub wait: StepId,
    pub only_looks: bool,
}

/// The first step is a wait for whoever started the task, and the last a signal for whoever awaits its end.
pub fn draft(trace: &Trace, task: TaskId, copies: &Copies) -> Result<(Sequence, Endpoints), Error> {
    let (start, end) = (trace.tasks[task as usize].start, trace.tasks[task as usize].end);
    let (mut steps, mut ends) = (Steps { task, steps: Vec::new() }, Endpoints::default());
    steps.push(start, start, StepKind::Wait(NO_GATE));
    for event in trace.events(task) {
        let event = event?;
        match copies.replace(&event) {
            Some(events) => events.for_each(|event| ends.note(event, &mut steps)),
            None => ends.note(event, &mut steps),
        }
    }
    steps.signal(end);
    steps.steps.shrink_to_fit();
    Ok((Sequence { start, end, steps: steps.steps }, ends))
}

struct Steps {
    task: TaskId,
    steps: Vec<Step>,
}

impl Steps {
    #[inline]
    fn push(&mut self, start: Nanos, end: Nanos, kind: StepKind) -> StepId {
        self.steps.push(Step { start, end, kind });
        StepId { task: self.task, step: self.steps.len() as u32 - 1 }
    }

    fn signal(&mut self, at: Nanos) -> StepId {
        self.push(at, at, StepKind::Signal(NO_GATE))
    }

    /// The first of a call's several waits has all its time, but any of them may be the one that held it up.
    fn wait(&mut self, event: &Event) -> StepId {
        let same_call = |last: &&Step| matches!(last.kind, StepKind::Wait(_)) && last.end == event.end;
        let start = self.steps.last().filter(same_call).map_or(event.start, |last| last.start);
        self.push(start, event.end, StepKind::Wait(NO_GATE))
    }
}

impl Endpoints {
    #[inline]
    fn note(&mut self, event: Event, steps: &mut Steps) {
        let Event { start, end, action } = event;
        match action {
            Action::Io(io) => _ = steps.push(start, end, StepKind::Io(io)),
            Action::Spawn { child } => self.spawns.push((child, steps.signal(start))),
            Action::Join { child } => self.joins.push((child, steps.wait(&event))),
            Action::Launch { job } => self.launches.push((job, steps.signal(start))),
            Action::AwaitJob { job } => self.job_waits.push((job, steps.wait(&event))),
            Action::Send { envelope, serial, blocking, synchronous } => {
                self.sends.push(Send {
                    envelope,
                    serial,
                    signal: steps.signal(start),
                    blocking,
                    synchronous,
                });
                if blocking {
                    steps.wait(&event);
                }
            }
            Action::SendEnd { serial } => self.send_ends.push((serial, steps.wait(&event))),
            Action::ReceiveStart { serial } => self.posts.push((serial, steps.signal(start))),
            Action::Receive { envelope, serial } | Action::Probe { envelope, serial } => {
                let only_looks = matches!(action, Action::Probe { .. });
                self.receives.push(Receive { envelope, serial, wait: steps.wait(&event), only_looks });
            }
            Action::Collective(part) => {
                let first = if part.phase == Phase::End { steps.wait(&event) } else { steps.signal(start) };
                if part.phase == Phase::Whole {
                    steps.wait(&event);
                }
                self.entries.push((part, first));
            }
            Action::Signal { key } => self.keyed_signals.push((key, steps.signal(start))),
            Action::Wait { key, origin } => self.keyed_waits.push((key, origin, steps.wait(&event))),
            Action::Exchange(exchange) => {
                let wait = StepKind::Wait(NO_GATE);
                let (signal, wait) = if exchange.verb.acts_at_once() {
                    (steps.signal(start), steps.push(start, end, wait))
                } else {
                    let wait = steps.push(start, end, wait);
                    (steps.signal(end), wait)
                };
                self.exchanges.push(Use::new(exchange, (start, end), signal, wait));
            }
            Action::Blocked { on: Obstacle::Peer } => _ = steps.push(start, end, StepKind::Poll),
            Action::Blocked { on } => _ = steps.push(start, end, StepKind::Blocked(on)),
        }
    }
}
