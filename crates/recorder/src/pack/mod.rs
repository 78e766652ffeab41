//! Merges a host's logs by time, and so learns who started whom and where each file's position was.

mod calls;
mod channels;
mod files;
mod layouts;
mod live_names;
mod messages;
mod output;
mod process_tree;
mod queues;
mod scope;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use longpole_trace::{Action, Amount, HostWriter, Nanos};

use crate::Error;
use crate::raw::{Log, Raw, Record};
use crate::spool::Spool;
use calls::Descriptors;
pub use live_names::{LiveNames, ThreadId};
use output::Output;
pub use process_tree::Root;
use process_tree::{ProcessTree, Thread};
pub use scope::{Scope, Sharing};

struct Cursor {
    log: Log,
    next: Record,
    /// Known once its first record has been taken.
    thread: Option<Thread>,
}

impl Cursor {
    /// A spawn must be met before anything that its child does, and a request before another thread reaps it.
    /// All else takes effect when it ends.
    fn due(&self) -> Nanos {
        if matches!(self.next.raw, Raw::Spawn { .. } | Raw::Submitted { .. }) {
            self.next.start
        } else {
            self.next.end
        }
    }
}

struct Packer {
    out: Output,
    tree: ProcessTree,
    descriptors: Descriptors,
    queues: queues::Queues,
    worlds: messages::Worlds,
    channels: channels::Channels,
}

pub fn pack(
    spool: &Spool,
    scope: Scope,
    root: Option<(Root, &str)>,
    writer: HostWriter,
) -> Result<(), Error> {
    let mut out = Output::new(writer);
    let tree = ProcessTree::new(root, &mut out);
    let mut packer = Packer {
        out,
        tree,
        descriptors: Descriptors::new(scope),
        queues: Default::default(),
        worlds: Default::default(),
        channels: Default::default(),
    };
    let mut unopened = spool.logs()?.into_iter().enumerate().peekable();
    let (mut cursors, mut queue) = (HashMap::new(), BinaryHeap::<Reverse<(Nanos, usize)>>::new());
    let mut last = 0;
    loop {
        // A log is opened only when its time has come, so memory follows the threads that live at once.
        while let Some((id, (began, path))) =
            unopened.next_if(|(_, (began, _))| queue.peek().is_none_or(|Reverse((due, _))| began < due))
        {
            let mut log = Log::new(path);
            if let Some(next) = log.next()? {
                cursors.insert(id, Cursor { log, next, thread: None });
                queue.push(Reverse((began, id)));
            }
        }
        let Some(Reverse((_, id))) = queue.pop() else { break };
        let rivals =
            [queue.peek().map(|Reverse((due, _))| *due), unopened.peek().map(|(_, (began, _))| *began)];
        let cursor = cursors.get_mut(&id).expect("whatever is queued has a cursor");
        if packer.advance(cursor, rivals.into_iter().flatten().min().unwrap_or(Nanos::MAX))? {
            queue.push(Reverse((cursor.due(), id)));
        } else {
            last = last.max(cursor.next.end);
            cursors.remove(&id);
        }
    }
    packer.finish(spool, last)
}

impl Packer {
    /// Takes the records that are due by `until`, and at least one. False once the log has ended.
    fn advance(&mut self, cursor: &mut Cursor, until: Nanos) -> Result<bool, Error> {
        loop {
            self.take(cursor);
            match cursor.log.next()? {
                Some(next) => cursor.next = next,
                None => {
                    cursor.thread.inspect(|thread| self.out.flush(thread.task));
                    return self.out.check().map(|()| false);
                }
            }
            if cursor.due() > until {
                return Ok(true);
            }
        }
    }

    fn take(&mut self, Cursor { log, next: record, thread }: &mut Cursor) {
        let out = &mut self.out;
        let Some(thread) = *thread else {
            *thread = self.tree.begin(record, log, out);
            return;
        };
        match record.raw {
            Raw::Spawn { .. }
            | Raw::Join { .. }
            | Raw::Exec { .. }
            | Raw::ExecFailed { .. }
            | Raw::End { .. } => self.tree.follow(thread, record, log, out),
            Raw::Unseen { calls } => {
                let gap = out.gap_in(&files::printable(log.text(0)), thread.task);
                if calls > 0 {
                    gap.grow(Amount { calls: calls as u64, ..Amount::default() });
                }
            }
            Raw::Request { .. } | Raw::Submitted { .. } | Raw::Completion { .. } | Raw::Register { .. } => {
                self.queues.follow(thread, record, &mut self.descriptors, out)
            }
            Raw::Held { .. } => {
                let held = Action::Wait { key: 0, origin: longpole_trace::Origin::Throttling };
                out.push(thread.task, record.start, record.end, held)
            }
            Raw::Exchange { .. } | Raw::Pair { .. } => {
                if let Some(action) = self.channels.follow(record.raw) {
                    out.push(thread.task, record.start, record.end, action);
                }
            }
            Raw::EnterMpiIo { .. } => out.stretch_next(thread.task),
            Raw::World { rank, ranks } => {
                self.worlds.note(&out.tasks[thread.task as usize].name, rank, ranks)
            }
            raw => {
                let io = || self.descriptors.follow(thread, record, log, out).map(Action::Io);
                if let Some(action) = messages::action(raw).or_else(io) {
                    self.queues.before(&action, thread.task, record.start, out);
                    out.push(thread.task, record.start, record.end, action);
                }
            }
        }
    }

    fn finish(mut self, spool: &Spool, last: Nanos) -> Result<(), Error> {
        if spool.lost_records() {
            self.out.gap("lost_records", spool.host.clone());
        }
        self.tree.finish(spool, last, &mut self.out);
        self.worlds.finish(&mut self.out);
        self.out.finish(self.descriptors.into_files())
    }
}
