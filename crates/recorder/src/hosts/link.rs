//! A connection between the head and a collector. It carries lines of JSON, and at the end the host's file.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{IpAddr, SocketAddr, TcpStream};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::slurm::SlurmNode;
use crate::Error;
use crate::pack::Scope;

const LONGEST_LINE: u64 = 1 << 20;
const CONNECTING: Duration = Duration::from_secs(2);
const PATIENCE: Duration = Duration::from_secs(20);

/// How to reach the head. It travels in the ranks' environment, which only their owner can read.
pub struct Address {
    /// The head says this first, so that the secret goes to nobody else.
    pub greeting: String,
    pub secret: String,
    pub port: u16,
    pub candidates: Vec<IpAddr>,
}

impl Address {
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
    Wait,
    /// The answer is the host's jobs, and then its file.
    Pack(Scope),
}

pub struct Link(BufReader<TcpStream>);

impl Link {
    pub fn new(stream: TcpStream) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(PATIENCE))?;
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

    pub fn into_reader(self) -> impl Read {
        self.0
    }

    pub fn into_writer(self) -> TcpStream {
        self.0.into_inner()
    }
}
