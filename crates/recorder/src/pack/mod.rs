//! Merges a host's logs by time, and so learns who started whom and where each file's position was.

mod audit;
mod calls;
mod channels;
mod files;
mod layouts;
mod live_names;
mod mappings;
mod messages;
mod output;
mod process_tree;
mod queues;
mod scope;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use longpole_trace::{Action, Amount, HostWriter, Nanos};

use crate::Error;
use crate::raw::{Change, Log, Raw, Record, Sampling};
use crate::spool::Spool;
use audit::Audit;
pub use audit::Counts;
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
    /// A mapping must be known before its faults, and forgotten before its addresses are given out again.
    /// All else takes effect when it ends.
    fn due(&self) -> Nanos {
        match self.next.raw {
            Raw::Spawn { .. } | Raw::Submitted { .. } => self.next.start,
            Raw::Map { mapped, .. } => mapped as Nanos,
            Raw::Range { change, .. } if change == Change::Unmap as i64 => self.next.start,
            _ => self.next.end,
        }
    }
}

struct Packer {
    out: Output,
    tree: ProcessTree,
    descriptors: Descriptors,
    queues: queues::Queues,
    mappings: mappings::Mappings,
    audit: Audit,
    /// By the kernel's id.
    threads: HashMap<i64, Thread>,
    worlds: messages::Worlds,
    channels: channels::Channels,
}

pub fn pack(
    spool: &Spool,
    scope: Scope,
    root: Option<(Root, &str)>,
    writer: HostWriter,
) -> Result<(), Error> {
    crate::faults::settle(spool.path());
    let mut out = Output::new(writer);
    let tree = ProcessTree::new(root, &mut out);
    let mut packer = Packer {
        out,
        tree,
        descriptors: Descriptors::new(scope),
        queues: Default::default(),
        mappings: Default::default(),
        audit: Audit::default(),
        threads: HashMap::new(),
        worlds: Default::default(),
        channels: Default::default(),
    };
    let mut unopened = spool.logs()?.into_iter().enumerate().peekable();
    let (mut cursors, mut queue) = (HashMap::new(), BinaryHeap::<Reverse<(Nanos, usize)>>::new());
    let (mut last, mut first_silence) = (0, Nanos::MAX);
    loop {
        // A log is opened only when its time has come, so memory follows the threads that live at once.
        while let Some((id, (began, path))) =
            unopened.next_if(|(_, (began, _))| queue.peek().is_none_or(|Reverse((due, _))| began < due))
        {
            let mut log = Log::new(path);
            if let Some(next) = log.next()? {
                cursors.insert(id, Cursor { log, next, thread: None });
                queue.push(Reverse((began, id)));
            } else {
                first_silence = first_silence.min(began);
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
            if cursor.thread.is_some() && !matches!(cursor.next.raw, Raw::End { .. } | Raw::Exec { .. }) {
                first_silence = first_silence.min(cursor.next.end);
            }
            cursors.remove(&id);
        }
    }
    if spool.lost_records() {
        let end = root.and_then(|(root, _)| root.end).unwrap_or(last);
        let time = end.saturating_sub(first_silence);
        packer.out.gap("lost_records", spool.host.clone()).grow(Amount { time, ..Amount::default() });
    }
    packer.finish(spool, last, root.and_then(|(root, _)| root.counted))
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
        let thread = match (record.raw, *thread) {
            (Raw::Fault { thread, .. } | Raw::FaultsLost { thread }, _) => self.threads.get(&thread).copied(),
            (Raw::Begin { thread: id, .. }, None) => {
                *thread = self.tree.begin(record, log, out);
                thread.inspect(|&thread| _ = self.threads.insert(id, thread))
            }
            (_, thread) => thread,
        };
        let Some(thread) = thread else { return };
        self.audit.observe(thread.process, record);
        match record.raw {
            Raw::Begin { .. } => self.mappings.observe(thread, record, &mut self.descriptors, out),
            Raw::Spawn { .. }
            | Raw::Join { .. }
            | Raw::Exec { .. }
            | Raw::ExecFailed { .. }
            | Raw::End { .. } => {
                self.mappings.observe(thread, record, &mut self.descriptors, out);
                self.queues.follow(thread, record, &mut self.descriptors, out);
                self.tree.follow(thread, record, log, out)
            }
            Raw::Rank { .. } => self.tree.follow(thread, record, log, out),
            Raw::Fault { .. } | Raw::Range { .. } => {
                self.mappings.follow(thread, record, &mut self.descriptors, out)
            }
            Raw::Unlogged { .. } | Raw::Counted { .. } | Raw::OwnCalls { .. } => (),
            Raw::FaultsLost { .. } => {
                let gap = out.gap_in("lost_faults", thread.task);
                let time = gap.amount.map_or(0, |so_far| so_far.time) + (record.end - record.start);
                gap.grow(Amount { time, ..Amount::default() });
            }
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
                if matches!(raw, Raw::Map { sampling, .. } if [Sampling::Events as i64, Sampling::Scans as i64].contains(&sampling))
                {
                    self.mappings.observe(thread, record, &mut self.descriptors, out);
                }
            }
        }
    }

    fn finish(mut self, spool: &Spool, last: Nanos, counted: Option<Counts>) -> Result<(), Error> {
        let processes = self.tree.finish(spool, last, &mut self.out);
        self.audit.finish(processes, counted, &mut self.out);
        self.worlds.finish(&mut self.out);
        self.out.finish(self.descriptors.into_files())
    }
}
