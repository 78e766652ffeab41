//! A lock may pass a signal, guard a queue, hand over one result, or only keep tasks apart. The order in which
//! tasks took it is a dependency in all but the last case.

use longpole_trace::{Nanos, Origin, TaskId, Verb};
use rustc_hash::FxHashMap;

use super::{Matcher, Use, are_several, with_verb};
use crate::{StepId, StepKind};

/// To hold a lock for less than this, with no I/O, keeps nobody waiting on any storage.
const LONG_HOLD: Nanos = 1_000_000;
/// The most times that a task takes the lock of a result which it provides.
const TAKES_OF_A_RESULT: usize = 3;

/// A take, and the same task's put after it.
type Hold = (Use, Use);

impl Matcher<'_, '_> {
    pub(super) fn connect_lock(&mut self, uses: &[Use]) {
        if !are_several(uses.iter().map(Use::task)) {
            return;
        }
        if is_put_by_others(uses) {
            return self.connect_signals(uses);
        }
        let creator = self.creator(uses);
        let provider = provider(uses, creator);
        if let Some(first) = provider.filter(|first| first.task() != creator) {
            self.connect_future(uses, creator, first);
        }
        if uses.iter().any(|one| matches!(one.verb, Verb::Notify | Verb::Sleep)) {
            self.connect_queue(uses);
        } else if !provider.is_some_and(|first| self.connect_if_result(uses, first)) {
            self.connect_exclusion(uses, 1);
        }
    }

    /// A lock that is older than its process's second thread has no open.
    fn creator(&self, uses: &[Use]) -> TaskId {
        let task = uses[0].task();
        if uses[0].verb == Verb::Open { task } else { self.builder.trace.tasks[task as usize].process }
    }

    /// Each take needs the put before it.
    fn connect_signals(&mut self, uses: &[Use]) {
        let (mut signals, mut needs) = (Vec::new(), Vec::new());
        for one in uses {
            match one.verb {
                Verb::Put => signals.push(one.signal),
                Verb::Take => needs.push((one.wait, signals.len())),
                _ => (),
            }
        }
        self.pools.note_wake_ups(needs.iter().map(|&(wait, _)| wait));
        self.bind(&signals, needs);
    }

    /// A lock that one task made for another stands for a job, which cannot begin any earlier.
    fn connect_future(&mut self, uses: &[Use], creator: TaskId, first: Use) {
        if uses[0].verb == Verb::Open {
            self.bind(&[uses[0].signal], vec![(first.wait, 1)]);
        }
        let last = uses.iter().rfind(|one| one.task() == first.task()).unwrap_or(&first);
        self.pools.offer_future(creator, first, last.wait);
    }

    /// Whether the others took the lock only after its provider had finished with it. Python joins a thread
    /// so, and gets the result of a future that is done.
    fn connect_if_result(&mut self, uses: &[Use], first: Use) -> bool {
        let is_providers = |one: &&Use| one.task() == first.task();
        let last = uses.iter().rfind(is_providers).unwrap_or(&first);
        let others = uses.iter().filter(|one| one.verb == Verb::Take && !is_providers(one));
        let is_result = last.verb == Verb::Put && others.clone().all(|take| take.end >= last.start);
        if is_result {
            self.bind(&[last.signal], others.map(|take| (take.wait, 1)).collect());
        }
        is_result
    }

    /// Whether a semaphore only limits how many tasks do something at once.
    pub(super) fn connect_if_limit(&mut self, uses: &[Use], limit: usize) -> bool {
        let puts = with_verb(uses, Verb::Put).len();
        let is_limit = puts > 0 && holds(uses).len() == puts;
        if is_limit && are_several(uses.iter().map(Use::task)) {
            self.connect_exclusion(uses, limit);
        }
        is_limit
    }

    /// The holds that can keep others waiting become a lock of the graph. One that waits for something else
    /// does not, since whoever is next waits for the same.
    fn connect_exclusion(&mut self, uses: &[Use], limit: usize) {
        let (mut holds, others): (Vec<_>, Vec<_>) =
            holds(uses).into_iter().partition(|hold| self.is_costly(hold));
        let is_contended = are_several(holds.iter().map(|(take, _)| take.task())) && holds.len() > limit;
        let unbound = others.iter().chain(holds.iter().filter(|_| !is_contended));
        for (take, _) in unbound.filter(|(take, _)| take.end - take.start >= LONG_HOLD) {
            self.builder.step_mut(take.wait).kind = StepKind::Poll;
        }
        if !is_contended {
            return;
        }
        let gates: Vec<_> = holds.iter().map(|_| self.builder.add_gate(Origin::Channel)).collect();
        holds.iter().zip(&gates).for_each(|((_, put), &gate)| self.builder.attach(put.signal, gate));
        holds.sort_by_key(|(take, _)| take.end);
        holds[limit..]
            .iter()
            .zip(&gates)
            .for_each(|((take, _), &gate)| self.builder.attach_another(take.wait, gate));
        self.builder.add_tally(&gates, true);
    }

    fn is_costly(&self, (take, put): &Hold) -> bool {
        let inside = || {
            (take.signal.step..put.signal.step).map(|step| self.builder.step(StepId { step, ..put.signal }))
        };
        let waited: Nanos = inside().filter(|step| step.io().is_none()).map(|step| step.length()).sum();
        let length = put.start - take.end;
        waited <= length / 2 && (length >= LONG_HOLD || inside().any(|step| step.io().is_some()))
    }
}

fn is_put_by_others(uses: &[Use]) -> bool {
    let passes: Vec<_> = uses.iter().filter(|one| matches!(one.verb, Verb::Put | Verb::Take)).collect();
    passes.windows(2).any(|pair| {
        (pair[0].verb, pair[1].verb) == (Verb::Take, Verb::Put) && pair[0].task() != pair[1].task()
    })
}

/// The first take of the one task that uses the lock briefly on behalf of another: the only one besides its
/// creator, or the creator if it takes the lock once and first.
fn provider(uses: &[Use], creator: TaskId) -> Option<Use> {
    let (own, others): (Vec<_>, Vec<_>) =
        with_verb(uses, Verb::Take).into_iter().partition(|take| take.task() == creator);
    let first = *others.first()?;
    let has_slept = uses.iter().any(|one| one.verb == Verb::Sleep);
    match own[..] {
        _ if others.len() > TAKES_OF_A_RESULT => None,
        [only] if only.end < first.end && !has_slept => Some(only),
        _ => (!are_several(others.iter().map(Use::task))).then_some(first),
    }
}

/// In the order of their puts.
fn holds(uses: &[Use]) -> Vec<Hold> {
    let mut taken = FxHashMap::default();
    let pair = |&one: &Use| match one.verb {
        Verb::Take => taken.insert(one.task(), one).and(None),
        Verb::Put => Some((taken.remove(&one.task())?, one)),
        _ => None,
    };
    uses.iter().filter_map(pair).collect()
}
