//! Waits on a host until the head asks for its logs.

use std::fs::{self, File};
use std::os::fd::{FromRawFd, OwnedFd};
use std::path::Path;

use longpole_trace::HostWriter;
use nix::unistd::{self, ForkResult};

use super::link::{Address, Hello, Order};
use super::slurm::SlurmNode;
use super::{HEAD_VARIABLE, SPOOL_VARIABLE, clock, ignore_stop_signals, kernel_id};
use crate::Error;
use crate::pack::pack;
use crate::spool::{Spool, host_name};

/// If `detaches`, a rank is waiting until the head knows of this host. There must be one thread.
pub fn run(detaches: bool) -> Result<(), Error> {
    ignore_stop_signals();
    if detaches {
        close_inherited_files()?;
    }
    let variable = |name| std::env::var_os(name).ok_or(format!("{name} is not set"));
    let address =
        variable(HEAD_VARIABLE)?.to_str().and_then(Address::parse).ok_or("the head's address is garbled")?;
    let spool = Spool::of_this_host(&variable(SPOOL_VARIABLE)?);
    let mut link = address.connect().ok_or("cannot reach the head")?;
    link.send(&Hello {
        secret: address.secret,
        host: host_name(),
        kernel: kernel_id(),
        slurm: SlurmNode::here(),
    })?;
    link.wait_for_ever()?;
    loop {
        match link.receive()? {
            Order::TellTime => link.send(&clock::now())?,
            Order::Wait { keep, scope } => {
                if keep {
                    let _ = File::create(spool.journal()); // If this fails, the head may still fetch the logs.
                }
                if detaches {
                    detach()?;
                    crate::faults::start(spool.path(), scope);
                    // Without a watchdog the ranks go on, and their logs say so.
                    let _ = super::watchdog::attend(spool.path());
                }
            }
            Order::Pack(scope) => {
                link.send(&spool.jobs()?)?;
                pack(&spool, scope, None, HostWriter::streaming(link.chunks()?, Path::new("the head"))?)?;
                link.chunks()?.end()?;
            }
            Order::RemoveSpool => {
                spool.remove();
                return Ok(());
            }
        }
    }
}

/// A launcher waits until its rank's pipes are closed. Standard input stays: it is the spool's lock.
fn close_inherited_files() -> Result<(), Error> {
    let names = fs::read_dir("/proc/self/fd")?.flatten().map(|entry| entry.file_name());
    let inherited: Vec<i32> =
        names.flat_map(|name| name.to_str()?.parse().ok()).filter(|&number| number > 2).collect();
    for number in
        inherited.into_iter().filter(|number| Path::new(&format!("/proc/self/fd/{number}")).is_symlink())
    {
        // SAFETY: it is open, and nothing in this process owns it.
        drop(unsafe { OwnedFd::from_raw_fd(number) });
    }
    let nothing = File::options().write(true).open("/dev/null")?;
    unistd::dup2_stdout(&nothing)?;
    unistd::dup2_stderr(&nothing)?;
    Ok(unistd::chdir("/")?)
}

fn detach() -> Result<(), Error> {
    // Before the fork, or the rank could be signalled with us still in its group.
    unistd::setsid()?;
    // SAFETY: this process has one thread.
    match unsafe { unistd::fork() }? {
        ForkResult::Parent { .. } => std::process::exit(0),
        ForkResult::Child => Ok(()),
    }
}
