//! Records of MPI and of waiting, which need no context to become events.

use std::collections::BTreeSet;

use longpole_trace::{Action, Collective, Envelope, Flow, Obstacle, Phase, TaskName};

use super::output::Output;
use crate::raw::Raw;

#[inline]
pub fn action(raw: Raw) -> Option<Action> {
    let envelope = |communicator: i64, from: i64, to: i64, tag: i64| Envelope {
        communicator: communicator as u64,
        from: from as u32,
        to: to as u32,
        tag: tag as u32,
    };
    Some(match raw {
        Raw::Blocked { obstacle } => Action::Blocked { on: Obstacle::from_code(obstacle as u64)? },
        Raw::Send { communicator, from, to, tag, serial, blocking, synchronous } => Action::Send {
            envelope: envelope(communicator, from, to, tag),
            serial: serial as u64,
            blocking: blocking != 0,
            synchronous: synchronous != 0,
        },
        Raw::SendEnd { serial } => Action::SendEnd { serial: serial as u64 },
        Raw::ReceiveStart { serial } => Action::ReceiveStart { serial: serial as u64 },
        Raw::Receive { communicator, from, to, tag, serial, only_probed } => {
            let (envelope, serial) = (envelope(communicator, from, to, tag), serial as u64);
            if only_probed == 0 {
                Action::Receive { envelope, serial }
            } else {
                Action::Probe { envelope, serial }
            }
        }
        Raw::Collective { communicator, sequence, member, size, flow, root, phase } => {
            Action::Collective(Collective {
                communicator: communicator as u64,
                sequence: sequence as u64,
                member: member as u32,
                size: size as u32,
                flow: Flow::from_code(flow as u64)?,
                root: root as u32,
                phase: Phase::from_code(phase as u64)?,
            })
        }
        _ => return None,
    })
}

/// The ranks that no known launcher started, as when `longpole trace` is itself run on each rank.
#[derive(Default)]
pub struct Worlds {
    seen: BTreeSet<i64>,
    ranks: i64,
}

impl Worlds {
    pub fn note(&mut self, task: &TaskName, rank: i64, ranks: i64) {
        if task.job == 0 {
            self.seen.insert(rank);
            self.ranks = self.ranks.max(ranks);
        }
    }

    pub fn finish(&self, out: &mut Output) {
        for rank in (0..self.ranks).filter(|rank| !self.seen.contains(rank)) {
            out.gap("missing_ranks", TaskName::of_rank(1, rank as u32).to_string());
        }
    }
}
