//! Python has no condition variable of the C library's. To sleep, it makes a new lock and takes it, puts the
//! condition's own lock, and takes the new one a second time. Whoever notifies puts the new one.

use longpole_trace::{Medium, Verb};
use rustc_hash::FxHashMap;

use super::Use;

/// Rewrites each task's uses as those of a C program, in which each new lock is a condition variable.
pub fn fold_conditions<'a>(tasks: impl Iterator<Item = &'a mut Vec<Use>>) {
    let mut conditions = FxHashMap::default();
    let tasks: Vec<_> = tasks.map(|uses| fold_sleeps(uses, &mut conditions)).collect();
    for one in tasks.into_iter().flatten() {
        if let Some(&condition) = conditions.get(&one.channel) {
            *one = Use { channel: condition, verb: Verb::Notify, amount: one.channel, ..*one };
        }
    }
}

/// Adds to `conditions` the condition's lock for each new lock.
fn fold_sleeps<'a>(uses: &'a mut Vec<Use>, conditions: &mut FxHashMap<u64, u64>) -> &'a mut Vec<Use> {
    let mut rest = std::mem::take(uses).into_iter().peekable();
    while let Some(one) = rest.next() {
        let Some(condition) = condition_of(uses, &one) else {
            uses.push(one);
            continue;
        };
        let is_preamble = |last: &mut Use| {
            last.channel == one.channel || (last.channel, last.verb) == (condition, Verb::Put)
        };
        while uses.pop_if(is_preamble).is_some() {}
        // This one only checked that the lock is held.
        uses.pop_if(|last| (last.channel, last.verb) == (condition, Verb::Notify));
        rest.next_if(|next| (next.channel, next.verb) == (condition, Verb::Take));
        let verb = if one.verb == Verb::Take { Verb::Sleep } else { Verb::Timeout };
        uses.push(Use { channel: condition, verb, amount: one.channel, ..one });
        conditions.insert(one.channel, condition);
    }
    uses
}

/// The condition's lock, if `wait` is the second take.
fn condition_of(earlier: &[Use], wait: &Use) -> Option<u64> {
    let tried = earlier.last().is_some_and(|last| (last.channel, last.verb) == (wait.channel, Verb::Notify));
    let [first, put] = earlier[..earlier.len() - usize::from(tried)].last_chunk()?;
    let fits = matches!((wait.medium, wait.verb), (Medium::Lock, Verb::Take | Verb::Timeout))
        && (first.channel, first.verb) == (wait.channel, Verb::Take)
        && (put.medium, put.verb) == (Medium::Lock, Verb::Put)
        && put.channel != wait.channel;
    fits.then_some(put.channel)
}
