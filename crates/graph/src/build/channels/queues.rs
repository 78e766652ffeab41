//! The queue behind a lock with condition variables. Its items cannot be seen, so sections are counted in their
//! place, and each sleep sets the count right: a consumer sleeps only when the queue is empty.

use longpole_trace::{TaskId, Verb};
use rustc_hash::FxHashMap;

use super::sections::{Section, producers, sections};
use super::{Matcher, Need, Use, any_between, is_io};
use crate::StepId;
use crate::build::Builder;
use crate::build::messages::HELD_UP;

/// The counted sections of the producers, or of the consumers.
#[derive(Default)]
struct Side {
    /// Indices of sections.
    counted: Vec<usize>,
    needs: Vec<Need>,
}

impl Side {
    /// How many had come by the section of this index.
    fn through(&self, index: usize) -> usize {
        self.counted.partition_point(|&counted| counted <= index)
    }

    fn signals(&self, sections: &[Section]) -> Vec<StepId> {
        self.counted.iter().map(|&index| sections[index].signal).collect()
    }
}

impl Matcher<'_, '_> {
    pub(super) fn connect_queue(&mut self, uses: &[Use]) {
        let mut sections = sections(self.builder, uses);
        let unwoken = sections.iter().filter(|section| section.has_slept() && section.waker.is_none());
        self.unexplained.extend(unwoken.map(|section| section.entry.wait));
        let Some(producers) = producers(self.builder, &sections) else {
            return self.connect_wake_ups(&sections, |_| true);
        };
        let produces = |section: &Section| producers.contains(&section.task());
        let batch = even_out(&mut sections, produces);
        let (mut puts, mut gets) = (Side::default(), Side::default());
        for (index, section) in sections.iter().enumerate().filter(|(_, section)| section.counts) {
            if produces(section) { &mut puts } else { &mut gets }.counted.push(index);
        }
        let taken = count_items(&sections, &puts, &mut gets, batch);
        count_room(&sections, &mut puts, &gets, &taken);
        self.pools.offer(job_starts(self.builder, &sections, produces));
        self.bind_any(&puts.signals(&sections), std::mem::take(&mut gets.needs));
        self.bind_any(&gets.signals(&sections), puts.needs);
        // What is left waits for something else than an item or room, such as the end of all work.
        let is_by_count = |section: &Section, waker: &Section| {
            section.counts && waker.counts && produces(section) != produces(waker)
        };
        self.connect_wake_ups(&sections, |section| {
            section.waker.is_some_and(|waker| !is_by_count(section, &sections[waker]))
        });
    }

    /// A sleep needs all that happened under the lock until it was woken.
    fn connect_wake_ups(&mut self, sections: &[Section], is_wanted: impl Fn(&Section) -> bool) {
        let woken = sections.iter().filter(|section| is_wanted(section));
        let needs = woken.filter_map(|section| Some((section.entry.wait, section.last_waker? + 1))).collect();
        self.bind(&sections.iter().map(|section| section.signal).collect::<Vec<_>>(), needs);
    }
}

/// Leaves the consumers one counted section for each item. Returns how many items one of them gets.
fn even_out(sections: &mut [Section], produces: impl Fn(&Section) -> bool) -> usize {
    let count = |side| sections.iter().filter(|one| one.counts && produces(one) == side).count().max(1);
    let (puts, gets) = (count(true), count(false));
    let rounded = |many: usize, few: usize| ((many + few / 2) / few).max(1);
    let mut since_item = FxHashMap::<TaskId, usize>::default();
    for section in sections.iter_mut().filter(|one| !produces(one) && (one.counts || one.waker.is_some())) {
        let since = since_item.entry(section.task()).or_default();
        section.counts = section.has_slept() || since.is_multiple_of(rounded(gets, puts));
        *since = if section.counts { 1 } else { *since + 1 };
    }
    rounded(puts, gets)
}

/// Gives each get its need. Returns the number of items that were gone after each.
fn count_items(sections: &[Section], puts: &Side, gets: &mut Side, batch: usize) -> Vec<usize> {
    let mut taken = 0;
    let get = |&index: &usize| {
        let Section { entry, waker, .. } = sections[index];
        let wanted = waker.map_or(taken + batch, |waker| puts.through(waker).max(taken + 1));
        taken = wanted.min(puts.through(index));
        gets.needs.push((entry.wait, taken));
        taken
    };
    gets.counted.iter().map(get).collect()
}

/// Gives each put its need. If a producer ever slept, the queue holds no more than it did at its fullest.
fn count_room(sections: &[Section], puts: &mut Side, gets: &Side, taken: &[usize]) {
    if puts.counted.iter().all(|&index| !sections[index].has_slept()) {
        return;
    }
    let gone = |index| taken[..gets.through(index)].last().map_or(0, |&items| items);
    let numbered = || (1..).zip(puts.counted.iter().copied());
    let capacity = numbered().map(|(number, index): (usize, _)| number - gone(index)).max().unwrap_or(0);
    let need = |(number, index): (usize, usize)| {
        let for_room =
            if number > capacity { taken.partition_point(|&items| items + capacity < number) + 1 } else { 0 };
        let Section { entry, waker, .. } = sections[index];
        (entry.wait, waker.map_or(0, |waker| gets.through(waker)).max(for_room))
    };
    puts.needs = numbered().map(need).collect();
}

/// A worker may report one job done in one section, and get the next in another. So of sections with no work
/// between them, the job starts at the last sleep, or else at the last.
fn job_starts(builder: &Builder, sections: &[Section], produces: impl Fn(&Section) -> bool) -> Vec<Use> {
    let mut own: Vec<_> = sections.iter().filter(|section| !produces(section)).collect();
    own.sort_by_key(|section| section.entry.wait);
    let follows_at_once = |one: &&Section, next: &&Section| {
        one.task() == next.task()
            && next.entry.start < one.notified.unwrap_or(one.entry).end + HELD_UP
            && !any_between(builder, one.entry.wait, next.entry.wait, is_io)
    };
    let start = |run: &[&Section]| {
        let last = run.iter().rfind(|section| section.has_slept()).or(run.last())?;
        (run.iter().any(|section| section.counts) && last.entry.verb != Verb::Notify).then_some(last.entry)
    };
    own.chunk_by(follows_at_once).filter_map(start).collect()
}
