//! What rank 0 does between turns: keep to the budgets and the pace, and save the samples.

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use serde::Serialize;

use super::Run;
use super::burst::Burst;
use super::plan::Step;
use super::rank::{Rank, Turn};
use crate::clock::{self, Nanos, SECOND};
use crate::interrupt;

const NAP: Nanos = SECOND / 20;

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    Rounds,
    Duration,
    MaxBytes,
    Interrupted,
    Timeout,
    Error,
}

pub struct Leader {
    run: &'static Run,
    rank: Rank<'static>,
    visits: Vec<u64>,
    /// For each step, its quickest round so far.
    quickest: Vec<Option<Nanos>>,
    next_round: u64,
    next_start: Nanos,
    requested_bytes: u64,
}

impl Leader {
    /// Starts the other ranks.
    pub fn new(run: &'static Run) -> io::Result<Self> {
        for number in 1..run.desks.len() {
            let mut rank = Rank::new(run, number)?;
            let follow = move || run.team.follow(number, |turn| rank.take(turn));
            thread::Builder::new().stack_size(256 << 10).spawn(follow)?;
        }
        let (visits, quickest) = (vec![0; run.plan.steps.len()], vec![None; run.plan.steps.len()]);
        Ok(Self {
            run,
            rank: Rank::new(run, 0)?,
            visits,
            quickest,
            next_round: 0,
            next_start: 0,
            requested_bytes: 0,
        })
    }

    pub fn lead(&mut self) -> Stop {
        let plan = &self.run.plan;
        let mut burst = Burst::new(plan);
        let mut cycles_left = plan.cycles.unwrap_or(u64::MAX);
        let mut now = clock::now();
        while cycles_left > 0 {
            let (rounds, began) = (burst.rounds.min(cycles_left), now);
            for &step in &plan.cycle {
                match self.give_turn(step, rounds, now) {
                    Ok(ended) => now = ended,
                    Err(stop) => return stop,
                }
            }
            cycles_left -= rounds;
            burst.adapt(now - began);
        }
        Stop::Rounds
    }

    /// Returns the time at which the turn ended.
    fn give_turn(&mut self, index: usize, wanted: u64, now: Nanos) -> Result<Nanos, Stop> {
        let run = self.run;
        let (step, visit) = (&run.plan.steps[index], self.visits[index]);
        let round_bytes = (run.plan.files[step.file].size * step.concurrency) as u64;
        let rounds = self.affordable(step, visit, round_bytes, wanted);
        if rounds == 0 {
            return Err(Stop::MaxBytes);
        }
        let began = self.await_start(now, self.quickest[index].unwrap_or(0))?;

        let turn = Turn { step: index, visit, first_round: self.next_round, rounds };
        run.team.broadcast(step.concurrency, turn);
        self.rank.take(turn);
        run.team.gather();

        self.visits[index] += 1;
        self.next_round += rounds;
        self.requested_bytes += rounds * round_bytes;
        let now = clock::now();
        let round_time = (now - began) / rounds;
        self.quickest[index] = Some(round_time.min(self.quickest[index].unwrap_or(round_time)));
        let requests = run.record(step.concurrency, now);
        match () {
            _ if run.has_failed() => Err(Stop::Error),
            _ if requests == wanted * step.concurrency as u64 => Ok(now),
            _ if interrupt::requested() => Err(Stop::Interrupted),
            _ if now >= run.deadline => Err(Stop::Duration),
            _ => Err(Stop::MaxBytes),
        }
    }

    /// How many of the `wanted` rounds the byte budget allows, with the files that they need.
    fn affordable(&self, step: &Step, visit: u64, round_bytes: u64, wanted: u64) -> u64 {
        let (run, plan) = (self.run, &self.run.plan);
        let mut committed = self.requested_bytes + run.set_up_bytes.load(Relaxed);
        // After a visit for each target, every lane has been used.
        if visit < plan.targets.len() as u64 {
            let lanes = (0..step.concurrency).map(|rank| &run.lanes[step.file][plan.lane(step, visit, rank)]);
            committed += lanes.map(|lane| lane.lock().bytes_to_fill(&plan.files[step.file])).sum::<u64>();
        }
        wanted.min(plan.max_bytes.saturating_sub(committed) / round_bytes)
    }

    /// Waits for the pace. A round that would lie mostly past the deadline is not made, unless it is the first.
    fn await_start(&mut self, mut now: Nanos, round_time: Nanos) -> Result<Nanos, Stop> {
        loop {
            if interrupt::requested() {
                return Err(Stop::Interrupted);
            }
            if self.next_round > 0 && now.max(self.next_start) + round_time / 2 >= self.run.deadline {
                return Err(Stop::Duration);
            }
            if now >= self.next_start {
                self.next_start = now.saturating_add(self.run.plan.interval);
                return Ok(now);
            }
            thread::sleep(Duration::from_nanos(NAP.min(self.next_start - now)));
            now = clock::now();
        }
    }
}
