//! Holds what the logs show against what the kernel counted.
//!
//! The kernel's counts for a process include those of the children that it has reaped. So a program that
//! never reports its own, because it is static, was killed or exits behind the C library's back, is audited
//! with its nearest ancestor that does.

use std::cmp::Reverse;
use std::ops::{Add, AddAssign};

use longpole_trace::{Amount, Task, TaskId};
use serde::{Deserialize, Serialize};

use super::output::Output;
use crate::raw::{Cause, Raw, Record};

/// What any process may move without a record: the loader's reads of its headers, and the counts that it had
/// not logged yet when it was killed.
const ALLOWED: Counts = Counts { read: 96 << 10, written: 64 << 10, calls: 128, system_time: 0 };
/// One whose calls we do see may also load hundreds of libraries.
const ALLOWED_IF_SEEN: Counts = Counts { read: 1 << 20, calls: 2000, ..ALLOWED };
/// The kernel does not count calls such as `stat`, so one is assumed for so much system time. They take less,
/// but much of that time is for memory.
const SYSTEM_TIME_PER_CALL: i64 = 50_000;
/// The most that the kernel is taken to need to start and end a helper. The job's main program has none free.
const SYSTEM_TIME_OF_HELPER: i64 = 8_000_000;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Counts {
    read: i64,
    written: i64,
    calls: i64,
    /// The only sign of calls that move no data.
    system_time: i64,
}

impl Counts {
    fn combine(self, other: Self, each: fn(i64, i64) -> i64) -> Self {
        Self {
            read: each(self.read, other.read),
            written: each(self.written, other.written),
            calls: each(self.calls, other.calls),
            system_time: each(self.system_time, other.system_time),
        }
    }

    fn beyond(self, other: Self) -> Self {
        self.combine(other, |one, other| one.saturating_sub(other).max(0))
    }
}

impl Add for Counts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combine(other, i64::saturating_add)
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

const ANY: Counts = Counts { read: i64::MAX, written: i64::MAX, calls: i64::MAX, system_time: i64::MAX };

/// A process, as the process tree knows it.
pub struct Process {
    pub task: TaskId,
    pub parent: Option<TaskId>,
    pub is_launcher: bool,
    /// Known if its parent was seen to reap it.
    pub system_time: Option<i64>,
    /// Its path, if the interposer could not enter it.
    pub untraced: Option<String>,
}

#[derive(Clone, Default)]
struct Account {
    seen: Counts,
    /// What the kernel had counted as the process ended, and what we had seen by then.
    at_end: Option<(Counts, Counts)>,
    has_used_files: bool,
    makes_own_calls: bool,
    /// The rest is about its descendants: what their logs or audits explain, and what they may add to that.
    explained: Counts,
    allowed: Counts,
    suspects: Vec<Suspect>,
}

/// A process that may have done I/O that we could not see.
#[derive(Clone)]
struct Suspect {
    code: &'static str,
    program: String,
    /// The most system time that can have gone to hidden calls. None if it only showed us no call and no end.
    hidden_time: Option<i64>,
}

#[derive(Default)]
pub struct Audit {
    /// By task.
    accounts: Vec<Account>,
}

impl Audit {
    #[inline]
    pub fn observe(&mut self, process: TaskId, record: &Record) {
        let (account, none) = (self.account(process), Counts::default());
        account.has_used_files |= record.handle != 0;
        match record.raw {
            Raw::Read { result, .. } => account.seen += Counts { read: result.max(0), calls: 1, ..none },
            Raw::Write { result, .. } => account.seen += Counts { written: result.max(0), calls: 1, ..none },
            Raw::Unlogged { read, written, calls } => account.seen += Counts { read, written, calls, ..none },
            // The C library writes a byte to each block where the file system cannot allocate.
            Raw::Allocate { length, .. } => {
                account.allowed += Counts { written: length / 512, calls: length / 256, ..none }
            }
            Raw::Counted { read, written, calls, own_time, childrens_time } => {
                account.seen.system_time = own_time;
                let counted = Counts { read, written, calls, system_time: own_time + childrens_time };
                account.at_end = Some((counted, account.seen));
            }
            Raw::Begin { cause, .. } if cause == Cause::Program as i64 => account.has_used_files = false,
            Raw::OwnCalls { .. } => account.makes_own_calls = true,
            _ => (),
        }
    }

    /// `processes` come parents first. `of_command` is what the kernel counted for the first of all tasks.
    pub fn finish(mut self, processes: Vec<Process>, of_command: Option<Counts>, out: &mut Output) {
        let whole_life =
            out.tasks.iter().map(|task| task.end.saturating_sub(task.start)).max().unwrap_or(0) as i64;
        for process in processes.into_iter().rev() {
            let mut account = std::mem::take(self.account(process.task));
            let Task { program, start, end, .. } = out.tasks[process.task as usize].clone();
            let life = end.saturating_sub(start) as i64;
            let free = if 2 * life < whole_life { SYSTEM_TIME_OF_HELPER } else { 0 };
            let hidden_time = Some((process.system_time.unwrap_or(life) - free).max(0));
            let unseen =
                |hidden_time| Suspect { code: "unseen_transfers", program: program.clone(), hidden_time };
            account.allowed += if account.has_used_files { ALLOWED_IF_SEEN } else { ALLOWED };
            match (account.at_end, process.untraced) {
                // What a launcher's helpers do is none of the job's.
                _ if process.is_launcher => account.allowed = ANY,
                (_, Some(program)) => {
                    account.suspects.push(Suspect { code: "untraced_programs", program, hidden_time })
                }
                _ if account.makes_own_calls => account.suspects.push(unseen(hidden_time)),
                (None, _) if !account.has_used_files => account.suspects.push(unseen(None)),
                _ => (),
            }
            let outside = of_command.filter(|_| process.task == 0).map(|counted| (counted, account.seen));
            if let Some((counted, seen)) = account.at_end.or(outside) {
                account.settle(counted, seen, program, out);
            }
            let Some(parent) = process.parent else {
                // Nobody has the kernel's counts for these, so their gaps have no amount.
                let hidden = account.suspects.into_iter().filter(|one| one.hidden_time.is_some());
                hidden.for_each(|Suspect { code, program, .. }| _ = out.gap(code, program));
                continue;
            };
            let parent = self.account(parent);
            parent.explained += account.explained + account.seen;
            parent.allowed += account.allowed;
            parent.suspects.extend(account.suspects);
        }
    }

    #[inline]
    fn account(&mut self, process: TaskId) -> &mut Account {
        if self.accounts.len() <= process as usize {
            self.accounts.resize_with(process as usize + 1, Account::default);
        }
        &mut self.accounts[process as usize]
    }
}

impl Account {
    /// Reports what the kernel has `counted` beyond the explained, and leaves none of it to an ancestor.
    fn settle(&mut self, counted: Counts, seen: Counts, program: String, out: &mut Output) {
        let unexplained = counted.beyond(seen + self.explained);
        let Counts { read, written, calls, system_time } =
            unexplained.beyond(std::mem::take(&mut self.allowed));
        self.explained += unexplained;
        let mut suspects = std::mem::take(&mut self.suspects);
        let moved_data = read + written + calls > 0;
        // Every process spends some time in the kernel after it has reported, so that alone accuses none.
        let hidden_time = suspects.iter().filter_map(|one| one.hidden_time).reduce(i64::saturating_add);
        if hidden_time.is_some() {
            suspects.retain(|one| one.hidden_time.is_some());
        } else if !moved_data {
            return;
        } else if suspects.is_empty() {
            suspects.push(Suspect { code: "unseen_transfers", program, hidden_time });
        }
        let calls = calls.max(system_time.min(hidden_time.unwrap_or(0)) / SYSTEM_TIME_PER_CALL);
        let mut amount = Amount { bytes: (read + written) as u64, calls: calls as u64, time: 0 };
        // The counts cannot be told apart, so the busiest gets them.
        suspects.sort_by_key(|one| Reverse(one.hidden_time));
        for Suspect { code, program, .. } in suspects {
            out.gap(code, program).grow(std::mem::take(&mut amount));
        }
    }
}
