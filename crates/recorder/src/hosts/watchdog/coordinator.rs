//! Decides when all hosts are still at once.

use std::io;
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::super::link::{Address, Link};
use super::super::listen_trigger::{closed_port, open_port};
use super::settings::{Limits, Throttle};
use super::thread_monitor::{Report, ThreadMonitor};
use crate::Error;
use crate::pack::Scope;

/// Looks take processor time from the program, so they grow rarer as a hold goes on.
const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

/// Why a host has called.
#[derive(Serialize, Deserialize)]
pub enum Purpose {
    /// It will answer each request for a look.
    Report,
    /// It has the throttled task, and will ask for each hold.
    Hold,
}

pub struct Coordinator {
    monitors: Mutex<(ThreadMonitor, Vec<Link>)>,
    longest_hold: Duration,
}

/// Where the watchdogs of other hosts call the coordinator.
pub struct CoordinatorPort {
    port: TcpListener,
    address: Address,
    coordinator: Arc<Coordinator>,
    settings: (Throttle, Scope),
}

impl CoordinatorPort {
    pub(super) fn closed(coordinator: Arc<Coordinator>, settings: (Throttle, Scope)) -> Result<Self, Error> {
        let port = closed_port()?;
        Ok(Self { address: Address::fresh(&port)?, port, coordinator, settings })
    }

    /// It holds the run's secret.
    pub fn address(&self) -> String {
        self.address.text()
    }

    pub fn open(self) -> io::Result<()> {
        open_port(&self.port)?;
        let port = Arc::new(self);
        thread::spawn(move || {
            for stream in port.port.incoming().map_while(Result::ok) {
                let own = port.clone();
                let _ = thread::Builder::new()
                    .spawn(move || own.coordinator.serve(stream, &own.address, &own.settings));
            }
        });
        Ok(())
    }
}

impl Coordinator {
    pub fn new(own: ThreadMonitor, limits: Limits) -> Self {
        Self { monitors: Mutex::new((own, Vec::new())), longest_hold: Duration::from_nanos(limits.holding) }
    }

    /// Waits until every thread has blocked, and says whether that happened.
    pub fn settle(&self) -> bool {
        let (began, mut report) = (Instant::now(), Report::Moved);
        while began.elapsed() < self.longest_hold {
            report = self.look(report == Report::Moved);
            if report == Report::Blocked {
                return true;
            }
            thread::sleep((began.elapsed() / 8).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
        }
        false
    }

    /// A host that does not answer has no ranks left: Slurm ends its collector with the step.
    fn look(&self, afresh: bool) -> Report {
        let (own, others) = &mut *self.monitors();
        others.retain_mut(|link| link.send(&afresh).is_ok());
        let mut report = own.look(afresh);
        others.retain_mut(|link| link.receive().map(|theirs| report = report.min(theirs)).is_ok());
        report
    }

    fn serve(&self, stream: TcpStream, address: &Address, settings: &(Throttle, Scope)) -> Result<(), Error> {
        let mut link = Link::new(stream)?;
        link.send(&address.greeting)?;
        let (secret, purpose): (String, Purpose) = link.receive()?;
        if secret != address.secret {
            return Err("the secret is wrong".into());
        }
        link.send(settings)?;
        if let Purpose::Report = purpose {
            self.monitors().1.push(link);
            return Ok(());
        }
        link.wait_for_ever()?;
        loop {
            link.receive::<()>()?;
            link.send(&self.settle())?;
        }
    }

    fn monitors(&self) -> MutexGuard<'_, (ThreadMonitor, Vec<Link>)> {
        self.monitors.lock().expect("a panic ends the worker")
    }
}
