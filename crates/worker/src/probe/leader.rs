//! What rank 0 does between turns: keep to the budgets and the pace, and give the orders.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use serde::Serialize;

use super::assignment::Lane;
use super::budget::Budget;
use super::climb::Climbs;
use super::orders::{Cursor, Order, Preparation, Turn};
use super::plan::{FileKind, Life, Step};
use super::rank::Rank;
use super::round_times::{RoundTimes, scale};
use super::state::ProbeState;
use super::time_shares::TimeShares;
use super::turn_length::TurnLength;
use crate::clock::{self, Nanos, SECOND};
use crate::interrupt;

const LONGEST_SLEEP: Nanos = SECOND / 20;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    Rounds,
    Duration,
    MaxBytes,
    /// Every block of the existing files has been read.
    NoData,
    Interrupted,
    Timeout,
    Error,
}

/// A round's ranks, each with the lanes of its request.
type RoundLanes = Vec<(usize, Vec<Lane>)>;

pub struct Leader {
    run: &'static ProbeState,
    rank: Rank,
    visits: Vec<usize>,
    round_times: RoundTimes,
    /// For each kind of file, the lanes that have been filled.
    cursors: Vec<HashMap<Lane, Cursor>>,
    /// Of existing files, by kind and target.
    blocks_read: HashMap<(usize, usize), u64>,
    /// The ranks that have fresh files to remove.
    have_used_files: Vec<usize>,
    next_round: u64,
    next_start: Nanos,
    budget: Budget,
    /// For each kind of file, the highest level that has used it or is sure to.
    highest: Vec<usize>,
    /// Those that every process has.
    threads: usize,
    /// All the waiting for the pace so far.
    paused: Nanos,
}

impl Leader {
    pub fn new(run: &'static ProbeState, rank: Rank) -> Self {
        let mut highest = vec![0; run.plan.files.len()];
        for step in run.plan.steps.iter().filter(|_| run.plan.climbs.is_empty()) {
            highest[step.file] = highest[step.file].max(step.concurrency);
        }
        Self {
            run,
            rank,
            visits: vec![0; run.plan.steps.len()],
            round_times: RoundTimes::new(&run.plan),
            cursors: vec![HashMap::new(); run.plan.files.len()],
            blocks_read: HashMap::new(),
            have_used_files: Vec::new(),
            next_round: 0,
            next_start: 0,
            budget: Budget::new(run),
            highest,
            threads: 1,
            paused: 0,
        }
    }

    /// The sample file comes last, so that a run that cannot start replaces nothing.
    pub fn lead(&mut self) -> Stop {
        let run = self.run;
        if run.plan.climbs.is_empty() {
            self.has_threads(run.plan.threads);
        }
        for (target, scratch) in run.scratch.iter().enumerate().take_while(|_| !run.has_failed()) {
            self.rank.attempt(target, "create a directory in", || scratch.create());
        }
        let everyone = 0..run.plan.processes.len();
        if !run.has_failed() {
            self.command(everyone.clone().map(|rank| (rank, Order::Begin)));
        }
        if !run.has_failed() {
            run.with_log(|log| log.open(&run.plan));
        }
        let stopped = match () {
            _ if run.has_failed() => Stop::Error,
            _ if run.plan.steps[0].uses.is_some() => self.share_time(),
            _ if run.plan.climbs.is_empty() => self.repeat_cycle(),
            _ => self.climb(),
        };
        self.command(everyone.map(|rank| (rank, Order::End)));
        stopped
    }

    fn repeat_cycle(&mut self) -> Stop {
        let plan = &self.run.plan;
        let mut turn_length = TurnLength::new(plan);
        let mut cycles_left = plan.cycles.unwrap_or(u64::MAX);
        let mut now = clock::now();
        while cycles_left > 0 {
            let (rounds, began) = (turn_length.rounds.min(cycles_left), now - self.paused);
            for &step in &plan.cycle {
                match self.give_rounds(step, rounds, now) {
                    Ok(end) => now = end,
                    Err(stop) => return stop,
                }
            }
            cycles_left -= rounds;
            turn_length.adapt(now - self.paused - began);
        }
        Stop::Rounds
    }

    fn share_time(&mut self) -> Stop {
        let (run, mut shares) = (self.run, TimeShares::new(&self.run.plan));
        while !shares.is_done() {
            for &step in &run.plan.cycle {
                let (began, paused) = (clock::now(), self.paused);
                let rounds @ 1.. = shares.rounds(step, run.deadline.saturating_sub(began)) else { continue };
                if let Err(stop) = self.give_rounds(step, rounds, began) {
                    return stop;
                }
                // The step pays for its own clean-up.
                self.remove_used(&run.plan.steps[step]);
                let time = clock::now() - began - (self.paused - paused);
                shares.note(step, rounds, time, run.log.summaries()[step].mean());
            }
        }
        Stop::Rounds
    }

    /// In as many turns as the step's files need. Returns when the last ended.
    fn give_rounds(&mut self, step: usize, rounds: u64, now: Nanos) -> Result<Nanos, Stop> {
        let longest = self.run.plan.files[self.run.plan.steps[step].file].longest_turn();
        let turn = |now, done| Ok(self.give_turn(step, longest.min(rounds - done), now)?.end);
        (0..rounds).step_by(longest as usize).try_fold(now, turn)
    }

    fn climb(&mut self) -> Stop {
        let (run, mut stopped) = (self.run, Stop::Duration);
        let mut climbs = Climbs::new(&run.plan.climbs, run.plan.duration);
        while let Some(index) = climbs.next_step() {
            let (now, paused) = (clock::now(), self.paused);
            let step = &run.plan.steps[index];
            let members = run.assignment.members(step, self.visits[index], self.processes_for(step));
            if !self.has_threads(run.assignment.threads_for(&members)) {
                climbs.give_up(index);
                continue;
            }
            match self.give_turn(index, 1, clock::now()) {
                Ok(Range { start, end }) => {
                    let whole = end - now - (self.paused - paused);
                    climbs.note(index, end - start, whole, run.deadline.saturating_sub(end));
                }
                // A lower level may still fit.
                Err(stop @ (Stop::Duration | Stop::MaxBytes | Stop::NoData)) => {
                    climbs.give_up(index);
                    stopped = stop;
                }
                Err(stop) => return stop,
            }
        }
        stopped
    }

    /// A process needs files before it can take a turn, so a climb uses no more than its highest level does.
    fn processes_for(&self, step: &Step) -> usize {
        if self.run.plan.climbs.is_empty() {
            usize::MAX
        } else {
            self.highest[step.file].max(step.concurrency)
        }
    }

    /// Whether every process has so many, once it has tried to start them.
    fn has_threads(&mut self, count: usize) -> bool {
        let at_limit = &self.run.at_limit;
        if count > self.threads && !at_limit.load(Relaxed) {
            self.command((0..self.run.plan.processes.len()).map(|rank| (rank, Order::StartThreads(count))));
            self.threads = if at_limit.load(Relaxed) { self.threads } else { count };
        }
        count <= self.threads
    }

    /// Returns when the turn began and ended.
    fn give_turn(&mut self, index: usize, wanted: u64, now: Nanos) -> Result<Range<Nanos>, Stop> {
        let run = self.run;
        let (step, visit) = (&run.plan.steps[index], self.visits[index]);
        let (kind, processes) = (&run.plan.files[step.file], self.processes_for(step));
        let members = run.assignment.members(step, visit, processes);
        let highest = self.highest[step.file].max(step.concurrency);
        let assign =
            |(position, &rank)| (rank, run.assignment.lanes(kind, highest, &members, visit, position));
        let assigned: RoundLanes = members.iter().enumerate().map(assign).collect();
        let round_bytes = (kind.request_bytes() * step.concurrency) as u64;
        let to_fill = (self.unfilled(step, &assigned).count() * kind.blocks * kind.block_bytes()) as u64;
        let (most, limit) = [
            (self.budget.rounds_left(step, to_fill), Stop::MaxBytes),
            (self.unread_rounds(step, &assigned), Stop::NoData),
        ]
        .into_iter()
        .min_by_key(|&(rounds, _)| rounds)
        .expect("there are two");
        let count = Some(wanted.min(most)).filter(|&count| count > 0).ok_or(limit)?;
        let rounds = self.next_round..self.next_round + count;
        let began = self.get_ready(index, &assigned, &rounds, round_bytes, now)?;

        let order = |(rank, lanes): (usize, Vec<Lane>)| {
            let cursors = lanes.into_iter().map(|lane| self.advance(step.file, lane, count)).collect();
            (rank, Order::Turn(Turn { step: index, visit, processes, rounds: rounds.clone(), cursors }))
        };
        let orders: Vec<_> = assigned.into_iter().map(order).collect();
        let requests = self.command(orders).0;
        if kind.life.is_brief() {
            self.have_used_files = members;
        }

        self.visits[index] += usize::from(step.uses != Some(0.0));
        self.next_round += count;
        self.highest[step.file] = highest;
        self.budget.spend(step, count);
        self.next_start = self.next_start.max(self.budget.earliest_start());
        let now = clock::now();
        self.round_times.note(index, (now - began) / count);
        if run.log.is_due(now, self.next_start.saturating_sub(now)) {
            run.with_log(|log| log.save());
        }
        match () {
            _ if run.has_failed() => Err(Stop::Error),
            _ if requests == wanted * step.concurrency as u64 => Ok(began..now),
            _ if interrupt::requested() => Err(Stop::Interrupted),
            _ if requests == count * step.concurrency as u64 => Err(limit),
            _ => Err(Stop::Duration),
        }
    }

    /// Waits for the pace and sets up, if there is time. Returns when the turn began, not counting any filling.
    fn get_ready(
        &mut self,
        index: usize,
        assigned: &RoundLanes,
        rounds: &Range<u64>,
        round_bytes: u64,
        now: Nanos,
    ) -> Result<Nanos, Stop> {
        let (run, step) = (self.run, &self.run.plan.steps[index]);
        let (round_time, fills) =
            (self.round_times.round_time(index), self.unfilled(step, assigned).next().is_some());
        // Filling takes about as long as a round.
        let began = self.await_start(now, if fills { round_time } else { 0 }, round_time)?;
        let filled_before = run.set_up_bytes.load(Relaxed);
        self.set_up(step, assigned, rounds);
        if run.has_failed() {
            return Err(Stop::Error);
        }
        if !fills && !run.plan.files[step.file].life.is_brief() {
            return Ok(began);
        }
        let (ready, filled) = (clock::now(), run.set_up_bytes.load(Relaxed) - filled_before);
        let round_time = match self.round_times.measured(index) {
            None if filled > 0 => scale(ready - began, round_bytes, filled),
            _ => round_time,
        };
        self.allow_round(ready, round_time)?;
        Ok(if fills { ready } else { began })
    }

    /// Has the orders carried out. Returns the number of requests made, and the lanes filled.
    fn command(&mut self, orders: impl IntoIterator<Item = (usize, Order)>) -> (u64, Vec<Cursor>) {
        self.run.team.command(orders, |order| self.rank.execute(order));
        self.run.record_reports(self.run.team.answers())
    }

    /// Removes the last turn's fresh files, and makes what this turn needs.
    fn set_up(&mut self, step: &Step, assigned: &RoundLanes, rounds: &Range<u64>) {
        let (run, kind) = (self.run, &self.run.plan.files[step.file]);
        self.remove_used(step);
        let needs_files = kind.life.is_brief() || (kind.shared && self.cursors[step.file].is_empty());
        if needs_files && !kind.is_created_by_request() {
            let rounds =
                if kind.life == Life::Fresh { rounds.clone() } else { rounds.start..rounds.start + 1 };
            let users = assigned.iter().take(if kind.shared { 1 } else { assigned.len() });
            let create = |(rank, lanes): &(_, Vec<_>)| {
                (run.assignment.maker(kind, *rank), Preparation::Create(lanes[0], rounds.clone()))
            };
            self.hand_out(step, users.map(create).collect());
        }

        let time = self.fill_time(kind, step);
        let fill = |(rank, lane)| (run.assignment.maker(kind, rank), Preparation::Fill(lane, time));
        self.hand_out(step, self.unfilled(step, assigned).map(fill).collect());
    }

    fn remove_used(&mut self, step: &Step) {
        let removals = self.have_used_files.drain(..).map(|rank| (rank, Preparation::RemoveUsed)).collect();
        self.hand_out(step, removals);
    }

    fn hand_out(&mut self, step: &Step, preparations: Vec<(usize, Preparation)>) {
        if preparations.is_empty() {
            return;
        }
        let mut by_rank = BTreeMap::<_, Vec<_>>::new();
        preparations
            .into_iter()
            .for_each(|(rank, preparation)| by_rank.entry(rank).or_default().push(preparation));
        let orders = by_rank
            .into_iter()
            .map(|(rank, preparations)| (rank, Order::SetUp { file: step.file, preparations }));
        let filled = self.command(orders).1;
        self.cursors[step.file].extend(filled.into_iter().map(|cursor| (cursor.lane, cursor)));
    }

    /// The lanes that have yet to be filled, each with its rank.
    fn unfilled(&self, step: &Step, assigned: &RoundLanes) -> impl Iterator<Item = (usize, Lane)> {
        let needs_filling = self.run.plan.files[step.file].life.is_filled();
        let lanes = assigned.iter().flat_map(|(rank, lanes)| lanes.iter().map(|&lane| (*rank, lane)));
        lanes.filter(move |(_, lane)| needs_filling && !self.cursors[step.file].contains_key(lane))
    }

    /// Files that are filled one after another share the time.
    fn fill_time(&self, kind: &FileKind, step: &Step) -> Nanos {
        let turns = if self.run.assignment.ranks_rotate { kind.slots.div_ceil(step.concurrency) } else { 1 };
        self.run.plan.fill_time / (turns * kind.shares.len()) as Nanos
    }

    /// Where a lane's next requests go.
    fn advance(&mut self, file: usize, lane: Lane, requests: u64) -> Cursor {
        if self.run.plan.files[file].life == Life::Existing {
            let taken = self.blocks_read.entry((file, lane.target)).or_default();
            let next = std::mem::replace(taken, *taken + requests) as usize;
            return Cursor { lane, blocks: usize::MAX, next };
        }
        let Some(cursor) = self.cursors[file].get_mut(&lane) else {
            return Cursor { lane, blocks: self.run.plan.files[file].blocks, next: 0 };
        };
        if self.run.plan.files[file].life == Life::Streamed {
            return *cursor;
        }
        let next = (cursor.next + requests as usize) % cursor.blocks;
        std::mem::replace(cursor, Cursor { next, ..*cursor })
    }

    /// For how many such rounds existing files have blocks left.
    fn unread_rounds(&self, step: &Step, assigned: &RoundLanes) -> u64 {
        let (kind, mut requests) = (&self.run.plan.files[step.file], HashMap::<_, u64>::new());
        for (_, lanes) in assigned.iter().filter(|_| kind.life == Life::Existing) {
            *requests.entry(lanes[0].target).or_default() += 1;
        }
        let unread = |target| {
            kind.existing_in(target).count() - self.blocks_read.get(&(step.file, target)).unwrap_or(&0)
        };
        requests.into_iter().map(|(target, requests)| unread(target) / requests).min().unwrap_or(u64::MAX)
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
            thread::sleep(Duration::from_nanos(LONGEST_SLEEP.min(self.next_start - now)));
            let asleep = std::mem::replace(&mut now, clock::now());
            self.paused += now - asleep;
        }
    }
}
