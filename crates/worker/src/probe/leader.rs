//! What rank 0 does between turns: keep to the budgets and the pace, and give the orders.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use serde::Serialize;

use super::Run;
use super::burst::Burst;
use super::forecast::{Forecast, scale};
use super::orders::{Chore, Cursor, Order, Turn};
use super::plan::{FileKind, Life, Step};
use super::rank::Rank;
use super::seating::Lane;
use crate::clock::{self, Nanos, SECOND};
use crate::interrupt;
use crate::team::LEADER;

const NAP: Nanos = SECOND / 20;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    Rounds,
    Duration,
    MaxBytes,
    Interrupted,
    Timeout,
    Error,
}

/// A round's ranks, each with the lanes of its request.
type Seats = Vec<(usize, Vec<Lane>)>;

pub struct Leader {
    run: &'static Run,
    rank: Rank,
    visits: Vec<usize>,
    forecast: Forecast,
    /// For each kind of file, the lanes that have been filled.
    cursors: Vec<HashMap<Lane, Cursor>>,
    /// The ranks that have fresh files to remove.
    untidy: Vec<usize>,
    next_round: u64,
    next_start: Nanos,
    requested_bytes: u64,
}

impl Leader {
    pub fn new(run: &'static Run, rank: Rank) -> Self {
        Self {
            run,
            rank,
            visits: vec![0; run.plan.steps.len()],
            forecast: Forecast::new(&run.plan),
            cursors: vec![HashMap::new(); run.plan.files.len()],
            untidy: Vec::new(),
            next_round: 0,
            next_start: 0,
            requested_bytes: 0,
        }
    }

    /// The sample file comes last, so that a run that cannot start replaces nothing.
    pub fn lead(&mut self) -> Stop {
        let run = self.run;
        for (target, scratch) in run.scratch.iter().enumerate().take_while(|_| !run.has_failed()) {
            self.rank.attempt(target, "create a directory in", || scratch.create());
        }
        let everyone = 0..run.plan.ranks.len();
        if !run.has_failed() {
            self.command(everyone.clone().map(|rank| (rank, Order::Begin)));
        }
        if !run.has_failed() {
            run.with_log(|log| log.open(&run.plan));
        }
        let stopped = if run.has_failed() { Stop::Error } else { self.repeat_cycle() };
        self.command(everyone.map(|rank| (rank, Order::End)));
        stopped
    }

    fn repeat_cycle(&mut self) -> Stop {
        let plan = &self.run.plan;
        let mut burst = Burst::new(plan);
        let mut cycles_left = plan.cycles.unwrap_or(u64::MAX);
        let mut now = clock::now();
        while cycles_left > 0 {
            let (rounds, began) = (burst.rounds.min(cycles_left), now);
            for &step in &plan.cycle {
                let longest = plan.files[plan.steps[step].file].longest_turn();
                for done in (0..rounds).step_by(longest as usize) {
                    match self.give_turn(step, longest.min(rounds - done), now) {
                        Ok(ended) => now = ended,
                        Err(stop) => return stop,
                    }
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
        let (kind, members) = (&run.plan.files[step.file], run.seating.members(step.concurrency, visit));
        let seat = |(seat, &rank)| (rank, run.seating.lanes(kind, &members, visit, seat));
        let seats: Seats = members.iter().enumerate().map(seat).collect();
        let round_bytes = (kind.request_bytes() * step.concurrency) as u64;
        let count = self.affordable(step, &seats, round_bytes, wanted).ok_or(Stop::MaxBytes)?;
        let rounds = self.next_round..self.next_round + count;
        let began = self.get_ready(index, &seats, &rounds, round_bytes, now)?;

        let order = |(rank, lanes): (usize, Vec<Lane>)| {
            let cursors = lanes.into_iter().map(|lane| self.advance(step.file, lane, count)).collect();
            (rank, Order::Turn(Turn { step: index, visit, rounds: rounds.clone(), cursors }))
        };
        let orders: Vec<_> = seats.into_iter().map(order).collect();
        let requests = self.command(orders).0;
        if kind.life.is_brief() {
            self.untidy = members;
        }

        self.visits[index] += 1;
        self.next_round += count;
        self.requested_bytes += count * round_bytes;
        let now = clock::now();
        self.forecast.note(index, (now - began) / count);
        if run.log.is_due(&run.plan, now) {
            run.with_log(|log| log.save());
        }
        match () {
            _ if run.has_failed() => Err(Stop::Error),
            _ if requests == wanted * step.concurrency as u64 => Ok(now),
            _ if interrupt::requested() => Err(Stop::Interrupted),
            _ if requests == count * step.concurrency as u64 => Err(Stop::MaxBytes),
            _ => Err(Stop::Duration),
        }
    }

    /// Waits for the pace and sets up, if there is time. Returns when the turn began, not counting any filling.
    fn get_ready(
        &mut self,
        index: usize,
        seats: &Seats,
        rounds: &Range<u64>,
        round_bytes: u64,
        now: Nanos,
    ) -> Result<Nanos, Stop> {
        let (run, step) = (self.run, &self.run.plan.steps[index]);
        let (round_time, fills) =
            (self.forecast.round_time(index), self.unfilled(step, seats).next().is_some());
        // Filling takes about as long as a round.
        let began = self.await_start(now, if fills { round_time } else { 0 }, round_time)?;
        let filled_before = run.set_up_bytes.load(Relaxed);
        self.set_up(step, seats, rounds);
        if run.has_failed() {
            return Err(Stop::Error);
        }
        if !fills && !run.plan.files[step.file].life.is_brief() {
            return Ok(began);
        }
        let (ready, filled) = (clock::now(), run.set_up_bytes.load(Relaxed) - filled_before);
        let round_time = match self.forecast.measured(index) {
            None if filled > 0 => scale(ready - began, round_bytes, filled),
            _ => round_time,
        };
        self.allow_round(ready, round_time)?;
        Ok(if fills { ready } else { began })
    }

    /// Has the orders carried out. Returns the number of requests made, and the lanes filled.
    fn command(&mut self, orders: impl IntoIterator<Item = (usize, Order)>) -> (u64, Vec<Cursor>) {
        let mut own = None;
        for (rank, order) in orders {
            if rank == LEADER { own = Some(order) } else { self.run.team.send(rank, order) }
        }
        if let Some(order) = own {
            self.rank.obey(order);
        }
        self.run.team.gather();
        self.run.take_in(self.run.team.answers())
    }

    /// Removes the last turn's fresh files, and makes what this turn needs.
    fn set_up(&mut self, step: &Step, seats: &Seats, rounds: &Range<u64>) {
        let (run, kind) = (self.run, &self.run.plan.files[step.file]);
        let mut chores: Vec<_> = self.untidy.drain(..).map(|rank| (rank, Chore::Tidy)).collect();
        let needs_files = kind.life.is_brief() || (kind.shared && self.cursors[step.file].is_empty());
        if needs_files && !kind.is_created_by_request() {
            let rounds =
                if kind.life == Life::Fresh { rounds.clone() } else { rounds.start..rounds.start + 1 };
            let users = seats.iter().take(if kind.shared { 1 } else { seats.len() });
            let create = |(rank, lanes): &(_, Vec<_>)| {
                (run.seating.maker(kind, *rank), Chore::Create(lanes[0], rounds.clone()))
            };
            chores.extend(users.map(create));
        }
        self.hand_out(step, chores);

        let time = self.fill_time(kind, step);
        let fill = |(rank, lane)| (run.seating.maker(kind, rank), Chore::Fill(lane, time));
        self.hand_out(step, self.unfilled(step, seats).map(fill).collect());
    }

    fn hand_out(&mut self, step: &Step, chores: Vec<(usize, Chore)>) {
        if chores.is_empty() {
            return;
        }
        let mut by_rank = BTreeMap::<_, Vec<_>>::new();
        chores.into_iter().for_each(|(rank, chore)| by_rank.entry(rank).or_default().push(chore));
        let orders =
            by_rank.into_iter().map(|(rank, chores)| (rank, Order::SetUp { file: step.file, chores }));
        let filled = self.command(orders).1;
        self.cursors[step.file].extend(filled.into_iter().map(|cursor| (cursor.lane, cursor)));
    }

    /// The lanes that have yet to be filled, each with its rank.
    fn unfilled(&self, step: &Step, seats: &Seats) -> impl Iterator<Item = (usize, Lane)> {
        let needs_filling = !self.run.plan.files[step.file].life.is_brief();
        let lanes = seats.iter().flat_map(|(rank, lanes)| lanes.iter().map(|&lane| (*rank, lane)));
        lanes.filter(move |(_, lane)| needs_filling && !self.cursors[step.file].contains_key(lane))
    }

    /// Files that are filled one after another share the time.
    fn fill_time(&self, kind: &FileKind, step: &Step) -> Nanos {
        let turns = if self.run.seating.ranks_rotate { kind.slots.div_ceil(step.concurrency) } else { 1 };
        self.run.plan.fill_time / (turns * kind.shares.len()) as Nanos
    }

    /// Where a lane's next requests go.
    fn advance(&mut self, file: usize, lane: Lane, requests: u64) -> Cursor {
        let Some(cursor) = self.cursors[file].get_mut(&lane) else {
            return Cursor { lane, blocks: self.run.plan.files[file].blocks, next: 0 };
        };
        if self.run.plan.files[file].life == Life::Streamed {
            return *cursor;
        }
        let next = (cursor.next + requests as usize) % cursor.blocks;
        std::mem::replace(cursor, Cursor { next, ..*cursor })
    }

    /// How many of the `wanted` rounds the byte budget allows, with the files that they need.
    fn affordable(&self, step: &Step, seats: &Seats, round_bytes: u64, wanted: u64) -> Option<u64> {
        let (run, kind) = (self.run, &self.run.plan.files[step.file]);
        let to_fill = (self.unfilled(step, seats).count() * kind.blocks * kind.block_bytes()) as u64;
        let committed = self.requested_bytes + run.set_up_bytes.load(Relaxed) + to_fill;
        let most = run.plan.max_bytes.saturating_sub(committed).checked_div(round_bytes);
        Some(wanted.min(most.unwrap_or(wanted))).filter(|&rounds| rounds > 0)
    }

    /// A round that would lie mostly past the deadline is not made, unless it is the first.
    fn allow_round(&self, start: Nanos, round_time: Nanos) -> Result<(), Stop> {
        if interrupt::requested() {
            return Err(Stop::Interrupted);
        }
        if self.next_round > 0 && start.saturating_add(round_time / 2) >= self.run.deadline {
            return Err(Stop::Duration);
        }
        Ok(())
    }

    /// Waits for the pace, unless the round after the set-up would come too late.
    fn await_start(&mut self, mut now: Nanos, set_up_time: Nanos, round_time: Nanos) -> Result<Nanos, Stop> {
        loop {
            self.allow_round(now.max(self.next_start).saturating_add(set_up_time), round_time)?;
            if now >= self.next_start {
                self.next_start = now.saturating_add(self.run.plan.interval);
                return Ok(now);
            }
            thread::sleep(Duration::from_nanos(NAP.min(self.next_start - now)));
            now = clock::now();
        }
    }
}
