//! Makes a script's runs of `sleep` a part of its own computation.
//!
//! A script that polls starts another number of them in each run. So they are no nodes here, and the nodes
//! that remain are known from run to run by names that do not count them. The watchdog's census does the
//! same.

use std::collections::BTreeSet;

use longpole_trace::{Action, Event, NAP, Node, NodeId, NodeName};

/// `events` are by node. Returns the steady names of the nodes that remain.
pub fn fold(nodes: &mut Vec<Node>, events: &mut Vec<Vec<Event>>) -> Vec<NodeName> {
    let naps = naps(nodes, events);
    let names = naps.iter().map(|&nap| nodes[nap as usize].name.clone()).collect();
    let new_id = |id: NodeId| naps.binary_search(&id).err().map(|earlier| id - earlier as NodeId);
    let all = std::mem::take(nodes).into_iter().zip(std::mem::take(events));
    for (_, (mut node, mut own)) in (0..).zip(all).filter(|(id, _)| new_id(*id).is_some()) {
        own.retain_mut(|event| match &mut event.action {
            Action::Spawn { child } | Action::Join { child } => {
                new_id(*child).map(|id| *child = id).is_some()
            }
            _ => true,
        });
        node.process = new_id(node.process).unwrap_or(nodes.len() as NodeId);
        nodes.push(node);
        events.push(own);
    }
    nodes.iter().map(|node| node.name.not_counting(&names)).collect()
}

/// In order. A nap does nothing else, and its parent starts nothing else until it has ended.
fn naps(nodes: &[Node], events: &[Vec<Event>]) -> Vec<NodeId> {
    let only_sleeps = |node: usize| {
        let acts = |event: &Event| matches!(event.action, Action::Io(_) | Action::Spawn { .. });
        nodes[node].program == NAP && !events[node].iter().any(acts)
    };
    let mut naps = BTreeSet::new();
    for own in events {
        let mut youngest = None;
        for event in own {
            match event.action {
                Action::Spawn { child } => youngest = Some(child),
                Action::Join { child } if youngest == Some(child) && only_sleeps(child as usize) => {
                    naps.insert(child);
                }
                _ => (),
            }
        }
    }
    naps.into_iter().collect()
}
