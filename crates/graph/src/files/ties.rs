//! Makes gates of the causes that the model finds, as far as the clocks prove them and they add anything.

use std::cmp::Reverse;

use longpole_trace::{Call, Io, Nanos, NodeId, Origin};
use rustc_hash::FxHashMap;

use super::Mark;
use crate::build::Loom;
use crate::{Deed, GateId, Place, Step};

/// So many vain looks for a file, with nothing else between them, are a wait for it.
const PROOF_OF_POLLING: usize = 3;

#[derive(Default)]
pub struct Ties {
    gates: FxHashMap<Place, GateId>,
    /// By waiter and signaller: the last step that the one has waited for.
    known: FxHashMap<(NodeId, NodeId), u32>,
}

impl Ties {
    /// Empties `causes`.
    #[inline]
    pub fn add(&mut self, loom: &mut Loom, causes: &mut Vec<Mark>, effect: Place) {
        // The latest first, since it implies the same node's earlier ones.
        causes.sort_unstable_by_key(|cause| Reverse(cause.place));
        let mut waiting_since = None;
        for cause in causes.drain(..).filter(|cause| cause.place.node != effect.node) {
            let pair = (effect.node, cause.place.node);
            let is_implied = self.known.get(&pair).is_some_and(|&step| step >= cause.place.step);
            if is_implied || !is_certain(loom, cause, effect) {
                continue;
            }
            self.known.insert(pair, cause.place.step);
            let gate = *self.gates.entry(cause.place).or_insert_with(|| {
                let gate = loom.add_gate(Origin::File);
                loom.signal_after(cause.place, gate);
                gate
            });
            if loom.doubt(pair.0, pair.1) > 0 {
                loom.doubt_gate(gate);
            }
            let since = *waiting_since.get_or_insert_with(|| mark_polling(loom, effect));
            loom.wait_before(effect, since, gate);
        }
    }
}

fn is_certain(loom: &Loom, cause: Mark, effect: Place) -> bool {
    let (doubt, call) = (loom.doubt(effect.node, cause.place.node), loom.step(effect));
    let is_lock = matches!(call.deed, Deed::Io(Io { call: Call::Lock { .. }, .. }));
    doubt == 0 || cause.done + doubt <= if is_lock { call.end } else { call.start }
}

/// Turns the pauses of a loop that led up to `call` into waiting. Returns when the last pause began, or else
/// the call.
fn mark_polling(loom: &mut Loom, call: Place) -> Nanos {
    let file = loom.step(call).io().map(|io| io.file);
    let is_vain =
        |look: &Place| loom.step(*look).io().is_some_and(|io| io.result < 0 && Some(io.file) == file);
    let earlier = (0..call.step).rev().map(|step| Place { step, ..call });
    let looks: Vec<_> = earlier.take_while(is_vain).collect();
    if looks.len() < PROOF_OF_POLLING {
        return loom.step(call).start;
    }
    for pair in looks.windows(2) {
        loom.add(
            pair[0],
            Step { start: loom.step(pair[1]).end, end: loom.step(pair[0]).start, deed: Deed::Poll },
        );
    }
    loom.step(looks[0]).end
}
