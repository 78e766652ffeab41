//! Writes the base again, with signals and waits in place of MPI's events.

use std::collections::BTreeMap;
use std::ops::Range;

use longpole_trace::{Action, Draft, Event, Host, Nanos, Obstacle, Origin, Task, Verb};

use crate::busy::Busy;
use crate::task_log::{self, Mark, Recording};
use crate::timing::Wait;

/// What the base lacks and throttling makes good.
const FILLED_GAPS: [&str; 3] = ["one_sided_mpi", "unknown_mpi", "other_worlds"];
/// Time that a replay skips.
const LEFT_OUT: Action = Action::Blocked { on: Obstacle::Peer };

struct Writer<'a> {
    base: &'a Recording,
    waits: &'a BTreeMap<Mark, Wait>,
    keys: BTreeMap<Mark, u64>,
    /// By source and key.
    signals: BTreeMap<Mark, BTreeMap<u64, Nanos>>,
    /// Empty unless sampling has left some waits without a cause.
    busy: Busy,
}

/// Also counts the barriers.
pub fn draft(
    base: &Recording,
    waits: &BTreeMap<Mark, Wait>,
    delays: &BTreeMap<usize, Range<Nanos>>,
    is_sampled: bool,
) -> (Draft, usize) {
    let busy = if is_sampled { Busy::of(base) } else { Busy::default() };
    let mut writer = Writer { base, waits, keys: BTreeMap::new(), signals: BTreeMap::new(), busy };
    let barriers = writer.assign_keys();
    let (trace, mut draft) = (&base.trace, Draft::default());
    draft.manifest.run = trace.run.clone();
    draft.manifest.hosts = trace.hosts.iter().map(|host| Host { zero: 0, ..host.clone() }).collect();
    draft.manifest.gaps =
        trace.gaps.iter().filter(|gap| !FILLED_GAPS.contains(&&*gap.code)).cloned().collect();
    draft.files = trace.files.clone();
    for task in &trace.tasks {
        let id = draft.add_task(task.name.clone(), task.host);
        draft.tasks[id as usize] = task.clone();
        let mut earliest = 0;
        if let Some(delay) = delays.get(&(id as usize)) {
            (draft.tasks[id as usize].start, earliest) = (delay.start.min(task.start), delay.end);
            draft.push(id, delay.start, delay.end, LEFT_OUT);
        }
        for Event { start, end, action } in writer.events(id as usize, task) {
            draft.push(id, start.max(earliest), end.max(earliest), action);
        }
    }
    (draft, barriers)
}

impl Writer<'_> {
    /// Waits for the same sources share a key. In a barrier those include each waiter's own last call.
    fn assign_keys(&mut self) -> usize {
        let sources = |wait: &Wait| wait.signals.iter().map(|&(source, _)| source).collect::<Vec<_>>();
        let mut groups = BTreeMap::<_, Vec<Mark>>::new();
        for (&target, wait) in self.waits {
            let mut all = sources(wait);
            all.extend(target.index.checked_sub(1).map(|index| Mark { index, ..target }));
            all.sort();
            groups.entry((all, self.base.is_end(target))).or_default().push(target);
        }
        let (mut keys, mut barriers) = (BTreeMap::new(), 0);
        for ((all, is_end), targets) in groups {
            let is_barrier = targets.iter().filter(|target| target.index > 0).count() > 1;
            barriers += usize::from(is_barrier && !is_end);
            for target in targets {
                let (wait, next) = (&self.waits[&target], keys.len() as u64);
                let key = *keys
                    .entry((if is_barrier { all.clone() } else { sources(wait) }, is_end))
                    .or_insert(next);
                self.keys.insert(target, key);
                for &(source, time) in &wait.signals {
                    let earliest = self.signals.entry(source).or_default().entry(key).or_insert(time);
                    *earliest = time.min(*earliest);
                }
            }
        }
        barriers
    }

    fn events(&self, id: usize, task: &Task) -> Vec<Event> {
        let (task_log, mut written, mut first) = (&self.base.task_logs[id], Vec::new(), 0);
        for index in 0..=task_log.marks.len() {
            let (mark, place) = (Mark { task: id, index }, task_log.marks.get(index).copied());
            let until = place.map_or(task.end, |place| task_log.events[place].start);
            let gap = self.gap(mark, &task_log.events[first..place.unwrap_or(task_log.events.len())], until);
            if let Some(index) = index.checked_sub(1) {
                written.extend(
                    self.signals_after(Mark { index, ..mark }, gap.first().map_or(until, |next| next.start)),
                );
            }
            written.extend(gap);
            written.extend(place.map(|place| task_log.events[place]));
            first = place.map_or(first, |place| place + 1);
        }
        written
    }

    /// They come before anything else that the task does, so that they never wait for it.
    fn signals_after(&self, source: Mark, latest: Nanos) -> Vec<Event> {
        let signals = self.signals.get(&source).into_iter().flatten();
        let mut signals: Vec<_> = signals.map(|(&key, &time)| (time.min(latest), key)).collect();
        signals.sort();
        signals
            .into_iter()
            .map(|(time, key)| Event { start: time, end: time, action: Action::Signal { key } })
            .collect()
    }

    fn gap(&self, target: Mark, events: &[Event], until: Nanos) -> Vec<Event> {
        let Some(wait) = self.waits.get(&target) else {
            return events.iter().filter_map(|event| self.kept(*event)).collect();
        };
        let (earlier, events) =
            events.split_at(events.iter().rposition(task_log::is_join).map_or(0, |last| last + 1));
        let calls = events.iter().filter(|event| task_log::io(event).is_some() && !wait.polls);
        let (before, after): (Vec<&Event>, Vec<_>) = calls.partition(|call| call.end <= wait.start);
        let latest = after.first().map_or(until, |call| call.start);
        let start = wait.start.min(latest);
        let end = wait.signals.iter().map(|&(_, time)| time).fold(start, Nanos::max).min(latest);
        // A wait that only delays the task's end orders no I/O.
        let origin = if self.base.is_end(target) { Origin::Process } else { Origin::Throttling };
        let mut written: Vec<_> = earlier.iter().filter_map(|event| self.kept(*event)).collect();
        let (exchanges, waiting_since) = exchanges_around(events, start..end);
        let (sooner, exchanges_after): (Vec<_>, Vec<_>) =
            exchanges.into_iter().partition(|event| event.end <= waiting_since);
        let first = written.len();
        written.extend(before.into_iter().copied().chain(sooner));
        written[first..].sort_by_key(|event| event.start);
        written.push(Event {
            start: waiting_since,
            end,
            action: Action::Wait { key: self.keys[&target], origin },
        });
        let later = events.iter().filter(|event| is_replaced(event) && event.end > end);
        let mut rest: Vec<_> =
            later.filter_map(|event| self.behind_io(event.start.max(end), event.end)).collect();
        rest.extend(after.into_iter().copied().chain(exchanges_after));
        rest.sort_by_key(|event| event.start);
        written.extend(rest);
        written
    }

    /// A wait that no I/O causes takes the same time on any storage, like computation.
    fn kept(&self, event: Event) -> Option<Event> {
        if is_replaced(&event) { self.behind_io(event.start, event.end) } else { Some(event) }
    }

    /// The part of a wait during which others used the storage.
    fn behind_io(&self, start: Nanos, end: Nanos) -> Option<Event> {
        let length = self.busy.between(start, end);
        (length > 0).then_some(Event { start, end: start + length, action: LEFT_OUT })
    }
}

/// What passes through a channel is counted, so all of it must stay.
fn is_replaced(event: &Event) -> bool {
    task_log::is_visible_wait(event) && task_log::verb(event).is_none()
}

/// The exchanges among `events`, with their time during `wait` left out. Also returns when the last of those took
/// effect, or else the start of `wait`.
fn exchanges_around(events: &[Event], wait: Range<Nanos>) -> (Vec<Event>, Nanos) {
    let (mut kept, mut since) = (Vec::new(), wait.start);
    for (&event, verb) in events.iter().filter_map(|event| Some((event, task_log::verb(event)?))) {
        let time = if verb.acts_at_once() { event.start } else { event.end };
        let only_waits = verb.is_pause() || matches!(verb, Verb::Select | Verb::Timeout);
        if event.end <= wait.start {
            kept.push(event);
        } else if time > wait.end {
            kept.push(Event { start: event.start.max(wait.end), ..event });
        } else if !only_waits {
            let time = time.max(since);
            kept.push(Event { start: std::mem::replace(&mut since, time), end: time, action: LEFT_OUT });
            kept.push(Event { start: time, end: time, ..event });
        }
    }
    (kept, since)
}
