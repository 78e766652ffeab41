//! The client's caches during one run, which stand in front of the storage's queues.

use serde::Deserialize;

use crate::subjects::{Subject, SubjectId};

/// What the client does with the requests of one demand.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case", tag = "role")]
pub enum Role {
    Passes,
    /// It answers in the time `hit` for a `lifetime` after the storage last did.
    LooksUp {
        hit: f64,
        lifetime: f64,
    },
    /// It need not ask for the attributes if a look-up has just brought them.
    Refreshes,
    /// It knows the name from then on.
    MakesName,
    /// It knows all names in the directory from then on.
    Lists,
    /// It may begin a read so long `ahead`, once the one before is done. The caller needs at least `hit`.
    ReadsAhead {
        hit: f64,
        ahead: f64,
    },
    /// This `share` of a write goes on in the background, after the earlier ones to the file.
    WritesBack {
        share: f64,
    },
    /// A write takes only `hit`, until its task has left more than `room` of work for the background.
    Buffers {
        hit: f64,
        room: f64,
    },
    /// It first waits for the file's writes.
    Flushes,
}

impl Role {
    /// Whether it depends on what other tasks have done by then.
    pub fn is_shared(self) -> bool {
        matches!(self, Self::LooksUp { .. } | Self::MakesName | Self::Lists)
    }
}

#[derive(Clone, Copy)]
struct State {
    /// When the name was learnt, or when the transfers so far are done.
    ready: f64,
    listed: f64,
    unlocked: f64,
}

/// A request that the storage serves.
pub struct Served {
    /// Its time with no one else there.
    pub alone: f64,
    pub end: f64,
}

pub struct Client<'a> {
    subjects: &'a [Subject],
    states: Vec<State>,
}

impl<'a> Client<'a> {
    pub fn new(subjects: &'a [Subject]) -> Self {
        let never = f64::NEG_INFINITY;
        Self {
            subjects,
            states: vec![State { ready: never, listed: never, unlocked: never }; subjects.len()],
        }
    }

    /// When the call returns. `storage` serves a request that reaches it at some time.
    ///
    /// If it `locks`, it runs alone in its directory or file, as far as this host is concerned.
    #[inline]
    pub fn serve(
        &mut self,
        (role, locks): (Role, bool),
        subject: SubjectId,
        arrival: f64,
        storage: impl FnOnce(f64) -> Served,
    ) -> f64 {
        let Subject { parent, task } = self.subjects[subject as usize];
        let [own, parent, task] = [subject, parent, task].map(|subject| subject as usize);
        let ready = self.states[own].ready;
        let start = match role {
            Role::LooksUp { hit, lifetime } => {
                let learnt = ready.max(self.states[parent].listed);
                if arrival < learnt + lifetime && lifetime > 0.0 {
                    return arrival.max(learnt) + hit;
                }
                arrival
            }
            Role::Refreshes if ready == arrival => return arrival,
            Role::ReadsAhead { ahead, .. } => ready.clamp((arrival - ahead).max(0.0), arrival),
            Role::Flushes => ready.max(arrival),
            _ => arrival,
        };
        let Served { alone, mut end } = storage(start);
        if locks {
            end = end.max(self.states[parent].unlocked + alone);
            self.states[parent].unlocked = end;
        }
        let (state, done, returns) = match role {
            Role::Passes | Role::Refreshes | Role::Flushes => return end,
            Role::Lists => (&mut self.states[own].listed, end, end),
            Role::LooksUp { .. } | Role::MakesName => (&mut self.states[own].ready, end, end),
            Role::ReadsAhead { hit, .. } => (&mut self.states[own].ready, end, end.max(arrival + hit)),
            Role::WritesBack { share } => {
                (&mut self.states[own].ready, end.max(ready + alone), arrival + alone * (1.0 - share))
            }
            Role::Buffers { hit, room } => {
                let done = end.max(self.states[task].ready + alone);
                (&mut self.states[task].ready, done, (done - room).max(arrival + hit))
            }
        };
        *state = done;
        returns
    }
}
