//! Matches the puts and takes of pipes, sockets, semaphores, locks and barriers.
//!
//! Nearly all of it comes down to counting: a wait needs the first so many signals of its channel.
//!
//! | Module | Job |
//! |---|---|
//! | `amounts` | bytes and tokens: a take needs their put, and a put needs room |
//! | `locks` | what a lock is used for, and exclusion |
//! | `python` | the locks of which Python makes a condition variable |
//! | `sections`, `queues` | the queue behind a lock with condition variables |
//! | `selects` | waits on several descriptors, and time-outs that only poll |
//! | `polling` | loops that sleep until another task is done |
//! | `pools` | workers that take their jobs from one channel |

mod amounts;
mod locks;
pub mod polling;
mod pools;
mod python;
mod queues;
mod sections;
mod selects;

use longpole_trace::{ANY_CHANNEL, Exchange, Medium, Nanos, Origin, TaskId, Verb};
use rustc_hash::FxHashSet;

use super::Builder;
use super::builder::NO_GATE;
use super::drafting::Endpoints;
use crate::{GateId, StepId, StepKind};
pub use pools::Pools;

/// One call on a channel. It has two steps, a signal and a wait, in the order in which they would take effect.
#[derive(Clone, Copy)]
pub struct Use {
    pub channel: u64,
    pub medium: Medium,
    pub verb: Verb,
    pub amount: u64,
    pub start: Nanos,
    pub end: Nanos,
    pub signal: StepId,
    pub wait: StepId,
}

impl Use {
    pub fn new(exchange: Exchange, (start, end): (Nanos, Nanos), signal: StepId, wait: StepId) -> Self {
        let Exchange { channel, medium, verb, amount } = exchange;
        Self { channel, medium, verb, amount, start, end, signal, wait }
    }

    fn task(&self) -> TaskId {
        self.wait.task
    }

    /// When others could first know of it.
    fn time(&self) -> Nanos {
        if self.signal < self.wait { self.start } else { self.end }
    }
}

/// A wait, and how many of a channel's signals it needs.
type Need = (StepId, usize);

struct Matcher<'a, 'b> {
    builder: &'a mut Builder<'b>,
    /// The waits whose cause is outside the trace.
    unexplained: FxHashSet<StepId>,
    pools: Pools,
}

pub fn connect(builder: &mut Builder, ends: &mut [Endpoints]) -> Pools {
    python::fold_conditions(ends.iter_mut().map(|ends| &mut ends.exchanges));
    ends.iter_mut().for_each(|ends| selects::fold_timers(&mut ends.exchanges));
    let mut uses: Vec<Use> = ends.iter().flat_map(|ends| &ends.exchanges).copied().collect();
    uses.retain(|one| one.channel != ANY_CHANNEL);
    uses.sort_by_key(|one| (one.channel, one.time()));
    let mut matcher = Matcher { builder, unexplained: FxHashSet::default(), pools: Pools::default() };
    for uses in uses.chunk_by(|one, next| one.channel == next.channel) {
        match uses[0].medium {
            Medium::Stream | Medium::Counter => matcher.connect_stream(uses),
            Medium::Semaphore => matcher.connect_semaphore(uses),
            Medium::Lock => matcher.connect_lock(uses),
            Medium::Barrier => matcher.connect_barrier(uses),
        }
    }
    let Matcher { builder, unexplained, mut pools } = matcher;
    pools.add_futures(builder);
    uses.retain(|one| {
        matches!((one.medium, one.verb), (Medium::Stream | Medium::Counter, Verb::Put | Verb::Close))
    });
    uses.sort_by_key(|put| put.start);
    ends.iter().for_each(|ends| selects::resolve(builder, ends, &unexplained, &uses));
    pools
}

fn is_bound(kind: StepKind) -> bool {
    matches!(kind, StepKind::Signal(gate) | StepKind::Wait(gate) if gate != NO_GATE)
}

/// Whether a step between the two passes the test.
fn any_between(builder: &Builder, from: StepId, until: StepId, test: impl Fn(StepKind) -> bool) -> bool {
    (from.step + 1..until.step).any(|step| test(builder.step(StepId { step, ..from }).kind))
}

fn is_io(kind: StepKind) -> bool {
    matches!(kind, StepKind::Io(_))
}

fn with_verb(uses: &[Use], verb: Verb) -> Vec<Use> {
    uses.iter().filter(|one| one.verb == verb).copied().collect()
}

fn are_several(mut tasks: impl Iterator<Item = TaskId>) -> bool {
    tasks.next().is_some_and(|first| tasks.any(|task| task != first))
}

impl Matcher<'_, '_> {
    /// Makes a gate for each count that is needed, of the signals since the count before.
    fn bind(&mut self, signals: &[StepId], mut needs: Vec<Need>) -> Vec<GateId> {
        needs.retain(|&(_, count)| count > 0);
        needs.sort_by_key(|&(_, count)| count);
        let mut bound = 0;
        let add_gate = |needs: &[Need]| {
            let (gate, count) = (self.builder.add_gate(Origin::Channel), needs[0].1);
            signals[bound..count].iter().for_each(|&signal| self.builder.attach(signal, gate));
            needs.iter().for_each(|&(wait, _)| self.builder.attach_another(wait, gate));
            bound = count;
            gate
        };
        needs.chunk_by(|one, next| one.1 == next.1).map(add_gate).collect()
    }

    /// The same, where one signal is as good as another.
    fn bind_any(&mut self, signals: &[StepId], needs: Vec<Need>) {
        let gates = self.bind(signals, needs);
        if are_several(signals.iter().map(|signal| signal.task)) {
            self.builder.add_tally(&gates, false);
        }
    }

    /// Nobody leaves before all have arrived, and nobody arrives again before leaving.
    fn connect_barrier(&mut self, uses: &[Use]) {
        let mut arrivals = with_verb(uses, Verb::Take);
        arrivals.sort_by_key(|one| one.start);
        let mut round: Option<(GateId, Nanos)> = None;
        for one in arrivals {
            let (gate, first_exit) = round
                .filter(|&(_, first_exit)| one.start < first_exit)
                .unwrap_or_else(|| (self.builder.add_gate(Origin::Channel), one.end));
            round = Some((gate, first_exit.min(one.end)));
            self.builder.signal_before(one.wait, gate);
            self.builder.attach(one.wait, gate);
        }
    }
}
