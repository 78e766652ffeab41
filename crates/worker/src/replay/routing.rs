//! Spreads each gate over the processes that use it.
//!
//! One of them is its home. The others count their own signals and send the home one message, and the home
//! tells those that wait. So a message takes one hop, and a barrier two messages for each process.

use longpole_graph::{GateId, Graph, StepKind};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// An index into one process's latches.
pub type LatchId = u32;

#[derive(Default, Serialize, Deserialize)]
pub struct Route {
    pub signals: u32,
    /// The processes and latches to signal when it opens.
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

pub struct Routing {
    /// By gate and process.
    pub parts: FxHashMap<(GateId, usize), Part>,
    /// By process and latch.
    pub routes: Vec<Vec<Route>>,
}

impl Routing {
    pub fn new(
        graph: &Graph,
        process_of: &[usize],
        processes: usize,
        is_kept: impl Fn(GateId) -> bool,
    ) -> Self {
        let mut parts = FxHashMap::<_, Part>::default();
        for (sequence, &process) in graph.sequences.iter().zip(process_of) {
            for step in &sequence.steps {
                match step.kind {
                    StepKind::Signal(gate) if is_kept(gate) => {
                        parts.entry((gate, process)).or_default().signals += 1
                    }
                    StepKind::Wait(gate) if is_kept(gate) => {
                        parts.entry((gate, process)).or_default().waits = true
                    }
                    _ => (),
                }
            }
        }
        let mut routes: Vec<Vec<Route>> = (0..processes).map(|_| Vec::new()).collect();
        let mut in_order: Vec<_> =
            parts.iter_mut().map(|(&(gate, process), part)| (gate, process, part)).collect();
        in_order.sort_unstable_by_key(|&(gate, process, _)| (gate, process));
        in_order.chunk_by_mut(|one, next| one.0 == next.0).for_each(|gate| route(gate, &mut routes));
        Self { parts, routes }
    }
}

fn route(parts: &mut [(GateId, usize, &mut Part)], routes: &mut [Vec<Route>]) {
    let mut signallers = parts.iter().filter(|(.., part)| part.signals > 0);
    let waiters = || parts.iter().filter(|(.., part)| part.waits);
    let home = match (signallers.next(), signallers.next()) {
        (Some(only), None) => only.1,
        // A home with a wait of its own cannot finish before it has passed the word on.
        _ => waiters().nth(parts[0].0 as usize % waiters().count()).expect("it is within the count").1,
    };
    let mut add = |process: usize, route| {
        routes[process].push(route);
        routes[process].len() as LatchId - 1
    };
    let (hub, mut at_home) = (add(home, Route::default()), Route::default());
    for (_, process, part) in parts {
        if *process == home {
            at_home.signals += part.signals;
            (part.signalled, part.awaited) = (hub, hub);
            continue;
        }
        if part.signals > 0 {
            at_home.signals += 1;
            part.signalled = add(*process, Route { signals: part.signals, onward: vec![(home, hub)] });
        }
        if part.waits {
            part.awaited = add(*process, Route { signals: 1, onward: Vec::new() });
            at_home.onward.push((*process, part.awaited));
        }
    }
    routes[home][hub as usize] = at_home;
}
