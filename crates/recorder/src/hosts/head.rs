//! Serves `longpole trace`, which runs the command between two lines of JSON on our standard input.
//!
//! The first is a [`Plan`], answered by the variables to run the command with. The second is an [`Ending`],
//! after which the trace is saved. If there is no second, all spools are removed.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::io::{self, BufRead};
use std::path::Path;
use std::thread;

use longpole_trace::{Gap, HostWriter, Manifest, NodeName, Run, Trace, anonymise};
use nix::sys::resource::{Resource::RLIMIT_NOFILE, getrlimit, setrlimit};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::clock::Offset;
use super::gathering::{Gathering, Visit};
use super::reception::Reception;
use super::watchdog::{self, Entrance, THROTTLE_VARIABLE, Throttle};
use super::{HEAD_VARIABLE, ignore_stop_signals, kernel_id};
use crate::Error;
use crate::pack::{Root, Scope, Sharing, pack};
use crate::spool::{Jobs, Spool, host_name};

#[derive(Deserialize)]
struct Plan {
    out: OsString,
    /// Each host adds its name.
    spool: OsString,
    scope: Scope,
    anonymise: bool,
    throttle: Option<Throttle>,
}

#[derive(Deserialize)]
struct Ending {
    run: Run,
    root: Root,
}

pub fn run() -> Result<(), Error> {
    ignore_stop_signals();
    // Each host takes a socket and a file.
    let (_, most) = getrlimit(RLIMIT_NOFILE)?;
    let _ = setrlimit(RLIMIT_NOFILE, most, most);
    let plan: Plan = receive()?;
    let spool = Spool::of_this_host(&plan.spool);
    let _lock =
        spool.create_locked().map_err(|error| format!("cannot make a spool for the raw records: {error}"))?;
    let lead = |throttle| watchdog::lead(throttle, &plan.scope, spool.path());
    let entrance = plan.throttle.as_ref().map(lead).transpose()?;
    let hub = entrance.as_ref().map_or("off".into(), Entrance::address);
    let reception = Reception::open(spool.path(), entrance)?;
    println!("{}", serde_json::json!({ HEAD_VARIABLE: reception.address, THROTTLE_VARIABLE: hub }));
    save(&plan, receive()?, &spool, &reception)?;
    if plan.anonymise {
        anonymise(Path::new(&plan.out))?;
    }
    Ok(())
}

fn receive<T: DeserializeOwned>() -> Result<T, Error> {
    Ok(serde_json::from_str(&io::stdin().lock().lines().next().ok_or("longpole has gone")??)?)
}

fn save(
    plan: &Plan,
    Ending { run, root }: Ending,
    spool: &Spool,
    reception: &Reception,
) -> Result<(), Error> {
    let out = Path::new(&plan.out);
    let guests = reception.take_guests();
    let mut scope = plan.scope.clone();
    scope.sharing = match &guests[..] {
        [] => Sharing::OneHost,
        guests if guests.iter().all(|guest| guest.hello.kernel == kernel_id()) => Sharing::OneKernel,
        _ => Sharing::Cluster,
    };
    let program = run.command.first().cloned().unwrap_or_default();
    let (packed, gathered) = thread::scope(|threads| {
        let gathering =
            threads.spawn(|| Gathering { scope: &scope, out, spool: &plan.spool, reception }.gather(guests));
        let writer = HostWriter::create(&Manifest::host_file(out, 0)).map_err(Error::from);
        let packed = writer.and_then(|writer| pack(spool, scope.clone(), Some((root, &program)), writer));
        (packed, gathering.join().expect("a panic ends the worker"))
    });
    packed?;
    let mut manifest =
        Manifest { run, hosts: vec![Offset::default().host(host_name(), root.start)], gaps: Vec::new() };
    let (mut jobs, mut lost) = (spool.jobs()?, Vec::new());
    for Visit { host, offset, delivery, .. } in gathered {
        let Some((path, theirs)) = delivery else {
            lost.push(host);
            continue;
        };
        fs::rename(path, Manifest::host_file(out, manifest.hosts.len()))?;
        manifest.hosts.push(offset.host(host, root.start));
        for (job, ranks) in theirs {
            jobs.entry(job).and_modify(|known| *known = ranks.max(*known)).or_insert(ranks);
        }
    }
    manifest.write(out)?;
    let gaps = [("lost_hosts", lost), ("missing_ranks", missing_ranks(&Trace::open(out)?, &jobs))];
    let gaps = gaps.into_iter().filter(|(_, subjects)| !subjects.is_empty());
    manifest.gaps = gaps.map(|(code, subjects)| Gap { code: code.into(), subjects }).collect();
    Ok(manifest.write(out)?)
}

/// Even a job of unknown size has a rank 0.
fn missing_ranks(trace: &Trace, jobs: &Jobs) -> Vec<String> {
    let present: HashSet<_> = trace.nodes.iter().map(|node| &node.name).collect();
    let ranks = jobs
        .iter()
        .flat_map(|(&job, &ranks)| (0..ranks.max(1)).map(move |rank| NodeName::of_rank(job, rank)));
    ranks.filter(|rank| !present.contains(rank)).map(|rank| rank.to_string()).collect()
}
