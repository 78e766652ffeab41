//! Decides when all hosts are still at once.

use std::io;
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::super::doorbell::{closed_port, open_port};
use super::super::link::{Address, Link};
use super::super::reception::fresh_address;
use super::sentry::{Report, Sentry};
use super::{Limits, Throttle};
use crate::Error;
use crate::pack::Scope;

/// Looks take processor time from the program, so they grow rarer as a hold goes on.
const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

/// Why a host has called.
#[derive(Serialize, Deserialize)]
pub enum Errand {
    /// It will answer each request for a look.
    Report,
    /// It has the throttled node, and will ask for each hold.
    Hold,
}

pub struct Hub {
    sentries: Mutex<(Sentry, Vec<Link>)>,
    longest_hold: Duration,
}

/// Where the watchdogs of other hosts call the hub.
pub struct Entrance {
    port: TcpListener,
    address: Address,
    hub: Arc<Hub>,
    plan: (Throttle, Scope),
}

impl Entrance {
    pub(super) fn closed(hub: Arc<Hub>, plan: (Throttle, Scope)) -> Result<Self, Error> {
        let port = closed_port()?;
        Ok(Self { address: fresh_address(&port)?, port, hub, plan })
    }

    /// It holds the run's secret.
    pub fn address(&self) -> String {
        self.address.text()
    }

    pub fn open(self) -> io::Result<()> {
        open_port(&self.port)?;
        let entrance = Arc::new(self);
        thread::spawn(move || {
            for stream in entrance.port.incoming().map_while(Result::ok) {
                let own = entrance.clone();
                let _ = thread::Builder::new().spawn(move || own.hub.serve(stream, &own.address, &own.plan));
            }
        });
        Ok(())
    }
}

impl Hub {
    pub fn new(own: Sentry, limits: Limits) -> Self {
        Self { sentries: Mutex::new((own, Vec::new())), longest_hold: Duration::from_nanos(limits.holding) }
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
        let (own, others) = &mut *self.sentries();
        others.retain_mut(|link| link.send(&afresh).is_ok());
        let mut report = own.look(afresh);
        others.retain_mut(|link| link.receive().map(|theirs| report = report.min(theirs)).is_ok());
        report
    }

    fn serve(&self, stream: TcpStream, address: &Address, plan: &(Throttle, Scope)) -> Result<(), Error> {
        let mut link = Link::new(stream)?;
        link.send(&address.greeting)?;
        let (secret, errand): (String, Errand) = link.receive()?;
        if secret != address.secret {
            return Err("a stranger".into());
        }
        link.send(plan)?;
        if let Errand::Report = errand {
            self.sentries().1.push(link);
            return Ok(());
        }
        link.wait_for_ever()?;
        loop {
            link.receive::<()>()?;
            link.send(&self.settle())?;
        }
    }

    fn sentries(&self) -> MutexGuard<'_, (Sentry, Vec<Link>)> {
        self.sentries.lock().expect("a panic ends the worker")
    }
}
