//! Serves `longpole trace --finish`: packs the spools that a head has left.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use longpole_trace::HostWriter;
use serde::Deserialize;

use super::assembly::Assembly;
use super::journal::JournalContents;
use super::{SPOOL_VARIABLE, arrival};
use crate::Error;
use crate::pack::{Root, Sharing, pack};
use crate::raw::{Log, Raw};
use crate::spool::Spool;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RecoverTrace {
    /// The head's. Those of the other hosts are looked for beside it.
    spool: OsString,
    out: OsString,
    anonymise: bool,
}

/// Call the result once the trace is in its place. It removes the spools, unless a host was lost.
pub fn save(job: RecoverTrace) -> Result<impl FnOnce(), Error> {
    let out = Path::new(&job.out);
    let mut head = Spool::left_at(job.spool.into());
    let JournalContents { host, kernel, mut beginning, peers, ending } = JournalContents::read(&head)?;
    head.host = host;
    let root = ending.map_or_else(|| first_process(&head), |ending| Ok(ending.root))?;
    if head.is_locked() || ending.is_none() && is_traced(root.pid) {
        return Err(format!("the command is still running, as process {}", root.pid).into());
    }
    beginning.anonymise |= job.anonymise;
    let sharing = Sharing::among(&kernel, peers.values().map(|peer| &peer.kernel));
    let mut assembly = Assembly::new(out, beginning, sharing);
    assembly.pack_head(&head, root, ending.map(|ending| ending.exit_code))?;
    let mut spools = Vec::new();
    for (host, peer) in &peers {
        let Some(spool) = head.beside(host) else {
            assembly.add_host(host, peer.offset, None)?;
            continue;
        };
        let path = arrival(out, host);
        pack(&spool, assembly.scope.clone(), None, HostWriter::create(&path)?)?;
        assembly.add_host(host, peer.offset, Some((&path, &spool.jobs()?)))?;
        spools.push(spool);
    }
    let is_whole = assembly.finish()?;
    Ok(move || {
        if is_whole {
            spools.iter().chain([&head]).for_each(Spool::remove);
        }
    })
}

/// Nobody saw the command end, so the oldest log must say which process it was.
fn first_process(spool: &Spool) -> Result<Root, Error> {
    for (start, path) in spool.logs()? {
        if let Some(Raw::Begin { pid, .. }) = Log::new(path).next()?.map(|first| first.raw) {
            return Ok(Root { pid, start, end: None, counted: None });
        }
    }
    Err("it holds no records".into())
}

/// The number may have passed to another process since.
fn is_traced(pid: i64) -> bool {
    let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
    environment.split(|&byte| byte == 0).any(|setting| setting.starts_with(SPOOL_VARIABLE.as_bytes()))
}
