//! Holds one task's calls until every other task has blocked or ended.
//!
//! Each host has a *hold server*, which threads ask before their calls, and a *thread monitor*, which watches
//! them. The *coordinator*, in the head, hears all monitors. What they decide is only in the held thread's
//! log: when it was held.

mod coordinator;
mod hold_server;
mod settings;
mod thread_monitor;
mod thread_status;

use std::path::Path;
use std::sync::Arc;
use std::thread;

use super::link::{Address, Link};
use crate::Error;
use crate::pack::Scope;
pub use coordinator::CoordinatorPort;
use coordinator::{Coordinator, Purpose};
use hold_server::HoldServer;
pub use settings::Throttle;
use thread_monitor::ThreadMonitor;

/// It holds the coordinator's address, or else "off".
pub const THROTTLE_VARIABLE: &str = "LONGPOLE_TRACE_THROTTLE";

/// Starts the coordinator and this host's watchdog.
pub fn lead(throttle: &Throttle, scope: &Scope, spool: &Path) -> Result<CoordinatorPort, Error> {
    let coordinator = Arc::new(Coordinator::new(ThreadMonitor::new(spool, throttle.limits), throttle.limits));
    let port = CoordinatorPort::closed(coordinator.clone(), (throttle.clone(), scope.clone()))?;
    HoldServer::new(throttle.clone(), scope.clone(), spool).open(move || Ok(coordinator.settle()))?;
    Ok(port)
}

/// Starts the watchdog of a collector's host, if the run is throttled.
pub fn attend(spool: &Path) -> Result<(), Error> {
    let Some(coordinator) = std::env::var(THROTTLE_VARIABLE).ok().as_deref().and_then(Address::parse) else {
        return Ok(());
    };
    let (mut reports, throttle, scope) = call(&coordinator, Purpose::Report)?;
    let mut monitor = ThreadMonitor::new(spool, throttle.limits);
    thread::spawn(move || -> Result<(), Error> {
        loop {
            let report = monitor.look(reports.receive()?);
            reports.send(&report)?;
        }
    });
    let mut line = None;
    HoldServer::new(throttle, scope, spool).open(move || {
        let line = match &mut line {
            Some(line) => line,
            None => line.insert(call(&coordinator, Purpose::Hold)?.0),
        };
        line.send(&())?;
        line.receive()
    })
}

fn call(coordinator: &Address, purpose: Purpose) -> Result<(Link, Throttle, Scope), Error> {
    let mut link = coordinator.connect().ok_or("cannot reach the head's watchdog")?;
    link.send(&(&coordinator.secret, purpose))?;
    let (throttle, scope) = link.receive()?;
    link.wait_for_ever()?;
    Ok((link, throttle, scope))
}
