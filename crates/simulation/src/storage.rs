//! The model of storage: response times without contention, and queues for a few servers.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use rand::{Rng, SeedableRng};
use rand_xoshiro::SplitMix64;
use serde::Deserialize;

use crate::client::Role;

const HALVINGS: usize = 32;
const STEP_BITS: u32 = 6;
const BETWEEN_BITS: u32 = f64::MANTISSA_DIGITS - 1 - STEP_BITS;
const RAREST: f64 = 1.0 / (1u64 << HALVINGS) as f64;

/// Response times at the chances of [`Curve::chances`]. Those are evenly spaced as bit patterns, so that
/// a draw needs neither a search nor a logarithm, and the tail is as finely resolved as the body.
#[derive(Clone, Copy)]
pub struct Curve<'a>(pub &'a [f64; Curve::POINTS]);

impl Curve<'_> {
    pub const POINTS: usize = (HALVINGS << STEP_BITS) + 1;

    /// Of being exceeded, rising to 1.
    pub fn chances() -> impl Iterator<Item = f64> {
        (0..Self::POINTS as u64).map(|point| f64::from_bits(RAREST.to_bits() + (point << BETWEEN_BITS)))
    }

    #[inline]
    pub(crate) fn draw(self, random: u64) -> f64 {
        self.at(uniform(random))
    }

    /// The time that is exceeded with this `chance`, which is less than 1.
    #[inline]
    pub(crate) fn at(self, chance: f64) -> f64 {
        let place = chance.max(RAREST).to_bits() - RAREST.to_bits();
        let point = (place >> BETWEEN_BITS) as usize;
        let between = (place & ((1 << BETWEEN_BITS) - 1)) as f64 / (1u64 << BETWEEN_BITS) as f64;
        self.0[point] + between * (self.0[point + 1] - self.0[point])
    }
}

#[inline]
pub(crate) fn uniform(random: u64) -> f64 {
    (random >> 11) as f64 / (1u64 << 53) as f64
}

/// Random numbers by index. A request gets the same one under every setting, so differences are not noise.
#[derive(Clone, Copy)]
pub(crate) struct Random(u64);

impl Random {
    const SPLITMIX_STEP: u64 = 0x9e37_79b9_7f4a_7c15;

    pub fn new(seed: u64, run: u64) -> Self {
        Self(Self(Self(seed).draw_at(0)).draw_at(run))
    }

    #[inline]
    pub fn draw_at(self, index: u64) -> u64 {
        SplitMix64::seed_from_u64(self.0.wrapping_add(index.wrapping_mul(Self::SPLITMIX_STEP))).next_u64()
    }
}

/// How one demand is served.
#[derive(Clone, Copy, Deserialize)]
pub struct Service {
    pub curve: usize,
    pub scale: f64,
    /// None if it waits for no other request.
    pub queue: Option<usize>,
    pub load: f64,
    pub client: Role,
    /// Whether it needs its directory or its file to itself.
    pub locks: bool,
}

#[derive(Deserialize)]
pub struct Setting {
    /// By demand. Without one, its calls last as long as they did.
    pub services: Vec<Option<Service>>,
    pub queues: Vec<Discipline>,
    pub compute_scale: f64,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Discipline {
    /// First come, first served, by so many.
    Servers(usize),
    /// A limit on the rate, which lets requests run ahead of it by so many seconds.
    Credit(f64),
}

pub(crate) struct Queue {
    discipline: Discipline,
    /// When each server is free. The bits of a time sort as it does.
    free: BinaryHeap<Reverse<u64>>,
}

impl Queue {
    pub fn new(discipline: Discipline) -> Self {
        let servers = if let Discipline::Servers(count) = discipline { count.max(1) } else { 1 };
        Self { discipline, free: vec![Reverse(0); servers].into() }
    }

    /// Every server is busy until then.
    pub fn reset(&mut self, free_at: f64) {
        let servers = self.free.len();
        self.free.clear();
        self.free.extend(std::iter::repeat_n(Reverse(free_at.to_bits()), servers));
    }

    /// When a request that would take `alone` starts and ends. It holds a server for the share `load` of that.
    /// A load above 1 is storage that loses throughput when it is crowded: a request that waited is slower.
    #[inline]
    pub fn serve(&mut self, arrival: f64, alone: f64, load: f64) -> Range<f64> {
        let mut server = self.free.peek_mut().expect("there is a server");
        let free = f64::from_bits(server.0);
        if let Discipline::Credit(credit) = self.discipline {
            let paid = free.max(arrival) + alone * load;
            server.0 = paid.to_bits();
            return arrival..(arrival + alone).max(paid - credit);
        }
        let (start, load) = if free > arrival { (free, load) } else { (arrival, load.min(1.0)) };
        server.0 = (start + alone * load).to_bits();
        start..start + alone * load.max(1.0)
    }
}
