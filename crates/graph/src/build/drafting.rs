//! Turns one node's events into steps, whose signals and waits have no gates yet.

use longpole_trace::{
    Action, Collective, Envelope, Error, Event, Nanos, NodeId, Obstacle, Origin, Phase, Trace,
};

use super::loom::LOOSE;
use crate::{Course, Deed, Place, Step};

/// The signals and waits of one node, with what is needed to match them.
#[derive(Default)]
pub struct LooseEnds {
    pub sends: Vec<Send>,
    pub receives: Vec<Receive>,
    /// By serial: the posts of non-blocking receives, and the waits of sends.
    pub posts: Vec<(u64, Place)>,
    pub send_ends: Vec<(u64, Place)>,
    pub entries: Vec<(Collective, Place)>,
    pub spawns: Vec<(NodeId, Place)>,
    pub joins: Vec<(NodeId, Place)>,
    pub launches: Vec<(u32, Place)>,
    pub job_waits: Vec<(u32, Place)>,
    pub blocked: Vec<Place>,
    pub keyed_signals: Vec<(u64, Place)>,
    pub keyed_waits: Vec<(u64, Origin, Place)>,
}

pub struct Send {
    pub envelope: Envelope,
    pub serial: u64,
    pub signal: Place,
    pub blocking: bool,
    pub synchronous: bool,
}

pub struct Receive {
    pub envelope: Envelope,
    pub serial: u64,
    pub wait: Place,
    pub only_looks: bool,
}

/// The first step is a wait for whoever started the node, and the last a signal for whoever awaits its end.
pub fn draft(trace: &Trace, node: NodeId) -> Result<(Course, LooseEnds), Error> {
    let (start, end) = (trace.nodes[node as usize].start, trace.nodes[node as usize].end);
    let (mut steps, mut ends) = (Steps { node, steps: Vec::new() }, LooseEnds::default());
    steps.push(start, start, Deed::Wait(LOOSE));
    for event in trace.events(node) {
        ends.note(event?, &mut steps);
    }
    steps.signal(end);
    steps.steps.shrink_to_fit();
    Ok((Course { start, end, steps: steps.steps }, ends))
}

struct Steps {
    node: NodeId,
    steps: Vec<Step>,
}

impl Steps {
    #[inline]
    fn push(&mut self, start: Nanos, end: Nanos, deed: Deed) -> Place {
        self.steps.push(Step { start, end, deed });
        Place { node: self.node, step: self.steps.len() as u32 - 1 }
    }

    fn signal(&mut self, at: Nanos) -> Place {
        self.push(at, at, Deed::Signal(LOOSE))
    }

    /// The first of a call's several waits has all its time, but any of them may be the one that held it up.
    fn wait(&mut self, event: &Event) -> Place {
        let same_call = |last: &&Step| matches!(last.deed, Deed::Wait(_)) && last.end == event.end;
        let start = self.steps.last().filter(same_call).map_or(event.start, |last| last.start);
        self.push(start, event.end, Deed::Wait(LOOSE))
    }
}

impl LooseEnds {
    #[inline]
    fn note(&mut self, event: Event, steps: &mut Steps) {
        let Event { start, end, action } = event;
        match action {
            Action::Io(io) => _ = steps.push(start, end, Deed::Io(io)),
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
            Action::Blocked { on: Obstacle::Peer } => _ = steps.push(start, end, Deed::Poll),
            Action::Blocked { on } => self.blocked.push(steps.push(start, end, Deed::Blocked(on))),
        }
    }
}
