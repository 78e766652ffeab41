//! A host that has just made the inputs knows their names and attributes, which the program's host did not.
//!
//! Without root nothing evicts those, but many clients trust them only for a few seconds.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::thread;
use std::time::Duration;

use crate::clock::{self, Nanos, SECOND};
use crate::executor::timed;
use crate::interrupt;
use crate::watchdog::Heartbeat;

/// NFS trusts a new file's attributes for 3 s, and FUSE usually for 1 s.
const LONGEST_WAIT: Nanos = 4 * SECOND;
const PAUSE: Duration = Duration::from_millis(20);
const TRIES: usize = 5;
/// A look-up that leaves the host takes longer than this, and so many times as long as one that does not.
const LEAST_COLD: (Nanos, Nanos) = (30_000, 4);
const NEGLIGIBLE: Nanos = SECOND / 200;

/// Waits until the client has forgotten so many `names`, which were all made before this call.
///
/// If it does not forget them, returns about how long their look-ups would have taken.
pub fn wait(names: usize, newest: &Path, heartbeat: &Heartbeat) -> io::Result<Nanos> {
    let stat = |path: &Path| {
        let mut spent = 0;
        heartbeat.beat();
        timed(&mut spent, || _ = fs::symlink_metadata(path));
        spent
    };
    if names == 0 {
        return Ok(0);
    }
    let cold = median(|number| stat(&newest.with_extension(number.to_string())));
    File::create_new(newest)?;
    let (warm, saved) = (median(|_| stat(newest)), cold * names as Nanos);
    if cold < LEAST_COLD.0.max(LEAST_COLD.1 * warm) || saved < NEGLIGIBLE {
        return Ok(0);
    }
    let deadline = clock::now() + LONGEST_WAIT;
    while clock::now() < deadline && !interrupt::requested() {
        thread::sleep(PAUSE);
        if stat(newest) > cold / 2 {
            return Ok(0);
        }
    }
    Ok(saved)
}

fn median(time: impl FnMut(usize) -> Nanos) -> Nanos {
    let mut times: [Nanos; TRIES] = std::array::from_fn(time);
    *times.select_nth_unstable(TRIES / 2).1
}
