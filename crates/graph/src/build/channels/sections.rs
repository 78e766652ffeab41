//! The critical sections of a lock with condition variables, and which tasks are on which side of it.

use longpole_trace::{Nanos, TaskId, Verb};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Use;
use crate::StepId;
use crate::build::Builder;

/// Tasks of one parent are on two sides only if that evens out the sides by so much more.
const AGAINST_SIBLINGS: f64 = 3.0;

/// What a task did under the lock. It counts from the end of its last sleep.
#[derive(Clone, Copy)]
pub struct Section {
    /// A take or a sleep.
    pub entry: Use,
    pub signal: StepId,
    pub notified: Option<Use>,
    /// Whether it put or got an item, as far as can be told.
    pub counts: bool,
    /// The first and the last section that notified its condition during its sleep.
    pub waker: Option<usize>,
    pub last_waker: Option<usize>,
}

impl Section {
    pub fn task(&self) -> TaskId {
        self.entry.task()
    }

    pub fn time(&self) -> Nanos {
        self.entry.time()
    }

    pub fn has_slept(&self) -> bool {
        self.entry.verb == Verb::Sleep
    }
}

/// In the order of time.
pub fn sections(builder: &mut Builder, uses: &[Use]) -> Vec<Section> {
    let (mut all, mut current) = (Vec::<Section>::new(), FxHashMap::<TaskId, usize>::default());
    let mut notifies = Vec::new();
    for &one in uses.iter().filter(|one| !matches!(one.verb, Verb::Open | Verb::Put)) {
        let fresh = Section {
            entry: one,
            signal: one.signal,
            notified: None,
            counts: false,
            waker: None,
            last_waker: None,
        };
        match (one.verb, current.get(&one.task()).map(|&index| &mut all[index])) {
            (Verb::Notify, Some(section)) => _ = section.notified.get_or_insert(one),
            (Verb::Sleep | Verb::Timeout, Some(section)) if section.notified.is_none() => {
                if section.has_slept() {
                    builder.step_mut(one.wait).start = builder.step(section.entry.wait).start;
                }
                *section = fresh;
            }
            _ => {
                current.insert(one.task(), all.len());
                all.push(Section { notified: (one.verb == Verb::Notify).then_some(one), ..fresh });
            }
        }
        if one.verb == Verb::Notify {
            notifies.push((one, all[current[&one.task()]].entry.wait));
        }
    }
    all.sort_by_key(Section::time);
    place_signals(&mut all);
    find_wakers(&mut all, &notifies);
    mark_counted(&mut all);
    all
}

/// A program may notify only after it has unlocked, and another task have come between.
fn place_signals(sections: &mut [Section]) {
    let mut next = Nanos::MAX;
    for section in sections.iter_mut().rev() {
        section.signal = section
            .notified
            .filter(|notify| notify.start <= next)
            .map_or(section.signal, |notify| notify.signal);
        next = section.time();
    }
}

/// Each notify comes with the entry of its section.
fn find_wakers(sections: &mut [Section], notifies: &[(Use, StepId)]) {
    let indices: FxHashMap<_, usize> = sections.iter().map(|section| section.entry.wait).zip(0..).collect();
    let mut notifies: Vec<_> =
        notifies.iter().map(|(notify, entry)| (notify.amount, notify.start, indices[entry])).collect();
    notifies.sort_unstable();
    for (index, section) in sections.iter_mut().enumerate().filter(|(_, section)| section.has_slept()) {
        let Use { amount: condition, start, end, .. } = section.entry;
        let before = |time| notifies.partition_point(|&notify| notify < (condition, time, 0));
        let meanwhile = notifies[before(start)..before(end + 1)].iter().map(|&(.., waker)| waker);
        let mut wakers = meanwhile.filter(|&waker| waker < index);
        section.waker = wakers.next();
        section.last_waker = wakers.next_back().or(section.waker);
    }
}

/// A task that often notifies does so for each item, and only looks in its other sections.
fn mark_counted(sections: &mut [Section]) {
    let gave_up = |section: &Section| section.entry.verb == Verb::Timeout && section.notified.is_none();
    let mut balances = FxHashMap::<TaskId, i64>::default();
    for section in sections.iter().filter(|section| !gave_up(section)) {
        *balances.entry(section.task()).or_default() += if section.notified.is_some() { 2 } else { -1 };
    }
    for section in sections.iter_mut().filter(|section| !gave_up(section)) {
        section.counts = section.notified.is_some() || balances[&section.task()] < 0;
    }
}

/// None unless the tasks fall into two sides that wake each other. They are cut in two in the order of their
/// starts, where both sides do about as much. A queue begins empty, so the side that notifies first produces.
pub fn producers(builder: &Builder, sections: &[Section]) -> Option<FxHashSet<TaskId>> {
    let name = |task: TaskId| &builder.trace.tasks[task as usize].name;
    let mut tasks: Vec<_> =
        sections.iter().map(Section::task).collect::<FxHashSet<_>>().into_iter().collect();
    tasks.sort_by_key(|&task| name(task));
    let places: FxHashMap<_, _> = tasks.iter().copied().zip(0..).collect();
    // By place: the task's items, and how many more wake-ups cross a cut after it than one before it.
    let (mut changes, mut items, mut wake_ups) = (vec![(0.0, 0); tasks.len()], 0.0, 0);
    for section in sections {
        let (own, count): (usize, _) = (places[&section.task()], f64::from(u8::from(section.counts)));
        (changes[own].0, items) = (changes[own].0 + count, items + count);
        if let Some(other) = section.waker.map(|waker| places[&sections[waker].task()]) {
            changes[own.min(other)].1 += 1;
            changes[own.max(other)].1 -= 1;
            wake_ups += 1;
        }
    }
    let (mut before, mut crossing, mut cuts) = (0.0, 0, Vec::new());
    for (cut, (pair, change)) in (1..).zip(tasks.windows(2).zip(changes)) {
        (before, crossing) = (before + change.0, crossing + change.1);
        let ratio = (before + 1.0) / (items - before + 1.0);
        let parent = |task| name(task).spawns.split_last().map(|(_, parent)| parent);
        let weight = if parent(pair[0]) == parent(pair[1]) { AGAINST_SIBLINGS } else { 1.0 };
        if 4 * crossing >= 3 * wake_ups {
            cuts.push((ratio.max(1.0 / ratio) * weight, cut));
        }
    }
    let (_, cut) = cuts.into_iter().min_by(|one, other| one.0.total_cmp(&other.0))?;
    let first = sections.iter().find(|section| section.notified.is_some())?.task();
    Some(if places[&first] < cut { &tasks[..cut] } else { &tasks[cut..] }.iter().copied().collect())
}
