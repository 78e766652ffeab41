//! Notices work that has stalled. A call into a hung mount cannot be cancelled, only abandoned.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use std::time::Duration;

use crate::clock::{self, Nanos, SECOND};
use crate::failure::Failure;
use crate::interrupt;

pub const TICK: Duration = Duration::from_millis(50);

/// The longest wait for a stalled call once the user has asked to stop.
pub const GRACE: Nanos = 5 * SECOND;

/// How long clean-up waits for a file system that has hung once already.
pub const TIMEOUT_AFTER_HANG: Nanos = 2 * SECOND;

/// When a thread began the call that it is in. Zero while it rests.
#[derive(Default)]
pub struct Heartbeat(AtomicU64);

impl Heartbeat {
    #[inline]
    pub fn beat(&self) -> Nanos {
        let now = clock::now();
        self.beat_at(now);
        now
    }

    #[inline]
    pub fn beat_at(&self, now: Nanos) {
        self.0.store(now, Relaxed);
    }

    #[inline]
    pub fn rest(&self) {
        self.0.store(0, Relaxed);
    }

    fn busy_since(&self) -> Option<Nanos> {
        Some(self.0.load(Relaxed)).filter(|&since| since != 0)
    }
}

/// Time spent suspended, as by Ctrl-Z or by the scheduler, is nobody's fault.
pub struct StallTimer {
    awake_since: Nanos,
    last_look: Nanos,
}

impl StallTimer {
    pub fn begin() -> Self {
        Self { awake_since: 0, last_look: clock::now() }
    }

    /// To be called on every tick, before `is_overdue`.
    pub fn look(&mut self) -> Nanos {
        let now = clock::now();
        if now - self.last_look > SECOND {
            self.awake_since = now;
        }
        self.last_look = now;
        interrupt::check_parent();
        now
    }

    /// Whether `limit` has passed `since` then, or only `grace` once the user has asked to stop.
    pub fn is_overdue(&self, since: Nanos, limit: Nanos, grace: Nanos) -> bool {
        let (now, since) = (self.last_look, since.max(self.awake_since));
        now > since.saturating_add(limit)
            || interrupt::requested_at().is_some_and(|asked| now > since.max(asked) + grace)
    }
}

/// Waits for `done`, calling `tick` now and then. The error is the index of a heartbeat that stalled.
pub fn wait<T>(
    done: &Receiver<T>,
    heartbeats: &[&Heartbeat],
    limit: Nanos,
    mut tick: impl FnMut(),
) -> Result<T, usize> {
    let mut timer = StallTimer::begin();
    loop {
        if let Ok(value) = done.recv_timeout(TICK) {
            return Ok(value);
        }
        timer.look();
        let overdue = |since| timer.is_overdue(since, limit, GRACE);
        if let Some(stalled) =
            heartbeats.iter().position(|heartbeat| heartbeat.busy_since().is_some_and(overdue))
        {
            return Err(stalled);
        }
        tick();
    }
}

/// Work on a thread of its own, which can be abandoned.
pub struct GuardedThread<T> {
    heartbeat: Arc<Heartbeat>,
    done: Receiver<T>,
}

impl<T: Send + 'static> GuardedThread<T> {
    pub fn start(work: impl Fn(&Heartbeat) -> T + Send + Sync + 'static) -> Self {
        let (heartbeat, (sender, done)) = (Arc::new(Heartbeat::default()), channel());
        heartbeat.beat();
        let thread = Self { heartbeat: heartbeat.clone(), done };
        let job = Arc::new(move || drop(sender.send(work(&heartbeat))));
        let spawned = job.clone();
        // At the limit on threads, cleaning up unguarded is better than not cleaning up.
        if thread::Builder::new().spawn(move || spawned()).is_err() {
            job();
        }
        thread
    }

    /// None if the work went `limit` without a beat.
    pub fn finish(self, limit: Nanos) -> Option<T> {
        wait(&self.done, &[&self.heartbeat], limit, || ()).ok()
    }
}

/// Does `work` on `path` on a guarded thread. `action` names it if it fails or hangs.
pub fn guarded<T: Send + 'static>(
    action: &str,
    path: &Path,
    limit: Nanos,
    work: impl Fn(&Path, &Heartbeat) -> io::Result<T> + Send + Sync + 'static,
) -> Result<T, Failure> {
    let owned = path.to_owned();
    let outcome = GuardedThread::start(move |heartbeat| work(&owned, heartbeat)).finish(limit);
    outcome.ok_or_else(|| Failure::hung(action, path))?.map_err(|error| Failure::new(action, path, &error))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guarded_thread_returns_its_result() {
        assert_eq!(GuardedThread::start(|_| 7).finish(60 * SECOND), Some(7));
    }

    #[test]
    fn a_stalled_thread_is_abandoned() {
        let stalled = GuardedThread::start(|_| thread::sleep(Duration::from_secs(3600)));
        assert_eq!(stalled.finish(SECOND / 100), None);
    }
}
