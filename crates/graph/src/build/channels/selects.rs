//! Gives a wait on several descriptors to the call that follows it, and tells polling from sleeping.

use longpole_trace::{ANY_CHANNEL, Medium, Nanos, Obstacle, Origin, Verb};
use rustc_hash::FxHashSet;

use super::{Use, any_between, is_bound, is_io};
use crate::build::Builder;
use crate::build::drafting::Endpoints;
use crate::build::messages::HELD_UP;
use crate::{StepId, StepKind};

/// A task wakes within one part in so many of its wait.
const PROMPT: Nanos = 10;

/// A select that a timer's descriptor ends has timed out.
pub fn fold_timers(uses: &mut [Use]) {
    for index in 1..uses.len() {
        let (select, tick) = (uses[index - 1], uses[index]);
        if (select.verb, tick.medium, tick.verb) == (Verb::Select, Medium::Counter, Verb::Timeout) {
            uses[index - 1].verb = Verb::Timeout;
        }
    }
}

/// `puts` are those of all descriptors, in the order of time.
pub fn resolve(builder: &mut Builder, ends: &Endpoints, unexplained: &FxHashSet<StepId>, puts: &[Use]) {
    let served = resolve_selects(builder, ends, unexplained, puts);
    resolve_timeouts(builder, ends, &served);
}

/// What a wait with a time limit is for: its channel, or for a select its limit.
fn subject(one: &Use) -> (u64, u64) {
    (one.channel, if one.channel == ANY_CHANNEL { one.amount } else { 0 })
}

/// Returns the subjects of the waits that have a cause.
fn resolve_selects(
    builder: &mut Builder,
    ends: &Endpoints,
    unexplained: &FxHashSet<StepId>,
    puts: &[Use],
) -> FxHashSet<(u64, u64)> {
    // The next wait that has a cause, and whether another select comes before it.
    let (mut served, mut next) = (FxHashSet::default(), None::<(StepId, bool)>);
    let mut reads_from_outside = false;
    let mut joins = ends.joins.iter().rev().map(|&(_, wait)| wait).peekable();
    for one in ends.exchanges.iter().rev() {
        while let Some(join) = joins.next_if(|&join| join > one.wait) {
            next = Some((join, false));
        }
        // Whoever closed a stream unseen is likely the child that is joined next.
        let is_unseen_end = (one.verb, one.amount) == (Verb::Take, 0) && unexplained.contains(&one.wait);
        if one.verb == Verb::Select || is_unseen_end {
            next = next.filter(|&(wait, _)| !any_between(builder, one.wait, wait, is_io));
            let Some((wait, is_taken)) = next else {
                if one.verb == Verb::Select && !reads_from_outside && bind_by_time(builder, one, puts) {
                    next = Some((one.wait, true));
                    served.insert(subject(one));
                } else {
                    mark_blocked(builder, one);
                }
                continue;
            };
            if is_taken || any_between(builder, one.wait, wait, is_bound) {
                builder.step_mut(one.wait).kind = StepKind::Poll;
            } else {
                builder.step_mut(wait).start = one.start;
            }
            next = Some((one.wait, true));
            served.insert(subject(one));
        } else if unexplained.contains(&one.wait) {
            mark_blocked(builder, one);
            next = next.filter(|_| one.verb == Verb::Put);
            reads_from_outside |= one.verb == Verb::Take;
        } else if is_bound(builder.step(one.wait).kind) {
            served.insert(subject(one));
            next = if one.medium == Medium::Lock { next } else { Some((one.wait, false)) };
        }
    }
    served
}

/// A thread that is told to stop may never read what woke it. Returns whether a put came just in time for that.
fn bind_by_time(builder: &mut Builder, select: &Use, puts: &[Use]) -> bool {
    let earliest = select.end - (select.end - select.start) / PROMPT;
    let earlier = puts[..puts.partition_point(|put| put.start <= select.end)].iter().rev();
    let mut timely = earlier.take_while(|put| put.start >= earliest);
    let Some(put) = timely.find(|put| builder.clock_error(put.task(), select.task()) == 0) else {
        return false;
    };
    let gate = builder.connect(put.signal, select.wait, Origin::Channel);
    builder.mark_inferred(gate);
    true
}

fn mark_blocked(builder: &mut Builder, one: &Use) {
    let on = if matches!(one.medium, Medium::Stream | Medium::Counter) {
        Obstacle::Channel
    } else {
        Obstacle::Thread
    };
    if builder.step(one.wait).length() >= HELD_UP {
        builder.step_mut(one.wait).kind = StepKind::Blocked(on);
    }
}

/// A time-out is a sleep, and so computation, unless the task does nothing that others wait for before it tries
/// again. Then it polls: for what it gets at other times, or as a thread with no more work for its end.
fn resolve_timeouts(builder: &mut Builder, ends: &Endpoints, served: &FxHashSet<(u64, u64)>) {
    let Some(last) = ends.exchanges.last() else { return };
    let (has_timers, is_thread) = (has_timers(&ends.exchanges), builder.is_thread(last.task()));
    let steps = &builder.sequences[last.task() as usize].steps;
    let mut is_idle = is_thread && !steps[last.wait.step as usize..].iter().any(|step| is_io(step.kind));
    let (mut later, mut outdone, mut retried) =
        (last.wait.min(last.signal), FxHashSet::default(), FxHashSet::default());
    for one in ends.exchanges.iter().rev() {
        let is_signal = |kind| matches!(kind, StepKind::Signal(_)) && is_bound(kind);
        let first = one.wait.min(one.signal);
        if any_between(builder, first.previous(), later, is_signal) {
            outdone.extend(retried.drain());
            is_idle = false;
        }
        is_idle &= !any_between(builder, first, later, is_io);
        later = first;
        if one.verb == Verb::Timeout {
            let is_served = served.contains(&subject(one)) && !outdone.contains(&subject(one));
            let is_timer = has_timers && one.channel == ANY_CHANNEL;
            if (is_served && !is_timer) || (is_idle && retried.contains(&subject(one))) {
                builder.step_mut(one.wait).kind = StepKind::Poll;
            }
        }
        if matches!(one.verb, Verb::Timeout | Verb::Select | Verb::Sleep)
            || is_bound(builder.step(one.wait).kind)
        {
            outdone.remove(&subject(one));
            retried.insert(subject(one));
        }
    }
}

/// An event loop that is woken early goes on to wait for the rest of its timer.
fn has_timers(uses: &[Use]) -> bool {
    let selects: Vec<_> =
        uses.iter().filter(|one| one.channel == ANY_CHANNEL && !one.verb.is_pause()).collect();
    let waits_for_the_rest = |pair: &[&Use]| {
        (pair[0].verb, pair[1].verb) == (Verb::Select, Verb::Timeout) && pair[1].amount < pair[0].amount
    };
    selects.windows(2).any(waits_for_the_rest)
}
