//! Makes each collective one gate. A member that waited for less than everyone has a small gate of its own.

use longpole_trace::{Flow, Origin, Phase};
use rustc_hash::FxHashMap;

use super::Builder;
use super::drafting::Endpoints;
use super::messages::HELD_UP;
use crate::StepId;

struct CollectiveCall {
    flow: Flow,
    entries: Vec<Member>,
    exits: Vec<Member>,
}

#[derive(Clone, Copy)]
struct Member {
    place: StepId,
    is_root: bool,
}

pub fn connect(builder: &mut Builder, ends: &[Endpoints]) {
    let (mut numbers, mut calls) = (FxHashMap::default(), Vec::new());
    for &(part, place) in ends.iter().flat_map(|ends| &ends.entries) {
        let number = *numbers.entry((part.communicator, part.sequence)).or_insert_with(|| {
            calls.push(CollectiveCall { flow: part.flow, entries: Vec::new(), exits: Vec::new() });
            calls.len() - 1
        });
        let (call, member) = (&mut calls[number], Member { place, is_root: part.member == part.root });
        match part.phase {
            Phase::Start => call.entries.push(member),
            Phase::End => call.exits.push(member),
            Phase::Whole => {
                call.entries.push(member);
                call.exits.push(Member { place: place.next(), ..member });
            }
        }
    }
    calls.into_iter().for_each(|call| call.connect(builder));
}

impl CollectiveCall {
    fn connect(mut self, builder: &mut Builder) {
        let Some(last) =
            self.entries.iter().map(|member| member.place).max_by_key(|&one| builder.step(one).start)
        else {
            return;
        };
        let gate = builder.add_gate(Origin::Mpi);
        for entry in self.entries.iter().filter(|entry| self.flow != Flow::FromRoot || entry.is_root) {
            builder.attach(entry.place, gate);
        }
        self.exits.retain(|exit| {
            let saw_everyone = || {
                builder.step(last).start
                    <= builder.step(exit.place).end + builder.clock_error(last.task, exit.place.task)
            };
            let is_bound = match self.flow {
                Flow::All => true,
                Flow::FromRoot => !exit.is_root,
                Flow::ToRoot => exit.is_root,
                Flow::Prefix | Flow::Observed => saw_everyone(),
            };
            if is_bound {
                builder.attach(exit.place, gate);
            }
            !is_bound
        });
        if !self.exits.is_empty() {
            self.connect_by_the_clocks(builder);
        }
    }

    /// Each remaining member waits for the last one who entered while it was held up inside.
    fn connect_by_the_clocks(mut self, builder: &mut Builder) {
        self.entries.sort_by_key(|entry| builder.step(entry.place).start);
        for exit in self.exits.iter().map(|exit| exit.place) {
            let inside = *builder.step(exit);
            let earlier = self.entries.partition_point(|entry| builder.step(entry.place).start <= inside.end);
            if let Some(entry) = self.entries[..earlier].last().map(|entry| entry.place)
                && builder.step(entry).start
                    > inside.start + HELD_UP + builder.clock_error(entry.task, exit.task)
            {
                let gate = builder.connect(entry, exit, Origin::Mpi);
                builder.mark_inferred(gate);
            }
        }
    }
}
