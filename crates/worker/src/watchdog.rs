//! Notices work that has stalled. A call into a hung mount cannot be cancelled, only abandoned.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use std::time::Duration;

use crate::clock::{self, Nanos, SECOND};
use crate::interrupt;

const TICK: Duration = Duration::from_millis(50);

/// The longest wait for a stalled call once the user has asked to stop.
const GRACE: Nanos = 5 * SECOND;

/// When a thread began the call that it is in. Zero while it rests.
#[derive(Default)]
pub struct Pulse(AtomicU64);

impl Pulse {
    #[inline]
    pub fn beat(&self) -> Nanos {
        let now = clock::now();
        self.0.store(now, Relaxed);
        now
    }

    #[inline]
    pub fn rest(&self) {
        self.0.store(0, Relaxed);
    }

    fn busy_since(&self) -> Option<Nanos> {
        Some(self.0.load(Relaxed)).filter(|&since| since != 0)
    }
}

/// Waits for `done`, calling `tick` now and then. The error is the index of a pulse that stalled.
pub fn wait<T>(
    done: &Receiver<T>,
    pulses: &[&Pulse],
    limit: Nanos,
    mut tick: impl FnMut(),
) -> Result<T, usize> {
    let (mut awake_since, mut last_tick) = (0, clock::now());
    loop {
        if let Ok(value) = done.recv_timeout(TICK) {
            return Ok(value);
        }
        let now = clock::now();
        // Time spent suspended, as by Ctrl-Z, is not the file system's fault.
        if now - last_tick > SECOND {
            awake_since = now;
        }
        last_tick = now;
        interrupt::check_parent();
        let overdue = |since: Nanos| {
            let since = since.max(awake_since);
            now > since.saturating_add(limit)
                || interrupt::requested_at().is_some_and(|asked| now > since.max(asked) + GRACE)
        };
        if let Some(stalled) = pulses.iter().position(|pulse| pulse.busy_since().is_some_and(overdue)) {
            return Err(stalled);
        }
        tick();
    }
}

/// Work on a thread of its own, which can be abandoned.
pub struct Errand<T> {
    pulse: Arc<Pulse>,
    done: Receiver<T>,
}

impl<T: Send + 'static> Errand<T> {
    pub fn start(work: impl Fn(&Pulse) -> T + Send + Sync + 'static) -> Self {
        let (pulse, (sender, done)) = (Arc::new(Pulse::default()), channel());
        pulse.beat();
        let errand = Self { pulse: pulse.clone(), done };
        let task = Arc::new(move || drop(sender.send(work(&pulse))));
        let spawned = task.clone();
        // At the limit on threads, cleaning up unguarded is better than not cleaning up.
        if thread::Builder::new().spawn(move || spawned()).is_err() {
            task();
        }
        errand
    }

    /// None if the work went `limit` without a beat.
    pub fn finish(self, limit: Nanos) -> Option<T> {
        wait(&self.done, &[&self.pulse], limit, || ()).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_errand_returns_its_result() {
        assert_eq!(Errand::start(|_| 7).finish(60 * SECOND), Some(7));
    }

    #[test]
    fn a_stalled_errand_is_abandoned() {
        let stalled = Errand::start(|_| thread::sleep(Duration::from_secs(3600)));
        assert_eq!(stalled.finish(SECOND / 100), None);
    }
}
