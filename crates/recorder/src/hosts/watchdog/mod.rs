//! Holds one node's calls until every other node has blocked or ended.
//!
//! Each host has a *desk*, which threads ask before their calls, and a *sentry*, which watches them. The
//! *hub*, in the head, hears all sentries. What they decide is only in the held thread's log: when it was
//! held.

mod desk;
mod hub;
mod sentry;
mod signs;

use std::path::Path;
use std::sync::Arc;
use std::thread;

use longpole_trace::{Nanos, NodeName};
use serde::{Deserialize, Serialize};

use super::link::{Address, Link};
use crate::Error;
use crate::pack::Scope;
use desk::Desk;
pub use hub::Entrance;
use hub::{Errand, Hub};
use sentry::Sentry;

/// It holds the hub's address, or else "off".
pub const THROTTLE_VARIABLE: &str = "LONGPOLE_TRACE_THROTTLE";

#[derive(Clone, Serialize, Deserialize)]
pub struct Throttle {
    node: NodeName,
    /// One call in so many is held.
    every: i64,
    limits: Limits,
}

/// After how long without progress a thread counts as blocked, by what it is doing.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Limits {
    computing: Nanos,
    calling: Nanos,
    messaging: Nanos,
    /// For a whole hold. Nodes that are still busy then will never block.
    holding: Nanos,
}

/// Starts the hub and this host's watchdog.
pub fn lead(throttle: &Throttle, scope: &Scope, spool: &Path) -> Result<Entrance, Error> {
    let hub = Arc::new(Hub::new(Sentry::new(spool, throttle.limits), throttle.limits));
    let entrance = Entrance::closed(hub.clone(), (throttle.clone(), scope.clone()))?;
    Desk::new(throttle.clone(), scope.clone(), spool).open(move || Ok(hub.settle()))?;
    Ok(entrance)
}

/// Starts the watchdog of a collector's host, if the run is throttled.
pub fn attend(spool: &Path) -> Result<(), Error> {
    let Some(hub) = std::env::var(THROTTLE_VARIABLE).ok().as_deref().and_then(Address::parse) else {
        return Ok(());
    };
    let (mut reports, throttle, scope) = call(&hub, Errand::Report)?;
    let mut sentry = Sentry::new(spool, throttle.limits);
    thread::spawn(move || -> Result<(), Error> {
        loop {
            let report = sentry.look(reports.receive()?);
            reports.send(&report)?;
        }
    });
    let mut line = None;
    Desk::new(throttle, scope, spool).open(move || {
        let line = match &mut line {
            Some(line) => line,
            None => line.insert(call(&hub, Errand::Hold)?.0),
        };
        line.send(&())?;
        line.receive()
    })
}

fn call(hub: &Address, errand: Errand) -> Result<(Link, Throttle, Scope), Error> {
    let mut link = hub.connect().ok_or("cannot reach the head's watchdog")?;
    link.send(&(&hub.secret, errand))?;
    let (throttle, scope) = link.receive()?;
    link.wait_for_ever()?;
    Ok((link, throttle, scope))
}
