//! Records of channels. The two ends of a Unix connection get the same numbers here.

use std::collections::{HashMap, VecDeque};

use longpole_trace::{Action, Exchange, Medium, Verb};

use crate::raw::Raw;

#[derive(Default)]
pub struct Channels {
    /// By address: the ends that have connected and are not yet accepted.
    waiting: HashMap<i64, VecDeque<i64>>,
    /// The numbers of the accepting end, and those of its peer for the same directions.
    aliases: HashMap<i64, i64>,
}

impl Channels {
    pub fn follow(&mut self, raw: Raw) -> Option<Action> {
        match raw {
            Raw::Pair { channel, address, accepts: 0 } => {
                self.waiting.entry(address).or_default().push_back(channel);
                None
            }
            Raw::Pair { channel, address, .. } => {
                let peer = self.waiting.get_mut(&address)?.pop_front()?;
                self.aliases.extend([(channel, peer ^ 1), (channel ^ 1, peer)]);
                None
            }
            Raw::Exchange { channel, medium, verb, amount } => Some(Action::Exchange(Exchange {
                channel: *self.aliases.get(&channel).unwrap_or(&channel) as u64,
                medium: Medium::from_code(medium as u64)?,
                verb: Verb::from_code(verb as u64)?,
                amount: amount.max(0) as u64,
            })),
            _ => None,
        }
    }
}
