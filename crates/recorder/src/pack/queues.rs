//! Matches the requests in the kernel's queues with their completions.
//!
//! A program that keeps its queue full takes whatever has completed, which on fast storage is all of it. It
//! would not wait for all of it on slow storage. So a completion that it did not wait for is put off until its
//! place in the queue is needed again.

use std::collections::{BTreeMap, HashMap, VecDeque};

use longpole_trace::{Action, Amount, Call, Handle, Io, Nanos, Obstacle, TaskId};

use super::calls::Descriptors;
use super::output::Output;
use super::process_tree::Thread;
use crate::raw::{Operation, Raw, Record};

/// A shorter call did not wait.
const SHORTEST_WAIT: Nanos = 100_000;

/// By image, and the interposer's number for it.
type QueueId = (u32, i64);

struct Request {
    queue: QueueId,
    token: i64,
    /// None unless it concerns a file in scope.
    io: Option<Io>,
}

#[derive(Default)]
struct Queue {
    /// By token: what the task that takes each completion waits for. Tokens need not differ.
    under_way: BTreeMap<i64, VecDeque<Io>>,
    count: usize,
    put_off: VecDeque<Io>,
    /// The most requests that were under way.
    depth: usize,
    has_just_reaped: bool,
    /// The program has replaced a finished request while others were under way.
    is_kept_full: bool,
}

#[derive(Default)]
pub struct Queues {
    queues: HashMap<QueueId, Queue>,
    /// By task: those of the call that it is making.
    offered: HashMap<TaskId, Vec<Request>>,
    /// By queue and slot: the registered file's `Duplicate`, unless it is out of scope.
    slots: HashMap<(QueueId, i64), Option<Io>>,
    /// The queues that each handle has had requests in since its last sync.
    users: HashMap<Handle, Vec<QueueId>>,
}

impl Queues {
    pub fn follow(
        &mut self,
        thread: Thread,
        record: &Record,
        descriptors: &mut Descriptors,
        out: &mut Output,
    ) {
        let (Record { start, end, .. }, task) = (*record, thread.task);
        match record.raw {
            Raw::Register { queue, slot } => {
                let copy = descriptors.hold(thread, record.handle).map(|(copy, _)| copy);
                copy.inspect(|&copy| out.push(task, start, end, Action::Io(copy)));
                self.slots.insert(((thread.image, queue), slot), copy);
            }
            Raw::Request { queue, token, operation, slot, .. } => {
                let queue = (thread.image, queue);
                let registered = self.slots.get(&(queue, slot));
                let has_file = operation < Operation::Other as i64;
                if operation == Operation::Unrecorded as i64 || has_file && slot >= 0 && registered.is_none()
                {
                    out.gap_in("kernel_queues", task).grow(Amount { calls: 1, ..Amount::default() });
                }
                let io = descriptors.request(thread, record, registered.copied().flatten());
                self.offered.entry(task).or_default().push(Request { queue, token, io });
            }
            Raw::Submitted { accepted } => {
                let offered = self.offered.remove(&task).unwrap_or_default();
                offered
                    .into_iter()
                    .take(accepted as usize)
                    .for_each(|request| self.submit(request, task, record, out));
            }
            Raw::Completion { queue, token, awaited } => {
                let queue = self.queues.entry((thread.image, queue)).or_default();
                match queue.take(token) {
                    Some(io) if awaited == 0 && queue.is_kept_full => queue.put_off.push_back(io),
                    Some(io) => {
                        queue.catch_up(task, start, out);
                        out.push(task, start, end, Action::Io(io));
                    }
                    None if end - start < SHORTEST_WAIT => (),
                    None => out.push(task, start, end, Action::Blocked { on: Obstacle::Channel }),
                }
            }
            // A process ends only once its requests have, whether or not it was seen to ask.
            Raw::End { whole_process: 1 } => {
                for (_, queue) in self.queues.iter_mut().filter(|(id, _)| id.0 == thread.image) {
                    queue.put_off.extend(std::mem::take(&mut queue.under_way).into_values().flatten());
                    queue.count = 0;
                    queue.catch_up(task, start, out);
                }
            }
            Raw::End { .. } => {
                let is_own = |io: &Io| matches!(io.call, Call::Reap { submitter, .. } if submitter == task);
                for queue in
                    self.queues.values_mut().filter(|queue| queue.put_off.front().is_some_and(is_own))
                {
                    queue.catch_up(task, start, out);
                }
            }
            _ => (),
        }
    }

    /// A program syncs or closes a file once its requests have ended, whether or not it was seen to ask.
    #[inline]
    pub fn before(&mut self, action: &Action, task: TaskId, time: Nanos, out: &mut Output) {
        let &Action::Io(Io { call: Call::Sync { .. } | Call::Close, handle, .. }) = action else { return };
        for id in self.users.remove(&handle).unwrap_or_default() {
            let queue = self.queues.get_mut(&id).expect("it has had a request");
            let tokens =
                queue.under_way.iter().filter(|(_, alike)| alike.iter().all(|io| io.handle == handle));
            for token in Vec::from_iter(tokens.map(|(&token, _)| token)) {
                while let Some(io) = queue.take(token) {
                    queue.put_off.push_back(io);
                }
            }
            let own = queue.put_off.iter().rposition(|io| io.handle == handle).map_or(0, |last| last + 1);
            queue.put_off.drain(..own).for_each(|io| out.push(task, time, time, Action::Io(io)));
        }
    }

    fn submit(
        &mut self,
        Request { queue: id, token, io }: Request,
        task: TaskId,
        record: &Record,
        out: &mut Output,
    ) {
        let Some(io) = io else { return };
        let users = self.users.entry(io.handle).or_default();
        if !users.contains(&id) {
            users.push(id);
        }
        let queue = self.queues.entry(id).or_default();
        queue.is_kept_full |= std::mem::take(&mut queue.has_just_reaped) && queue.count > 0;
        queue.count += 1;
        queue.depth = queue.depth.max(queue.count);
        if queue.count + queue.put_off.len() > queue.depth
            && let Some(finished) = queue.put_off.pop_front()
        {
            out.push(task, record.start, record.start, Action::Io(finished));
        }
        let awaited = match io.call {
            Call::Read { offset, .. } | Call::Write { offset, .. } => {
                out.push(task, record.start, record.end, Action::Io(io));
                Io { call: Call::Reap { offset, submitter: task }, result: 0, ..io }
            }
            // A sync stands where the program waits for it.
            _ => io,
        };
        queue.under_way.entry(token).or_default().push_back(awaited);
    }
}

impl Queue {
    fn take(&mut self, token: i64) -> Option<Io> {
        let alike = self.under_way.get_mut(&token)?;
        let oldest = alike.pop_front();
        if alike.is_empty() {
            self.under_way.remove(&token);
        }
        (self.count, self.has_just_reaped) = (self.count - 1, true);
        oldest
    }

    fn catch_up(&mut self, task: TaskId, time: Nanos, out: &mut Output) {
        self.put_off.drain(..).for_each(|io| out.push(task, time, time, Action::Io(io)));
    }
}
