//! Matches MPI's sends with their receives.

use longpole_trace::{Envelope, Nanos, NodeId, Obstacle, Origin};
use rustc_hash::FxHashMap;

use super::Loom;
use super::drafting::{LooseEnds, Receive, Send};
use crate::{Deed, Place};

/// A call that has lasted this long when its peer arrives was waiting for it. A shorter one may just be busy.
pub const HELD_UP: Nanos = 100_000;

/// So many sends that all waited for a late receiver show that the library does not buffer their kind.
const PROOF_OF_RENDEZVOUS: usize = 3;

#[derive(Default)]
struct Channel<'a> {
    sends: Vec<&'a Send>,
    receives: Vec<&'a Receive>,
}

/// A send that can wait, and where its receive began.
struct Handshake {
    wait: Place,
    post: Place,
    synchronous: bool,
}

/// Returns the number of receives that have no send.
pub fn tie(loom: &mut Loom, ends: &[LooseEnds]) -> u64 {
    let mut channels = FxHashMap::<Envelope, Channel>::default();
    for ends in ends {
        ends.sends.iter().for_each(|send| channels.entry(send.envelope).or_default().sends.push(send));
        ends.receives.iter().for_each(|one| channels.entry(one.envelope).or_default().receives.push(one));
    }
    // Any thread of a process may finish a request.
    let trace = loom.trace;
    let key = |serial: u64, place: Place| (trace.nodes[place.node as usize].process, serial);
    let by_serial = |list: fn(&LooseEnds) -> &[(u64, Place)]| -> FxHashMap<(NodeId, u64), Place> {
        ends.iter().flat_map(list).map(|&(serial, place)| (key(serial, place), place)).collect()
    };
    let (posts, send_ends) = (by_serial(|ends| &ends.posts), by_serial(|ends| &ends.send_ends));

    let mut unmatched = 0;
    for mut channel in channels.into_values() {
        channel.sends.sort_by_key(|send| send.serial);
        channel.receives.sort_by_key(|receive| (receive.serial, !receive.only_looks));
        let (mut sends, mut handshakes) = (channel.sends.into_iter(), Vec::new());
        for takers in channel.receives.split_inclusive(|receive| !receive.only_looks) {
            let Some(send) = sends.next() else {
                takers.iter().for_each(|one| loom.step_mut(one.wait).deed = Deed::Blocked(Obstacle::Mpi));
                unmatched += 1;
                continue;
            };
            let (receive, probes) = takers.split_last().expect("no piece is empty");
            let gate = loom.tie(send.signal, receive.wait, Origin::Mpi);
            probes.iter().for_each(|probe| loom.attach(probe.wait, gate));

            let end = || send_ends.get(&key(send.serial, send.signal)).copied();
            if let Some(wait) = if send.blocking { Some(send.signal.next()) } else { end() } {
                let post = posts.get(&key(receive.serial, receive.wait)).copied().unwrap_or(receive.wait);
                handshakes.push(Handshake { wait, post, synchronous: send.synchronous });
            }
        }
        tie_handshakes(loom, &handshakes);
    }
    unmatched
}

/// Whether an ordinary send waits for its receiver is the library's choice, so the clocks have to tell.
fn tie_handshakes(loom: &mut Loom, handshakes: &[Handshake]) {
    let was_late = |loom: &Loom, one: &Handshake| {
        loom.step(one.post).start
            > loom.step(one.wait).start + HELD_UP + loom.doubt(one.post.node, one.wait.node)
    };
    let ended_after_post = |loom: &Loom, one: &Handshake| {
        loom.step(one.post).start <= loom.step(one.wait).end + loom.doubt(one.post.node, one.wait.node)
    };
    let late = || handshakes.iter().filter(|one| was_late(loom, one));
    let all_wait = late().count() >= PROOF_OF_RENDEZVOUS && late().all(|one| ended_after_post(loom, one));
    for one in handshakes {
        if (one.synchronous || all_wait || was_late(loom, one)) && ended_after_post(loom, one) {
            let gate = loom.add_gate(Origin::Mpi);
            if !one.synchronous {
                loom.doubt_gate(gate);
            }
            loom.attach(one.wait, gate);
            match loom.step(one.post).deed {
                Deed::Signal(_) => loom.attach(one.post, gate),
                _ => loom.signal_before(one.post, gate),
            }
        }
    }
}
