//! The collectors that have connected to the head.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::net::{IpAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use super::clock::Offset;
use super::journal::{Entry, Journal, Peer};
use super::link::{Address, Hello, Link, Order};
use super::listen_trigger::{ListenTrigger, closed_port, open_port};
use super::watchdog::CoordinatorPort;
use crate::Error;
use crate::spool::host_name;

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
    ) -> Result<Self, Error> {
        let (listener, listen_trigger) = (closed_port()?, ListenTrigger::install(spool));
        let address = Arc::new(fresh_address(&listener)?);
        let registry =
            Self { address: address.text(), journal: journal.clone(), connections: Arc::default() };
        let connections = registry.connections.clone();
        thread::spawn(move || -> Result<(), Error> {
            listen_trigger.when_triggered(|| {
                open_port(&listener).and(coordinator.map_or(Ok(()), CoordinatorPort::open))
            })?;
            for stream in listener.incoming().map_while(Result::ok) {
                let (address, connections, journal) = (address.clone(), connections.clone(), journal.clone());
                // A wrong secret, or a collector that dies at once, is no reason to stop.
                let _ =
                    thread::Builder::new().spawn(move || register(stream, &address, &connections, &journal));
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
    link.send(&Order::Wait { keep: journal.is_kept() })?;
    connections.insert(hello.host.clone(), Connection { hello, offset, link });
    Ok(())
}

pub fn fresh_address(listener: &TcpListener) -> Result<Address, Error> {
    let port = listener.local_addr()?.port();
    Ok(Address { greeting: random()?, secret: random()?, port, candidates: own_addresses() })
}

fn random() -> Result<String, Error> {
    let mut bytes = [0; 16];
    File::open("/dev/urandom")?.read_exact(&mut bytes)?;
    Ok(format!("{:x}", u128::from_ne_bytes(bytes)))
}

/// The address of the host's name comes first, as the likeliest to be reachable.
fn own_addresses() -> Vec<IpAddr> {
    let interfaces = nix::ifaddrs::getifaddrs().into_iter().flatten();
    let mut own: Vec<_> = interfaces
        .flat_map(|interface| Some(IpAddr::V4(interface.address?.as_sockaddr_in()?.ip())))
        .collect();
    own.retain(|address| !address.is_loopback());
    if own.len() > 1 {
        let named: Vec<_> =
            (host_name(), 0).to_socket_addrs().into_iter().flatten().map(|socket| socket.ip()).collect();
        own.sort_by_key(|address| !named.contains(address));
    }
    own
}
