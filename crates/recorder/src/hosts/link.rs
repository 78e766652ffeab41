//! A connection between the head and a collector. It carries lines of JSON, and the host's file.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{IpAddr, SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::slurm::SlurmNode;
use crate::Error;
use crate::pack::Scope;
use crate::spool::host_name;

const LONGEST_LINE: u64 = 1 << 20;
const LONGEST_CHUNK: usize = 64 << 10;
const CONNECTING: Duration = Duration::from_secs(2);
const READ_TIMEOUT: Duration = Duration::from_secs(20);

/// How to reach the head. It travels in the ranks' environment, which only their owner can read.
pub struct Address {
    /// The head says this first, so that the secret goes to nobody else.
    pub greeting: String,
    pub secret: String,
    pub port: u16,
    pub candidates: Vec<IpAddr>,
}

impl Address {
    pub fn fresh(listener: &TcpListener) -> Result<Self, Error> {
        let port = listener.local_addr()?.port();
        Ok(Self { greeting: random()?, secret: random()?, port, candidates: own_addresses() })
    }

    /// Without spaces, quotes or commas, which launchers mangle.
    pub fn text(&self) -> String {
        let candidates = self.candidates.iter().map(|candidate| format!("/{candidate}"));
        format!("{}/{}/{}{}", self.greeting, self.secret, self.port, String::from_iter(candidates))
    }

    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = text.split('/');
        let (greeting, secret, port) =
            (parts.next()?.into(), parts.next()?.into(), parts.next()?.parse().ok()?);
        Some(Self { greeting, secret, port, candidates: parts.flat_map(str::parse).collect() })
    }

    pub fn connect(&self) -> Option<Link> {
        self.candidates.iter().find_map(|&candidate| {
            let stream =
                TcpStream::connect_timeout(&SocketAddr::new(candidate, self.port), CONNECTING).ok()?;
            let mut link = Link::new(stream).ok()?;
            (link.receive::<String>().ok()? == self.greeting).then_some(link)
        })
    }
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

#[derive(Serialize, Deserialize)]
pub struct Hello {
    pub secret: String,
    pub host: String,
    pub kernel: String,
    pub slurm: Option<SlurmNode>,
}

#[derive(Serialize, Deserialize)]
pub enum Order {
    /// The answer is the collector's clock.
    TellTime,
    /// The head knows of this host, so its ranks may go on.
    Wait {
        /// Whether the spool is to stay if the head is lost.
        keep: bool,
        scope: Scope,
    },
    /// The answer is the host's jobs, and then its file in chunks.
    Pack(Scope),
    /// The trace is saved. The link closes when the spool is gone.
    RemoveSpool,
}

pub struct Link(BufReader<TcpStream>);

impl Link {
    pub fn new(stream: TcpStream) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(READ_TIMEOUT))?;
        Ok(Self(BufReader::new(stream)))
    }

    /// The command may run for days. Keep-alive notices if the other host dies meanwhile.
    pub fn wait_for_ever(&self) -> Result<(), Error> {
        use nix::sys::socket::{setsockopt, sockopt};
        setsockopt(self.0.get_ref(), sockopt::KeepAlive, &true)?;
        setsockopt(self.0.get_ref(), sockopt::TcpKeepIdle, &60)?;
        Ok(self.0.get_ref().set_read_timeout(None)?)
    }

    pub fn send(&mut self, message: &impl Serialize) -> Result<(), Error> {
        Ok(self.0.get_mut().write_all((serde_json::to_string(message)? + "\n").as_bytes())?)
    }

    pub fn receive<T: DeserializeOwned>(&mut self) -> Result<T, Error> {
        let mut line = String::new();
        (&mut self.0).take(LONGEST_LINE).read_line(&mut line)?;
        Ok(serde_json::from_str(&line)?)
    }

    /// The next piece of what the other side gave to [`Link::chunks`]. The last one is empty.
    pub fn receive_chunk(&mut self) -> io::Result<Vec<u8>> {
        let mut length = [0; 4];
        self.0.read_exact(&mut length)?;
        let mut chunk = vec![0; (u32::from_le_bytes(length) as usize).min(LONGEST_CHUNK)];
        self.0.read_exact(&mut chunk).map(|()| chunk)
    }

    pub fn chunks(&self) -> io::Result<Chunks> {
        self.0.get_ref().try_clone().map(Chunks)
    }
}

/// Sends each write with its length, so that the link can go on after the file.
pub struct Chunks(TcpStream);

impl Chunks {
    pub fn end(mut self) -> io::Result<()> {
        self.0.write_all(&0u32.to_le_bytes())
    }
}

impl Write for Chunks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let chunk = &bytes[..bytes.len().min(LONGEST_CHUNK)];
        if !chunk.is_empty() {
            self.0.write_all(&[&(chunk.len() as u32).to_le_bytes(), chunk].concat())?;
        }
        Ok(chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
