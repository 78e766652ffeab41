//! Drops the edges that other edges, starts and joins imply, by playing the base with vector clocks.

use std::collections::{BTreeMap, BTreeSet};

use longpole_trace::{Action, Nanos};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::edges::Edge;
use crate::life::{Mark, Recording};

/// By node: how many of its marks are known to have ended.
type Clock = FxHashMap<usize, usize>;

enum Happening {
    Arrives(Mark),
    Leaves(Mark),
    /// The second node learns all that the first knows, which has ended so many marks.
    Tells(usize, usize, usize),
}

/// The sources that each target needs.
pub fn needed(base: &Recording, edges: &BTreeSet<Edge>) -> BTreeMap<Mark, Vec<Mark>> {
    let mut sources = BTreeMap::<Mark, Vec<Mark>>::new();
    edges.iter().for_each(|edge| sources.entry(edge.target).or_default().push(edge.source));
    let signalling: FxHashSet<Mark> = edges.iter().map(|edge| edge.source).collect();
    let (mut clocks, mut sent) =
        (vec![Clock::default(); base.lives.len()], FxHashMap::<Mark, Clock>::default());
    for happening in happenings(base) {
        match happening {
            Happening::Arrives(target) => {
                let Some(sources) = sources.get_mut(&target) else { continue };
                let clock = &mut clocks[target.node];
                sources.iter().filter_map(|source| sent.get(source)).for_each(|theirs| learn(clock, theirs));
                sources.retain(|source| {
                    let known = clock.entry(source.node).or_default();
                    source.index >= std::mem::replace(known, (source.index + 1).max(*known))
                });
            }
            Happening::Leaves(source) if signalling.contains(&source) => {
                sent.insert(source, clocks[source.node].clone());
            }
            Happening::Leaves(_) => (),
            Happening::Tells(teller, hearer, done) => {
                let mut theirs = clocks[teller].clone();
                theirs.insert(teller, done);
                learn(&mut clocks[hearer], &theirs);
            }
        }
    }
    sources.retain(|_, sources| !sources.is_empty());
    sources
}

fn learn(clock: &mut Clock, theirs: &Clock) {
    for (&node, &done) in theirs {
        clock.entry(node).and_modify(|known| *known = done.max(*known)).or_insert(done);
    }
}

/// In the order of time. Where clocks mislead, less is known, and a needless edge stays.
fn happenings(base: &Recording) -> impl Iterator<Item = Happening> {
    let nodes = &base.trace.nodes;
    let ranks = |job| {
        (0..nodes.len()).filter(move |&id| nodes[id].name.job == job && nodes[id].name.spawns.is_empty())
    };
    let mut all: Vec<(Nanos, Happening)> = Vec::new();
    for (node, life) in base.lives.iter().enumerate() {
        let mut index = 0;
        for (place, event) in life.events.iter().enumerate() {
            let (mark, is_mark) = (Mark { node, index }, life.marks.get(index) == Some(&place));
            let starts = |child| (event.start, Happening::Tells(node, child, mark.index));
            let ends =
                |child: usize| (event.end, Happening::Tells(child, node, base.lives[child].marks.len()));
            if is_mark {
                all.extend([(event.start, Happening::Arrives(mark)), (event.end, Happening::Leaves(mark))]);
                index += 1;
            }
            match event.action {
                Action::Spawn { child } => all.push(starts(child as usize)),
                Action::Launch { job } => all.extend(ranks(job).map(starts)),
                Action::Join { child } => all.push(ends(child as usize)),
                Action::AwaitJob { job } => all.extend(ranks(job).map(ends)),
                _ => (),
            }
        }
        all.push((nodes[node].end, Happening::Arrives(Mark { node, index })));
    }
    all.sort_by_key(|&(time, _)| time);
    all.into_iter().map(|(_, happening)| happening)
}
