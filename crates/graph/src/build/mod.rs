//! From events to a graph: draft the steps, match their ends, and settle who waited for how long.

mod collectives;
mod drafting;
mod finishing;
mod loom;
mod messages;
mod processes;

use longpole_trace::{Error, NodeId, Trace};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::{Graph, files};
use drafting::LooseEnds;
pub(crate) use loom::Loom;

impl Graph {
    pub fn build(trace: Trace) -> Result<Self, Error> {
        let drafts =
            (0..trace.nodes.len() as NodeId).into_par_iter().map(|node| drafting::draft(&trace, node));
        let (courses, ends): (Vec<_>, Vec<_>) = drafts.collect::<Result<Vec<_>, _>>()?.into_iter().unzip();
        let mut loom = Loom::new(&trace, courses);
        let unmatched = messages::tie(&mut loom, &ends);
        collectives::tie(&mut loom, &ends);
        tie_keys(&mut loom, &ends);
        processes::tie(&mut loom, &ends);
        drop(ends);
        let stage = files::tie(&mut loom);
        let (courses, gates) = loom.finish();
        Ok(Self { trace, courses, gates, stage, unmatched })
    }
}

/// The dependencies that the trace spells out.
fn tie_keys(loom: &mut Loom, ends: &[LooseEnds]) {
    let mut gates = FxHashMap::default();
    for &(key, origin, wait) in ends.iter().flat_map(|ends| &ends.keyed_waits) {
        let gate = *gates.entry(key).or_insert_with(|| loom.add_gate(origin));
        loom.attach(wait, gate);
    }
    for &(key, signal) in ends.iter().flat_map(|ends| &ends.keyed_signals) {
        if let Some(&gate) = gates.get(&key) {
            loom.attach(signal, gate);
        }
    }
}
