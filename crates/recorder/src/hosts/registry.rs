//! The collectors that have connected to the head.

use std::collections::BTreeMap;
use std::net::TcpStream;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use super::clock::Offset;
use super::journal::{Entry, Journal, Peer};
use super::link::{Address, Hello, Link, Order};
use super::listen_trigger::{ListenTrigger, closed_port, open_port};
use super::watchdog::CoordinatorPort;
use crate::Error;
use crate::pack::Scope;

pub struct Connection {
    pub hello: Hello,
    pub offset: Offset,
    pub link: Link,
}

/// By host. One that has had several collectors keeps the last.
type Connections = BTreeMap<String, Connection>;

pub struct Registry {
    pub address: String,
    pub journal: Arc<Journal>,
    connections: Arc<Mutex<Connections>>,
}

impl Registry {
    /// The port of the watchdogs' coordinator opens together with its own.
    pub fn open(
        spool: &Path,
        coordinator: Option<CoordinatorPort>,
        journal: Arc<Journal>,
        scope: Scope,
    ) -> Result<Self, Error> {
        let (listener, listen_trigger) = (closed_port()?, ListenTrigger::install(spool));
        let address = Arc::new(Address::fresh(&listener)?);
        let registry =
            Self { address: address.text(), journal: journal.clone(), connections: Arc::default() };
        let connections = registry.connections.clone();
        thread::spawn(move || -> Result<(), Error> {
            listen_trigger.when_triggered(|| {
                open_port(&listener).and(coordinator.map_or(Ok(()), CoordinatorPort::open))
            })?;
            for stream in listener.incoming().map_while(Result::ok) {
                let (address, connections, journal) = (address.clone(), connections.clone(), journal.clone());
                let scope = scope.clone();
                // A wrong secret, or a collector that dies at once, is no reason to stop.
                let _ = thread::Builder::new()
                    .spawn(move || register(stream, &address, &connections, &journal, scope));
            }
            Ok(())
        });
        Ok(registry)
    }

    /// Those that have come since the last time.
    pub fn take_connections(&self) -> Vec<Connection> {
        std::mem::take(&mut *lock(&self.connections)).into_values().collect()
    }
}

fn lock(connections: &Mutex<Connections>) -> MutexGuard<'_, Connections> {
    connections.lock().expect("a panic ends the worker")
}

fn register(
    stream: TcpStream,
    address: &Address,
    connections: &Mutex<Connections>,
    journal: &Journal,
    scope: Scope,
) -> Result<(), Error> {
    let mut link = Link::new(stream)?;
    link.send(&address.greeting)?;
    let hello: Hello = link.receive()?;
    if hello.secret != address.secret {
        return Err("the secret is wrong".into());
    }
    let offset = Offset::measure(&mut link)?;
    let mut connections = lock(connections);
    let offset = connections.get(&hello.host).map_or(offset, |earlier| earlier.offset.spanning(offset));
    journal.note(&Entry::Met(hello.host.clone(), Peer { kernel: hello.kernel.clone(), offset }));
    link.send(&Order::Wait { keep: journal.is_kept(), scope })?;
    connections.insert(hello.host.clone(), Connection { hello, offset, link });
    Ok(())
}
