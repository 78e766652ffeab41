//! Makes gates of the causes that the model finds, as far as the clocks prove them and they add anything.

use std::cmp::Reverse;

use longpole_trace::{Call, Io, Nanos, Origin, TaskId};
use rustc_hash::FxHashMap;

use super::Mark;
use crate::build::{Builder, NO_GATE};
use crate::{GateId, Step, StepId, StepKind};

/// So many vain looks for a file, with nothing else between them, are a wait for it.
const PROOF_OF_POLLING: usize = 3;

#[derive(Default)]
pub struct Dependencies {
    gates: FxHashMap<StepId, GateId>,
    /// By waiter and signaller: the last step that the one has waited for.
    known: FxHashMap<(TaskId, TaskId), u32>,
}

impl Dependencies {
    /// Empties `causes`.
    #[inline]
    pub fn add(&mut self, builder: &mut Builder, causes: &mut Vec<Mark>, effect: StepId) {
        // The latest first, since it implies the same task's earlier ones.
        causes.sort_unstable_by_key(|cause| Reverse(cause.place));
        let mut waiting_since = None;
        for cause in causes.drain(..).filter(|cause| cause.place.task != effect.task) {
            let pair = (effect.task, cause.place.task);
            let is_implied = self.known.get(&pair).is_some_and(|&step| step >= cause.place.step);
            if is_implied || !is_certain(builder, cause, effect) {
                continue;
            }
            self.known.insert(pair, cause.place.step);
            let gate = *self.gates.entry(cause.place).or_insert_with(|| {
                let gate = builder.add_gate(Origin::File);
                builder.signal_after(cause.place, gate);
                gate
            });
            if builder.clock_error(pair.0, pair.1) > 0 {
                builder.mark_inferred(gate);
            }
            let since = *waiting_since.get_or_insert_with(|| mark_polling(builder, effect));
            builder.wait_before(effect, since, gate);
        }
    }
}

fn is_certain(builder: &Builder, cause: Mark, effect: StepId) -> bool {
    let (clock_error, call) = (builder.clock_error(effect.task, cause.place.task), builder.step(effect));
    let is_lock = matches!(call.kind, StepKind::Io(Io { call: Call::Lock { .. }, .. }));
    clock_error == 0 || cause.done + clock_error <= if is_lock { call.end } else { call.start }
}

/// Turns the pauses of a loop that led up to `call` into waiting. Returns when the last pause began, or else
/// the call.
fn mark_polling(builder: &mut Builder, call: StepId) -> Nanos {
    let file = builder.step(call).io().map(|io| io.file);
    let is_vain =
        |look: &StepId| builder.step(*look).io().is_some_and(|io| io.result < 0 && Some(io.file) == file);
    let earlier = (0..call.step).rev().map(|step| StepId { step, ..call });
    let is_unbound = |place: &StepId| {
        matches!(builder.step(*place).kind, StepKind::Signal(NO_GATE) | StepKind::Wait(NO_GATE))
    };
    let looks: Vec<_> = earlier.filter(|place| !is_unbound(place)).take_while(is_vain).collect();
    if looks.len() < PROOF_OF_POLLING {
        return builder.step(call).start;
    }
    for pair in looks.windows(2) {
        builder.add(
            pair[0],
            Step { start: builder.step(pair[1]).end, end: builder.step(pair[0]).start, kind: StepKind::Poll },
        );
    }
    builder.step(looks[0]).end
}
