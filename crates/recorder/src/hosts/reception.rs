//! Where the head meets the collectors.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::net::{IpAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use super::clock::Offset;
use super::doorbell::{Doorbell, closed_port, open_port};
use super::journal::{Entry, Journal, Peer};
use super::link::{Address, Hello, Link, Order};
use super::watchdog::Entrance;
use crate::Error;
use crate::spool::host_name;

pub struct Guest {
    pub hello: Hello,
    pub offset: Offset,
    pub link: Link,
}

/// By host. One that has had several collectors keeps the last.
type Guests = BTreeMap<String, Guest>;

pub struct Reception {
    pub address: String,
    pub journal: Arc<Journal>,
    guests: Arc<Mutex<Guests>>,
}

impl Reception {
    /// The entrance of the watchdogs' hub opens together with its own.
    pub fn open(spool: &Path, hub: Option<Entrance>, journal: Arc<Journal>) -> Result<Self, Error> {
        let (listener, doorbell) = (closed_port()?, Doorbell::install(spool));
        let address = Arc::new(fresh_address(&listener)?);
        let reception = Self { address: address.text(), journal: journal.clone(), guests: Arc::default() };
        let guests = reception.guests.clone();
        thread::spawn(move || -> Result<(), Error> {
            doorbell.when_rung(|| open_port(&listener).and(hub.map_or(Ok(()), Entrance::open)))?;
            for stream in listener.incoming().map_while(Result::ok) {
                let (address, guests, journal) = (address.clone(), guests.clone(), journal.clone());
                // A stranger, or a collector that dies at once, is no reason to stop.
                let _ = thread::Builder::new().spawn(move || welcome(stream, &address, &guests, &journal));
            }
            Ok(())
        });
        Ok(reception)
    }

    /// Those that have come since the last time.
    pub fn take_guests(&self) -> Vec<Guest> {
        std::mem::take(&mut *lock(&self.guests)).into_values().collect()
    }
}

fn lock(guests: &Mutex<Guests>) -> MutexGuard<'_, Guests> {
    guests.lock().expect("a panic ends the worker")
}

fn welcome(
    stream: TcpStream,
    address: &Address,
    guests: &Mutex<Guests>,
    journal: &Journal,
) -> Result<(), Error> {
    let mut link = Link::new(stream)?;
    link.send(&address.greeting)?;
    let hello: Hello = link.receive()?;
    if hello.secret != address.secret {
        return Err("a stranger".into());
    }
    let offset = Offset::measure(&mut link)?;
    let mut guests = lock(guests);
    let offset = guests.get(&hello.host).map_or(offset, |earlier| earlier.offset.spanning(offset));
    journal.note(&Entry::Met(hello.host.clone(), Peer { kernel: hello.kernel.clone(), offset }));
    link.send(&Order::Wait { keep: journal.is_kept() })?;
    guests.insert(hello.host.clone(), Guest { hello, offset, link });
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
