//! Makes each collective one gate. A member that waited for less than everyone has a small gate of its own.

use longpole_trace::{Flow, Origin, Phase};
use rustc_hash::FxHashMap;

use super::Loom;
use super::drafting::LooseEnds;
use super::messages::HELD_UP;
use crate::Place;

struct Meeting {
    flow: Flow,
    entries: Vec<Seat>,
    exits: Vec<Seat>,
}

#[derive(Clone, Copy)]
struct Seat {
    place: Place,
    is_root: bool,
}

pub fn tie(loom: &mut Loom, ends: &[LooseEnds]) {
    let (mut numbers, mut meetings) = (FxHashMap::default(), Vec::new());
    for &(part, place) in ends.iter().flat_map(|ends| &ends.entries) {
        let number = *numbers.entry((part.communicator, part.sequence)).or_insert_with(|| {
            meetings.push(Meeting { flow: part.flow, entries: Vec::new(), exits: Vec::new() });
            meetings.len() - 1
        });
        let (meeting, seat) = (&mut meetings[number], Seat { place, is_root: part.member == part.root });
        match part.phase {
            Phase::Start => meeting.entries.push(seat),
            Phase::End => meeting.exits.push(seat),
            Phase::Whole => {
                meeting.entries.push(seat);
                meeting.exits.push(Seat { place: place.next(), ..seat });
            }
        }
    }
    meetings.into_iter().for_each(|meeting| meeting.tie(loom));
}

impl Meeting {
    fn tie(mut self, loom: &mut Loom) {
        let Some(last) = self.entries.iter().map(|seat| seat.place).max_by_key(|&one| loom.step(one).start)
        else {
            return;
        };
        let gate = loom.add_gate(Origin::Mpi);
        for entry in self.entries.iter().filter(|entry| self.flow != Flow::FromRoot || entry.is_root) {
            loom.attach(entry.place, gate);
        }
        self.exits.retain(|exit| {
            let saw_everyone = || {
                loom.step(last).start <= loom.step(exit.place).end + loom.doubt(last.node, exit.place.node)
            };
            let is_bound = match self.flow {
                Flow::All => true,
                Flow::FromRoot => !exit.is_root,
                Flow::ToRoot => exit.is_root,
                Flow::Prefix | Flow::Observed => saw_everyone(),
            };
            if is_bound {
                loom.attach(exit.place, gate);
            }
            !is_bound
        });
        if !self.exits.is_empty() {
            self.tie_by_the_clocks(loom);
        }
    }

    /// Each remaining member waits for the last one who entered while it was held up inside.
    fn tie_by_the_clocks(mut self, loom: &mut Loom) {
        self.entries.sort_by_key(|entry| loom.step(entry.place).start);
        for exit in self.exits.iter().map(|exit| exit.place) {
            let inside = *loom.step(exit);
            let earlier = self.entries.partition_point(|entry| loom.step(entry.place).start <= inside.end);
            if let Some(entry) = self.entries[..earlier].last().map(|entry| entry.place)
                && loom.step(entry).start > inside.start + HELD_UP + loom.doubt(entry.node, exit.node)
            {
                let gate = loom.tie(entry, exit, Origin::Mpi);
                loom.doubt_gate(gate);
            }
        }
    }
}
