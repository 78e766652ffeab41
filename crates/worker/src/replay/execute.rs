//! One run of one process's script: starts its threads together, and watches them until they have ended.

use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, OnceLock};
use std::thread;

use super::calls::Caller;
use super::descriptors::Descriptors;
use super::latch::Latch;
use super::layouts::Layouts;
use super::queues::Queue;
use super::script::Script;
use super::settings::Settings;
use super::signal_poller::SignalPoller;
use super::state::{Execution, ThreadProgress};
use super::stats::Stats;
use super::stopwatch::Stopwatch;
use super::thread_loop::ThreadLoop;
use crate::clock;
use crate::failure::Failure;
use crate::interrupt;
use crate::team::{self, Link};
use crate::watchdog::{self, guarded};

const STACK_BYTES: usize = 256 << 10;

/// Under MPI every process must call this. `progress` gets the share of its instructions that are done.
pub fn execute(
    script: &Arc<Script>,
    root: &Path,
    link: Option<&'static Link>,
    settings: &Settings,
    progress: impl Fn(f64),
) -> Stats {
    let (own_script, layouts) = (script.clone(), settings.layouts.clone());
    let (own_root, Settings { directory, timeout, .. }) = (root.to_owned(), settings);
    let opened = guarded("use", directory, *timeout, move |_, _| {
        Ok(Layouts::read(&layouts)
            .and_then(|layouts| Descriptors::new(&own_root, own_script.clone(), layouts)))
    });
    let failure = |error| match link {
        Some(_) => Failure::of_lookup(directory, &error),
        None => Failure::new("open", root, &error),
    };
    let queues = script.queues.iter().map(|&plan| Queue::new(plan)).collect::<Result<_, _>>();
    let queues = queues.map_err(|error| Failure::new("set up libaio or io_uring for", root, &error));
    let (files, queues) = match opened.and_then(|files| Ok((files.map_err(failure)?, queues?))) {
        Ok(both) => both,
        Err(failure) => {
            link.inspect(|link| drop(thread::Builder::new().spawn(|| barrier(link, false))));
            return Stats::failed(failure);
        }
    };
    let execution = Arc::new(Execution {
        latches: script.routes.iter().map(|route| Latch::new(route.signals)).collect(),
        turns_taken: script.turns.iter().map(|_| Default::default()).collect(),
        progress: script.threads.iter().map(|_| ThreadProgress::default()).collect(),
        ready: Latch::new(script.threads.len() as u32),
        start: Latch::new(1),
        cores: thread::available_parallelism().map_or(1, usize::from),
        poller: SignalPoller::default(),
        failure: OnceLock::new(),
        script: script.clone(),
        files,
        queues,
        link,
    });
    let (sender, done) = channel();
    let (running, give_up) = (execution.clone(), sender.clone());
    if let Err(error) = thread::Builder::new().spawn(move || running.run(sender)) {
        return Stats::failed(Failure::new("start the threads for", root, &error));
    }
    let instructions = script.threads.iter().map(|thread| thread.instructions.len()).sum::<usize>().max(1);
    let heartbeats: Vec<_> = execution.progress.iter().map(|progress| &progress.heartbeat).collect();
    let stats = watchdog::wait(&done, &heartbeats, *timeout, || {
        progress(
            execution.progress.iter().map(|progress| progress.instructions_done.load(Relaxed)).sum::<u64>()
                as f64
                / instructions as f64,
        );
        if link.is_some_and(Link::is_broken) {
            interrupt::request();
            drop(give_up.send(Stats::default()));
        }
        execution.wake_all_if_stopping();
    });
    let stats = stats.unwrap_or_else(|_| Stats::failed(Failure::hung("use", directory)));
    execution.wake_all_if_stopping();
    let (mended, went_without_direct) =
        (execution.files.mended.load(Relaxed), execution.files.went_without_direct.load(Relaxed));
    Stats {
        mended,
        went_without_direct,
        failure: execution.failure.get().cloned().or(stats.failure),
        ..stats
    }
}

fn barrier(link: &'static Link, ok: bool) -> bool {
    let everyone: Vec<_> = (0..link.world.size).collect();
    team::barrier(link, &everyone, ok)
}

impl Execution {
    fn run(&self, done: Sender<Stats>) {
        let stats = thread::scope(|scope| {
            let cannot_start =
                |error| self.fail(Failure::new("start the threads for", &self.files.root_path, &error));
            let start = |thread| {
                thread::Builder::new()
                    .stack_size(STACK_BYTES)
                    .spawn_scoped(scope, move || self.run_thread(thread))
            };
            let threads: Vec<_> = (0..self.progress.len())
                .map_while(|thread| start(thread).map_err(cannot_start).ok())
                .collect();
            if let Some(link) = self.link {
                let poll = || self.poller.work(link, |latch, due| self.signal(latch, due));
                let _ = thread::Builder::new().spawn_scoped(scope, poll).map_err(cannot_start);
            }
            self.ready.await_or(interrupt::requested);
            if self.link.is_some_and(|link| !barrier(link, !interrupt::requested())) {
                interrupt::request();
            }
            self.start.signal(clock::now());
            let all_stats = threads.into_iter().filter_map(|thread| thread.join().ok());
            let all_stats: Vec<_> = all_stats.collect();
            self.poller.stop();
            all_stats.into_iter().fold(Stats::default(), Stats::merge)
        });
        drop(done.send(stats));
    }

    fn run_thread(&self, thread: usize) -> Stats {
        clock::set_precise_sleeps();
        let (progress, thread) = (&self.progress[thread], &self.script.threads[thread]);
        match Caller::new(&self.files, &self.script.paths, thread.buffer_bytes) {
            Ok(caller) => {
                // Under MPI this thread sends signals, and so must share the library's sockets.
                let own_handles = thread.own_handles.as_ref().filter(|_| self.link.is_none());
                let _own_table = own_handles.map(|own| self.files.unshare_table(own));
                let mut stopwatch = Stopwatch::new();
                self.ready.signal(0);
                stopwatch.origin = self.start.await_or(interrupt::requested).unwrap_or(0);
                ThreadLoop { execution: self, progress, caller, stopwatch }.run(&thread.instructions)
            }
            Err(error) => {
                Stats::failed(Failure::new("allocate the buffers for", &self.files.root_path, &error))
            }
        }
    }
}
