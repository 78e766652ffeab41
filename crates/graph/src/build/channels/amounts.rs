//! Channels whose bytes or tokens are counted. A take needs the puts that it has used up, however long ago they
//! came: on other storage it may have to wait for them.

use longpole_trace::{Medium, Verb};
use rustc_hash::FxHashMap;

use super::{Matcher, Need, Use, are_several, with_verb};
use crate::StepId;
use crate::build::messages::HELD_UP;

/// The sum of the amounts up to and including each.
fn totals(uses: &[Use]) -> Vec<u64> {
    let add = |total: &mut u64, one: &Use| {
        *total = total.saturating_add(one.amount);
        Some(*total)
    };
    uses.iter().scan(0, add).collect()
}

/// How many it takes to reach `amount`.
fn count_for(totals: &[u64], amount: u64) -> usize {
    if amount == 0 { 0 } else { totals.partition_point(|&total| total < amount) + 1 }
}

fn signals(uses: &[Use]) -> Vec<StepId> {
    uses.iter().map(|one| one.signal).collect()
}

impl Matcher<'_, '_> {
    pub(super) fn connect_stream(&mut self, uses: &[Use]) {
        let (puts, takes) = (with_verb(uses, Verb::Put), with_verb(uses, Verb::Take));
        self.pools.offer_takers(&puts, &takes);
        let (ends, takes): (Vec<_>, Vec<_>) = takes.into_iter().partition(|take| take.amount == 0);
        ends.iter().for_each(|end| self.connect_end(uses, end));
        self.connect_takes(&puts, &takes, 0);
        if takes.is_empty() {
            self.unexplained.extend(puts.iter().map(|put| put.wait));
        } else if let Some(capacity) = with_verb(uses, Verb::Open).iter().map(|open| open.amount).max() {
            self.connect_room(&puts, &takes, capacity);
        }
    }

    pub(super) fn connect_semaphore(&mut self, uses: &[Use]) {
        let value = uses.iter().find(|one| one.verb == Verb::Open).map_or(0, |open| open.amount);
        if value > 0 && self.connect_if_limit(uses, value as usize) {
            return;
        }
        let (puts, takes) = (with_verb(uses, Verb::Put), with_verb(uses, Verb::Take));
        if value == 0 {
            self.pools.offer_takers(&puts, &takes);
        }
        self.connect_takes(&puts, &takes, value);
    }

    /// The channel began with `spare` in it.
    fn connect_takes(&mut self, puts: &[Use], takes: &[Use], mut spare: u64) {
        let (totals, mut taken, mut needs) = (totals(puts), 0, Vec::<Need>::new());
        for take in takes {
            if let Some(left) = spare.checked_sub(take.amount) {
                spare = left;
                continue;
            }
            let clock_error = puts.first().map_or(0, |put| self.builder.clock_error(put.task(), take.task()));
            let begun = &totals[..puts.partition_point(|put| put.start <= take.end + clock_error)];
            let there = begun.last().map_or(0, |total| total.saturating_sub(taken));
            let wanted = if take.medium == Medium::Counter { there.max(1) } else { take.amount };
            taken += wanted.min(there);
            if wanted <= there {
                needs.push((take.wait, count_for(begun, taken)));
            } else {
                self.unexplained.insert(take.wait);
            }
        }
        // Single bytes are tokens, as in the jobserver of `make`.
        if puts.iter().all(|put| put.amount == 1) {
            self.bind_any(&signals(puts), needs);
        } else {
            self.bind(&signals(puts), needs);
        }
    }

    /// A stream ends once each writer has closed it, or has ended.
    fn connect_end(&mut self, uses: &[Use], end: &Use) {
        let process_of = |one: &Use| self.builder.trace.tasks[one.task() as usize].process;
        let writing = uses.iter().filter(|one| matches!(one.verb, Verb::Put | Verb::Close));
        let last_uses: FxHashMap<_, _> = writing.map(|one| (process_of(one), one)).collect();
        let cause = |(process, last): (_, &Use)| {
            let signal =
                if last.verb == Verb::Close { last.signal } else { self.builder.last_place(process) };
            let time = self.builder.step(signal).start;
            (time <= end.end + self.builder.clock_error(process, end.task())).then_some((time, signal))
        };
        let causes: Vec<_> = last_uses.into_iter().filter_map(cause).collect();
        // A process may hold a pipe open without ever writing to it.
        let last = causes.iter().map(|&(time, _)| time).max();
        if last.is_none_or(|last| last < end.start && end.end - end.start >= HELD_UP) {
            self.unexplained.insert(end.wait);
            return;
        }
        let signals: Vec<_> = causes.into_iter().map(|(_, signal)| signal).collect();
        let gates = self.bind(&signals, vec![(end.wait, signals.len())]);
        self.builder.mark_inferred(gates[0]);
    }

    /// A put ends when its last byte fits. The kernel counts pages and not bytes, and lets a socket's buffer
    /// grow, so what the trace shows overrules the stated capacity.
    fn connect_room(&mut self, puts: &[Use], takes: &[Use], stated: u64) {
        if !are_several(puts.iter().chain(takes).map(Use::task)) {
            return;
        }
        let (put_totals, take_totals) = (totals(puts), totals(takes));
        let begun = |put: &Use| takes.partition_point(|take| take.start <= put.end);
        let after = |takes: usize, total: u64| {
            total.saturating_sub(take_totals[..takes].last().map_or(0, |&sum| sum))
        };
        let puts = || puts.iter().zip(put_totals.iter().copied());
        let capacity = puts().map(|(put, total)| after(begun(put), total)).fold(stated, u64::max);
        let need = |(put, total): (&Use, u64)| {
            let ended = |time| takes.partition_point(|take| take.end <= time);
            let was_held = put.end - put.start >= HELD_UP && after(ended(put.start), total) > capacity / 2;
            // The reader's call may end a little after the writer's.
            let during = if was_held { (ended(put.start) + 1).min(begun(put)) } else { 0 };
            (put.wait, count_for(&take_totals, total.saturating_sub(capacity)).max(during).min(takes.len()))
        };
        let needs = puts().map(need).collect();
        self.bind(&signals(takes), needs).into_iter().for_each(|gate| self.builder.mark_inferred(gate));
    }
}
