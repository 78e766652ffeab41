//! Turns process ids and threads' tokens into tasks, named by who started them.
//!
//! A task is made when its spawn is met, and is claimed by the log that then begins. One that is never
//! claimed, or not again after an exec, ran a program that the interposer could not enter.

use std::collections::{HashMap, HashSet, VecDeque};

use longpole_trace::{Action, Nanos, Obstacle, TaskId, TaskName};
use serde::{Deserialize, Serialize};

use super::audit::{Counts, Process};
use super::files::printable;
use super::output::Output;
use crate::raw::{Cause, Log, Raw, Record};
use crate::spool::{Spool, host_name};

/// Programs that have others run where the interposer may not follow: hosts, batch jobs and containers.
const DELEGATES: [&str; 12] = [
    "ssh",
    "rsh",
    "blaunch",
    "pbsdsh",
    "flux",
    "sbatch",
    "qsub",
    "bsub",
    "docker",
    "podman",
    "apptainer",
    "singularity",
];

/// The traced command, on the head's clock.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Root {
    pub pid: i64,
    pub start: Nanos,
    /// If nobody saw it, the last record stands for it.
    pub end: Option<Nanos>,
    /// What the kernel counted for it, unless nobody saw that.
    pub counted: Option<Counts>,
}

#[derive(Clone, Copy)]
pub struct Thread {
    pub task: TaskId,
    /// The task of the process's main thread.
    pub process: TaskId,
    /// Descriptors are numbered afresh after each fork and exec, and so is this.
    pub image: u32,
}

#[derive(Default)]
struct Member {
    spawns: u32,
    pid: i64,
    /// The process that started it.
    parent: Option<TaskId>,
    is_launcher: bool,
    /// Its own with its descendants', once it is reaped, and that of the processes that it has reaped.
    system_time: Option<i64>,
    childrens_time: i64,
    image: u32,
    /// The program whose log should begin next.
    awaited: Option<String>,
    ended: bool,
    /// The job that it launched, and when.
    launched: Option<(u32, Nanos)>,
    /// Its children whose pids are not yet known.
    shells: VecDeque<TaskId>,
}

#[derive(Default)]
pub struct ProcessTree {
    root: Option<Root>,
    /// By task.
    members: Vec<Member>,
    by_pid: HashMap<i64, TaskId>,
    by_token: HashMap<(TaskId, i64), TaskId>,
    first_tasks: HashMap<TaskName, TaskId>,
    /// For each job of torchrun, the one in which it runs. That is the job that its logs name.
    outer_jobs: HashMap<u32, u32>,
    unclaimed_threads: HashSet<TaskId>,
    images: u32,
}

impl ProcessTree {
    pub fn new(root: Option<(Root, &str)>, out: &mut Output) -> Self {
        let mut tree = Self::default();
        if let Some((root, program)) = root {
            let task = tree.add_first(TaskName::default(), root.start, out);
            tree.assign_pid(task, root.pid);
            tree.await_program(task, program.to_owned(), out);
            tree.root = Some(root);
        }
        tree
    }

    /// The thread whose log begins with this record.
    pub fn begin(&mut self, record: &Record, log: &Log, out: &mut Output) -> Option<Thread> {
        let Raw::Begin { cause, pid, parent, token, job, rank, .. } = record.raw else { return None };
        let time = record.start;
        let is = |wanted: Cause| cause == wanted as i64;
        let (task, process) = if is(Cause::Thread) {
            let process = *self.by_pid.get(&pid)?;
            (self.claim_thread(process, token, time, out), process)
        } else {
            let rank = if is(Cause::Launcher) {
                TaskName::default()
            } else {
                TaskName::of_rank(job as u32, rank as u32)
            };
            let process = self.claim_process(pid, parent, rank, time, out);
            self.images += 1;
            self.member(process).image = self.images;
            self.member(process).awaited = None;
            (process, process)
        };
        out.tasks[task as usize].program = printable(log.text(0));
        out.lives_until(task, time);
        if is(Cause::Launcher) {
            self.member(task).is_launcher = true;
            self.member(task).launched = Some((job as u32, time));
            out.push(task, time, time, Action::Launch { job: job as u32 });
        } else if is(Cause::Program) && DELEGATES.iter().any(|name| name.as_bytes() == log.text(0)) {
            out.gap_in("remote_commands", task);
        }
        Some(Thread { task, process, image: self.member(process).image })
    }

    pub fn follow(&mut self, thread: Thread, record: &Record, log: &Log, out: &mut Output) {
        let Record { start, end, .. } = *record;
        match record.raw {
            Raw::Spawn { pid: 0, token, thread: is_thread } => {
                let child =
                    self.spawn(thread.task, (is_thread != 0).then_some(thread.process), start, end, out);
                self.by_token.insert((thread.process, token), child);
                if is_thread != 0 {
                    self.unclaimed_threads.insert(child);
                } else {
                    self.member(thread.process).shells.push_back(child);
                    self.await_program(child, "sh".into(), out);
                }
            }
            // The child of vfork says so again for each place on its PATH.
            Raw::Spawn { pid, .. }
                if self.living(pid).is_some_and(|id| out.tasks[id as usize].start == start) => {}
            Raw::Spawn { pid, .. } => {
                let child = self.spawn(thread.task, None, start, end, out);
                self.assign_pid(child, pid);
            }
            Raw::Exec { pid } => {
                self.living(pid).inspect(|&task| self.await_program(task, printable(log.text(0)), out));
            }
            Raw::ExecFailed { pid } => {
                self.living(pid).inspect(|&task| self.member(task).awaited = None);
            }
            Raw::Rank { pid, job, rank } => {
                let name = self.living(pid).map(|task| &mut out.tasks[task as usize].name);
                if let Some(name) = name.filter(|name| !name.spawns.is_empty()) {
                    self.outer_jobs.insert(job as u32, name.job);
                    *name = TaskName::of_rank(job as u32, rank as u32);
                }
            }
            Raw::Join { pid, token, childrens_time } => {
                let so_far = &mut self.member(thread.process).childrens_time;
                let reaped = childrens_time - std::mem::replace(so_far, childrens_time.max(*so_far));
                let known = if pid == 0 {
                    self.by_token.get(&(thread.process, token))
                } else {
                    self.by_pid.get(&pid)
                };
                let action = known.copied().map(|child| {
                    self.end(child, end, out);
                    self.member(child).system_time = Some(reaped.max(0));
                    Action::Join { child }
                });
                out.push(thread.task, start, end, action.unwrap_or(Action::Blocked { on: Obstacle::Child }));
            }
            Raw::End { whole_process } => {
                self.end(thread.task, end, out);
                if whole_process != 0 {
                    self.member(thread.process).ended = true;
                }
            }
            _ => (),
        }
    }

    /// `last` is when the last record ended. Returns the processes that can be audited, parents first.
    pub fn finish(mut self, spool: &Spool, last: Nanos, out: &mut Output) -> Vec<Process> {
        if let Some(root) = self.root {
            self.end(0, root.end.unwrap_or(last), out);
        }
        // Then a log may lack its beginning or its end for want of room, which says nothing of the program.
        if spool.lost_records() {
            return Vec::new();
        }
        let is_here = spool.host == host_name();
        let mut processes = Vec::new();
        for (task, Member { pid, parent, is_launcher, system_time, awaited, ended, .. }) in
            (0..).zip(self.members)
        {
            if awaited.is_none() && !ended && is_here && is_running(pid) {
                out.gap_in("still_running", task);
            }
            if out.tasks[task as usize].process == task {
                processes.push(Process { task, parent, is_launcher, system_time, untraced: awaited });
            }
        }
        processes
    }

    fn member(&mut self, task: TaskId) -> &mut Member {
        let needed = self.members.len().max(task as usize + 1);
        self.members.resize_with(needed, Member::default);
        &mut self.members[task as usize]
    }

    fn living(&self, pid: i64) -> Option<TaskId> {
        self.by_pid.get(&pid).copied().filter(|&task| !self.members[task as usize].ended)
    }

    fn assign_pid(&mut self, task: TaskId, pid: i64) {
        self.member(task).pid = pid;
        self.by_pid.insert(pid, task);
    }

    fn await_program(&mut self, task: TaskId, path: String, out: &mut Output) {
        out.tasks[task as usize].program = path.rsplit('/').next().unwrap_or_default().to_owned();
        self.member(task).awaited = Some(path);
    }

    fn end(&mut self, task: TaskId, time: Nanos, out: &mut Output) {
        if let Some((job, since)) = self.member(task).launched.take() {
            out.push(task, since, time, Action::AwaitJob { job });
        }
        if !std::mem::replace(&mut self.member(task).ended, true) {
            out.lives_until(task, time);
        }
    }

    fn add_child(
        &mut self,
        parent: TaskId,
        process: Option<TaskId>,
        start: Nanos,
        out: &mut Output,
    ) -> TaskId {
        self.member(parent).spawns += 1;
        let ordinal = self.member(parent).spawns;
        let parent = out.tasks[parent as usize].clone();
        let child = out.add_task(parent.name.child(ordinal), process, &parent.program, start);
        self.member(child).parent = Some(parent.process);
        child
    }

    fn spawn(
        &mut self,
        parent: TaskId,
        process: Option<TaskId>,
        start: Nanos,
        end: Nanos,
        out: &mut Output,
    ) -> TaskId {
        let child = self.add_child(parent, process, start, out);
        out.push(parent, start, end, Action::Spawn { child });
        child
    }

    /// The first task of a rank, or of the command. If that exists, this is one whose parent is unknown.
    fn add_first(&mut self, name: TaskName, start: Nanos, out: &mut Output) -> TaskId {
        match self.first_tasks.get(&name) {
            Some(&first) => self.add_child(first, None, start, out),
            None => *self.first_tasks.entry(name.clone()).or_insert(out.add_task(name, None, "", start)),
        }
    }

    /// No spawn was recorded for a thread that the C library started itself.
    fn claim_thread(&mut self, process: TaskId, token: i64, time: Nanos, out: &mut Output) -> TaskId {
        let expected = self.by_token.get(&(process, token)).copied();
        let claimed = expected.filter(|task| self.unclaimed_threads.remove(task));
        claimed.unwrap_or_else(|| self.add_child(process, Some(process), time, out))
    }

    fn claim_process(
        &mut self,
        pid: i64,
        parent: i64,
        rank: TaskName,
        time: Nanos,
        out: &mut Output,
    ) -> TaskId {
        let in_job = |task: &TaskId| {
            let job = &out.tasks[*task as usize].name.job;
            *self.outer_jobs.get(job).unwrap_or(job) == rank.job
        };
        if let Some(task) = self.living(pid).filter(in_job) {
            return task;
        }
        let task = match self.by_pid.get(&parent).copied().filter(in_job) {
            Some(parent) => {
                let shell = self.member(parent).shells.pop_front();
                shell.unwrap_or_else(|| self.spawn(parent, None, time, time, out))
            }
            None => self.add_first(rank, time, out),
        };
        self.assign_pid(task, pid);
        task
    }
}

fn is_running(pid: i64) -> bool {
    let status = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    status.rsplit_once(") ").is_some_and(|(_, rest)| !rest.starts_with(['Z', 'X']))
}
