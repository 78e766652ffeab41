//! Keeps the head's ports closed until the command starts a launcher, as only then can other hosts call.
//!
//! The trigger is a named pipe in the spool. A launcher writes a byte to it, and waits for the lock on it.

use std::fs::File;
use std::io::{self, Read};
use std::net::TcpListener;
use std::os::fd::AsRawFd;
use std::path::Path;

use nix::sys::socket::{AddressFamily, Backlog, SockFlag, SockType, SockaddrIn, bind, listen, socket};
use nix::sys::stat::Mode;

pub struct ListenTrigger(Option<File>);

/// Its number is reserved, but it refuses every connection.
pub fn closed_port() -> io::Result<TcpListener> {
    let port = socket(AddressFamily::Inet, SockType::Stream, SockFlag::SOCK_CLOEXEC, None)?;
    bind(port.as_raw_fd(), &SockaddrIn::new(0, 0, 0, 0, 0))?;
    Ok(port.into())
}

pub fn open_port(port: &TcpListener) -> io::Result<()> {
    Ok(listen(port, Backlog::MAXCONN)?)
}

impl ListenTrigger {
    pub fn install(spool: &Path) -> Self {
        let path = spool.join("listen");
        let pipe = || -> io::Result<File> {
            nix::unistd::mkfifo(&path, Mode::S_IRUSR | Mode::S_IWUSR)?;
            let pipe = File::options().read(true).write(true).open(&path)?;
            pipe.lock().map(|()| pipe)
        };
        Self(pipe().ok())
    }

    /// Where the spool cannot hold a pipe, it opens the ports at once.
    pub fn when_triggered(mut self, open_ports: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        if let Some(pipe) = &mut self.0 {
            pipe.read_exact(&mut [0])?;
        }
        open_ports()
    }
}
