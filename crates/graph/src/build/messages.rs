//! Matches MPI's sends with their receives.

use longpole_trace::{Envelope, Nanos, Obstacle, Origin, TaskId};
use rustc_hash::FxHashMap;

use super::Builder;
use super::drafting::{Endpoints, Receive, Send};
use crate::{StepId, StepKind};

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
    wait: StepId,
    post: StepId,
    synchronous: bool,
}

/// Returns the number of receives that have no send.
pub fn connect(builder: &mut Builder, ends: &[Endpoints]) -> u64 {
    let mut channels = FxHashMap::<Envelope, Channel>::default();
    for ends in ends {
        ends.sends.iter().for_each(|send| channels.entry(send.envelope).or_default().sends.push(send));
        ends.receives.iter().for_each(|one| channels.entry(one.envelope).or_default().receives.push(one));
    }
    // Any thread of a process may finish a request.
    let trace = builder.trace;
    let key = |serial: u64, place: StepId| (trace.tasks[place.task as usize].process, serial);
    let by_serial = |list: fn(&Endpoints) -> &[(u64, StepId)]| -> FxHashMap<(TaskId, u64), StepId> {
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
                takers
                    .iter()
                    .for_each(|one| builder.step_mut(one.wait).kind = StepKind::Blocked(Obstacle::Mpi));
                unmatched += 1;
                continue;
            };
            let (receive, probes) = takers.split_last().expect("no piece is empty");
            let gate = builder.connect(send.signal, receive.wait, Origin::Mpi);
            probes.iter().for_each(|probe| builder.attach(probe.wait, gate));

            let end = || send_ends.get(&key(send.serial, send.signal)).copied();
            if let Some(wait) = if send.blocking { Some(send.signal.next()) } else { end() } {
                let post = posts.get(&key(receive.serial, receive.wait)).copied().unwrap_or(receive.wait);
                handshakes.push(Handshake { wait, post, synchronous: send.synchronous });
            }
        }
        connect_handshakes(builder, &handshakes);
    }
    unmatched
}

/// Whether an ordinary send waits for its receiver is the library's choice, so the clocks have to tell.
fn connect_handshakes(builder: &mut Builder, handshakes: &[Handshake]) {
    let was_late = |builder: &Builder, one: &Handshake| {
        builder.step(one.post).start
            > builder.step(one.wait).start + HELD_UP + builder.clock_error(one.post.task, one.wait.task)
    };
    let ended_after_post = |builder: &Builder, one: &Handshake| {
        builder.step(one.post).start
            <= builder.step(one.wait).end + builder.clock_error(one.post.task, one.wait.task)
    };
    let late = || handshakes.iter().filter(|one| was_late(builder, one));
    let all_wait = late().count() >= PROOF_OF_RENDEZVOUS && late().all(|one| ended_after_post(builder, one));
    for one in handshakes {
        if (one.synchronous || all_wait || was_late(builder, one)) && ended_after_post(builder, one) {
            let gate = builder.add_gate(Origin::Mpi);
            if !one.synchronous {
                builder.mark_inferred(gate);
            }
            builder.attach(one.wait, gate);
            match builder.step(one.post).kind {
                StepKind::Signal(_) => builder.attach(one.post, gate),
                _ => builder.signal_before(one.post, gate),
            }
        }
    }
}
