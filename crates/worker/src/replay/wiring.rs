//! Spreads each gate over the processes that use it.
//!
//! One of them is its home. The others count their own signals and send the home one message, and the home
//! tells those that wait. So a message takes one hop, and a barrier two messages for each process.

use longpole_graph::{Deed, GateId, Graph};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// An index into one process's latches.
pub type LatchId = u32;

#[derive(Default, Serialize, Deserialize)]
pub struct Wire {
    pub signals: u32,
    /// The seats and latches to signal when it opens.
    pub onward: Vec<(usize, LatchId)>,
}

/// One process's part in one gate.
#[derive(Default)]
pub struct Part {
    signals: u32,
    waits: bool,
    pub signalled: LatchId,
    pub awaited: LatchId,
}

pub struct Wiring {
    /// By gate and seat.
    pub parts: FxHashMap<(GateId, usize), Part>,
    /// By seat and latch.
    pub wires: Vec<Vec<Wire>>,
}

impl Wiring {
    pub fn new(graph: &Graph, seat_of: &[usize], seats: usize, is_kept: impl Fn(GateId) -> bool) -> Self {
        let mut parts = FxHashMap::<_, Part>::default();
        for (course, &seat) in graph.courses.iter().zip(seat_of) {
            for step in &course.steps {
                match step.deed {
                    Deed::Signal(gate) if is_kept(gate) => {
                        parts.entry((gate, seat)).or_default().signals += 1
                    }
                    Deed::Wait(gate) if is_kept(gate) => parts.entry((gate, seat)).or_default().waits = true,
                    _ => (),
                }
            }
        }
        let mut wires: Vec<Vec<Wire>> = (0..seats).map(|_| Vec::new()).collect();
        let mut in_order: Vec<_> = parts.iter_mut().map(|(&(gate, seat), part)| (gate, seat, part)).collect();
        in_order.sort_unstable_by_key(|&(gate, seat, _)| (gate, seat));
        in_order.chunk_by_mut(|one, next| one.0 == next.0).for_each(|gate| wire(gate, &mut wires));
        Self { parts, wires }
    }
}

fn wire(parts: &mut [(GateId, usize, &mut Part)], wires: &mut [Vec<Wire>]) {
    let mut signallers = parts.iter().filter(|(.., part)| part.signals > 0);
    let waiters = || parts.iter().filter(|(.., part)| part.waits);
    let home = match (signallers.next(), signallers.next()) {
        (Some(only), None) => only.1,
        // A home with a wait of its own cannot finish before it has passed the word on.
        _ => waiters().nth(parts[0].0 as usize % waiters().count()).expect("it is within the count").1,
    };
    let mut add = |seat: usize, wire| {
        wires[seat].push(wire);
        wires[seat].len() as LatchId - 1
    };
    let (hub, mut at_home) = (add(home, Wire::default()), Wire::default());
    for (_, seat, part) in parts {
        if *seat == home {
            at_home.signals += part.signals;
            (part.signalled, part.awaited) = (hub, hub);
            continue;
        }
        if part.signals > 0 {
            at_home.signals += 1;
            part.signalled = add(*seat, Wire { signals: part.signals, onward: vec![(home, hub)] });
        }
        if part.waits {
            part.awaited = add(*seat, Wire { signals: 1, onward: Vec::new() });
            at_home.onward.push((*seat, part.awaited));
        }
    }
    wires[home][hub as usize] = at_home;
}
