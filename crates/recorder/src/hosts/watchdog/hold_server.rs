//! Answers the threads of one host. `preload/throttle/holding.c` is the other side.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use super::settings::Throttle;
use crate::Error;
use crate::pack::{LiveNames, Scope, ThreadId};
use crate::raw::Verdict;
use crate::spool::listen;

/// As a number of calls not to ask about.
const ALL: i64 = i64::MAX;
/// Holds that may end with tasks still busy, before the rest of the run goes unthrottled.
const MOST_RESTLESS: u32 = 2;
const READ_TIMEOUT: Duration = Duration::from_secs(5);

pub struct HoldServer {
    throttle: Throttle,
    spool: PathBuf,
    live_names: LiveNames,
    throttled: Option<ThreadId>,
    /// Until then the name may pass on to another thread, if this one turns out to be a run of `sleep`.
    has_held: bool,
}

impl HoldServer {
    pub fn new(throttle: Throttle, scope: Scope, spool: &Path) -> Self {
        Self {
            throttle,
            spool: spool.to_owned(),
            live_names: LiveNames::new(spool, scope),
            throttled: None,
            has_held: false,
        }
    }

    /// `settle` waits until all other tasks have blocked. After any failure, the asker finds its line closed.
    pub fn open(
        mut self,
        mut settle: impl FnMut() -> Result<bool, Error> + Send + 'static,
    ) -> Result<(), Error> {
        let listener = listen(&self.spool, "watchdog")?;
        let (holds, waiting) = mpsc::channel::<UnixStream>();
        let skipped = self.throttle.every - 1;
        thread::spawn(move || {
            let mut restless = 0;
            for line in waiting {
                let Ok(blocked) = settle() else { continue };
                restless += u32::from(!blocked);
                let verdict = if blocked { Verdict::Blocked } else { Verdict::Restless };
                let _ = answer(&line, verdict, if restless < MOST_RESTLESS { skipped } else { ALL });
            }
        });
        thread::spawn(move || {
            listener.incoming().map_while(Result::ok).for_each(|line| _ = self.serve(line, &holds))
        });
        Ok(())
    }

    fn serve(&mut self, line: UnixStream, holds: &Sender<UnixStream>) -> Result<(), Error> {
        line.set_read_timeout(Some(READ_TIMEOUT))?;
        let (mut question, mut thread, mut path) = (BufReader::new(&line), [0; 8], Vec::new());
        question.read_exact(&mut thread)?;
        question.read_until(0, &mut path)?;
        path.pop();
        if !self.is_throttled(ThreadId::from_ne_bytes(thread))? {
            return Ok(answer(&line, Verdict::Pass, ALL)?);
        }
        if !self.live_names.includes(&path) {
            return Ok(answer(&line, Verdict::Pass, 0)?);
        }
        self.has_held = true;
        answer(&line, Verdict::Wait, self.throttle.limits.holding as i64)?;
        Ok(holds.send(line)?)
    }

    fn is_throttled(&mut self, thread: ThreadId) -> Result<bool, Error> {
        let is_open = !self.has_held && self.throttled != Some(thread);
        if is_open && self.live_names.name_of(thread)?.as_ref() == Some(&self.throttle.task) {
            self.throttled = Some(thread);
        }
        Ok(self.throttled == Some(thread))
    }
}

fn answer(mut line: &UnixStream, verdict: Verdict, number: i64) -> io::Result<()> {
    line.write_all([verdict as i64, number].map(i64::to_ne_bytes).as_flattened())
}
