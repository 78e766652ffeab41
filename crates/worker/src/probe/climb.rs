//! Chooses each round of a run that raises its concurrency as far as its budgets allow.
//!
//! Every operation has an equal share of the time and of the bytes. It first climbs, with a round or two at
//! each level. Then the levels that it reached take turns, so that a change of load meets them all alike.

use serde::Deserialize;

use crate::clock::{Nanos, SECOND};

/// After a round this long there is no higher level.
const LONGEST_ROUND: Nanos = 2 * SECOND;
/// Rounds this short burden no one, so a climb goes on through them even if it gains no throughput.
const SHORT_ROUND: Nanos = SECOND / 4;
const LEAST_GAIN: f64 = 1.15;
const LARGEST_STEP: usize = 4;

/// A level is worth reaching only if so many rounds of it fit into this part of what is left.
const LEAST_ROUNDS: f64 = 5.0;
const MOST_OF_THE_REST: f64 = 0.85;
/// With fewer lone requests there is no model, so they come first.
const LEAST_LONE_ROUNDS: u64 = 6;
/// A level is judged by the quicker of two rounds, unless the first has cost this much of the share.
const COSTLY: f64 = 0.03;

/// The highest level gives the answer, the one below it the slope, and the lowest the tail.
const WEIGHT_OF_HIGHEST: f64 = 0.62;
const WEIGHT_OF_SECOND: f64 = 0.13;
const WEIGHT_OF_LOWEST: f64 = 0.08;
const WEIGHT_OF_THE_REST: f64 = 0.17;
const WEIGHT_OF_ONE_HOST: f64 = 0.2;

/// One operation's levels.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Levels {
    /// By rising concurrency.
    levels: Vec<Level>,
    /// The concurrency that was asked for. It is visited if it is a level, and may lie beyond them.
    goal: usize,
    request_bytes: u64,
    /// Whether each request needs a file to be filled first.
    fills: bool,
    /// What its requests may move.
    bytes: u64,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
struct Level {
    concurrency: usize,
    step: usize,
    /// The step in which one host makes about its part of this level alone, and its concurrency.
    one_host: Option<(usize, usize)>,
}

/// A step that takes turns.
struct Sampled {
    step: usize,
    concurrency: usize,
    rounds: u64,
    quickest: Nanos,
    slowest: Nanos,
    /// Of the operation's share.
    cost: f64,
    /// Zero once a budget has no room for it.
    weight: f64,
}

impl Sampled {
    fn new(step: usize, concurrency: usize, weight: f64) -> Self {
        Self { step, concurrency, rounds: 0, quickest: Nanos::MAX, slowest: 0, cost: 0.0, weight }
    }

    fn throughput(&self) -> f64 {
        self.concurrency as f64 / self.quickest.max(1) as f64
    }
}

struct Climb<'a> {
    plan: &'a Levels,
    sampled: Vec<Sampled>,
    is_climbing: bool,
    time: f64,
    time_used: f64,
    bytes_used: f64,
}

pub struct Climbs<'a>(Vec<Climb<'a>>);

impl<'a> Climbs<'a> {
    pub fn new(plans: &'a [Levels], duration: Nanos) -> Self {
        let start = |plan: &'a Levels| Climb {
            plan,
            sampled: vec![Sampled::new(plan.levels[0].step, plan.levels[0].concurrency, 1.0)],
            is_climbing: true,
            time: (duration as f64 / plans.len() as f64).max(1.0),
            time_used: 0.0,
            bytes_used: 0.0,
        };
        Self(plans.iter().map(start).collect())
    }

    /// None once no step is left.
    pub fn next_step(&self) -> Option<usize> {
        let climbing = self.0.iter().filter(|climb| climb.is_climbing).map(Climb::highest);
        let lowest = climbing.min_by_key(|level| (level.concurrency, level.rounds));
        let waiting = self.0.iter().flat_map(|climb| &climb.sampled).filter(|level| level.weight > 0.0);
        let most_owed = || waiting.min_by(|a, b| (a.cost / a.weight).total_cmp(&(b.cost / b.weight)));
        lowest.or_else(most_owed).map(|level| level.step)
    }

    /// A round of `step` took `round`, and with its set-up `whole`. The run has `time_left`.
    pub fn note(&mut self, step: usize, round: Nanos, whole: Nanos, time_left: Nanos) {
        let (climb, index) = self.find(step);
        let level = &mut climb.sampled[index];
        let bytes = level.concurrency as f64 * climb.plan.request_bytes as f64;
        level.rounds += 1;
        (level.quickest, level.slowest) = (level.quickest.min(round), level.slowest.max(round));
        level.cost += f64::max(round as f64 / climb.time, bytes / climb.plan.bytes as f64);
        climb.time_used += whole as f64;
        climb.bytes_used += bytes;
        let is_judged = if index == 0 {
            level.rounds >= LEAST_LONE_ROUNDS
        } else {
            level.rounds > 1 || level.cost > COSTLY
        };
        if climb.is_climbing && is_judged {
            match climb.next_level(time_left as f64) {
                Some(next) => climb.sampled.push(Sampled::new(next.step, next.concurrency, 1.0)),
                None => climb.level_off(),
            }
        }
    }

    /// There is no room for another round of `step`.
    pub fn give_up(&mut self, step: usize) {
        let (climb, index) = self.find(step);
        if !climb.is_climbing {
            climb.sampled[index].weight = 0.0;
            return;
        }
        climb.sampled.retain(|level| level.rounds > 0);
        climb.level_off();
    }

    fn find(&mut self, step: usize) -> (&mut Climb<'a>, usize) {
        let found = self.0.iter_mut().find_map(|climb| {
            let index = climb.sampled.iter().position(|level| level.step == step)?;
            Some((climb, index))
        });
        found.expect("only chosen steps are made")
    }
}

impl Climb<'_> {
    fn highest(&self) -> &Sampled {
        self.sampled.last().expect("a climb has a level")
    }

    fn next_level(&self, time_left: f64) -> Option<Level> {
        let (now, goal) = (self.highest(), self.plan.goal);
        if now.slowest > LONGEST_ROUND {
            return None;
        }
        let last = self.plan.levels.last()?.concurrency;
        let reaches_goal = now.concurrency >= goal || (goal <= last && self.affords(goal, 1.0, time_left));
        if !reaches_goal && now.quickest > SHORT_ROUND && self.is_saturated() {
            return None;
        }
        // The last step is the long one, since the level below the highest is the next most costly.
        let aim = if now.concurrency < goal { goal.min(last) } else { last };
        let most = match now.concurrency * LARGEST_STEP {
            step if step >= aim => aim,
            step => step.min(aim.div_ceil(LARGEST_STEP).max(2 * now.concurrency)),
        };
        let higher =
            self.plan.levels.iter().filter(|level| (now.concurrency + 1..=most).contains(&level.concurrency));
        higher.rev().find(|level| self.affords(level.concurrency, self.growth(), time_left)).copied()
    }

    fn is_saturated(&self) -> bool {
        // The first step can mislead, since a lone request pays for no waking of others.
        let now = self.highest();
        let far_below =
            self.sampled[1..].iter().filter(|level| level.concurrency * LARGEST_STEP <= now.concurrency);
        far_below.map(Sampled::throughput).any(|earlier| now.throughput() < LEAST_GAIN * earlier)
    }

    /// The power of the concurrency with which a round's time is expected to grow. A limit may lie ahead.
    fn growth(&self) -> f64 {
        let [.., before, now] = &self.sampled[..] else { return 0.5 };
        let slower = now.quickest as f64 / before.quickest.max(1) as f64;
        slower.log(now.concurrency as f64 / before.concurrency as f64).clamp(0.5, 1.0)
    }

    fn affords(&self, concurrency: usize, growth: f64, time_left: f64) -> bool {
        let now = self.highest();
        let round = now.quickest as f64 * (concurrency as f64 / now.concurrency as f64).powf(growth);
        let fills = f64::from(self.plan.fills) * (1.0 - now.concurrency as f64 / concurrency as f64);
        let bytes = concurrency as f64 * self.plan.request_bytes as f64;
        (LEAST_ROUNDS + fills) * round <= MOST_OF_THE_REST * time_left.min(self.time - self.time_used)
            && (LEAST_ROUNDS + 2.0 * fills) * bytes
                <= MOST_OF_THE_REST * (self.plan.bytes as f64 - self.bytes_used)
    }

    /// If only the highest level has met a limit, half of it is sampled too, so that two levels show the slope.
    fn confirm_a_new_limit(&mut self) {
        let [lowest, .., before, now] = &self.sampled[..] else { return };
        let is_new = before.quickest / 2 < lowest.quickest && now.quickest / 2 > lowest.quickest;
        let half = self.plan.levels.iter().rfind(|level| 2 * level.concurrency <= now.concurrency);
        if let Some(half) = half.filter(|half| is_new && half.concurrency > before.concurrency) {
            self.sampled.insert(self.sampled.len() - 1, Sampled::new(half.step, half.concurrency, 0.0));
        }
    }

    fn level_off(&mut self) {
        self.is_climbing = false;
        self.confirm_a_new_limit();
        let count = self.sampled.len();
        for (index, level) in self.sampled.iter_mut().enumerate() {
            level.weight = match count - index {
                _ if level.concurrency == self.plan.goal => WEIGHT_OF_HIGHEST,
                1 => WEIGHT_OF_HIGHEST,
                2 => WEIGHT_OF_SECOND,
                _ if index == 0 => WEIGHT_OF_LOWEST,
                _ => WEIGHT_OF_THE_REST / (count - 3) as f64,
            };
        }
        let reached = self.sampled.last().map(|level| level.step);
        let highest = self.plan.levels.iter().find(|level| Some(level.step) == reached);
        if let Some(&Level { one_host: Some((step, concurrency)), .. }) = highest {
            self.sampled.push(Sampled::new(step, concurrency, WEIGHT_OF_ONE_HOST));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    const MILLI: Nanos = SECOND / 1000;

    /// The rounds at each level in 15 s, on so many servers that each take `service` for a request.
    fn rounds(goal: usize, gigabytes: u64, servers: usize, service: Nanos) -> BTreeMap<usize, usize> {
        let level = |power| Level { concurrency: 1usize << power, step: 1usize << power, one_host: None };
        let levels = (0..=goal.min(4096).ilog2()).map(level).collect();
        let plan = [Levels { levels, goal, request_bytes: 1 << 20, fills: true, bytes: gigabytes << 30 }];
        let (mut time_left, mut megabytes_left) = (15 * SECOND, gigabytes as usize * 1024);
        let (mut climbs, mut rounds) = (Climbs::new(&plan, time_left), BTreeMap::new());
        while let Some(concurrency) = climbs.next_step() {
            let round = concurrency.div_ceil(servers) as Nanos * service;
            if round > time_left || concurrency > megabytes_left {
                climbs.give_up(concurrency);
                continue;
            }
            (time_left, megabytes_left) = (time_left - round, megabytes_left - concurrency);
            *rounds.entry(concurrency).or_default() += 1;
            climbs.note(concurrency, round, round, time_left);
        }
        rounds
    }

    #[test]
    fn a_goal_within_the_budgets_is_measured_past_the_limit() {
        let rounds = rounds(512, 8, 4, 5 * MILLI);
        assert_eq!(rounds.keys().copied().collect::<Vec<_>>(), [1, 4, 16, 64, 128, 512]);
        assert!(rounds[&512] >= 8, "{rounds:?}");
    }

    #[test]
    fn short_of_the_goal_the_climb_ends_once_throughput_stops_growing() {
        assert_eq!(rounds(1 << 20, 800, 4, 20 * MILLI).keys().last(), Some(&64));
    }

    #[test]
    fn a_limit_is_seen_at_two_levels() {
        assert_eq!(rounds(1 << 20, 8, 16, 100 * MILLI).into_keys().collect::<Vec<_>>(), [1, 4, 16, 32, 64]);
    }

    #[test]
    fn the_highest_level_gets_enough_rounds_whichever_budget_binds() {
        for (gigabytes, servers, service) in [(1, 4096, MILLI), (8, 16, 100 * MILLI), (8, 1, 100 * MILLI)] {
            let rounds = rounds(4096, gigabytes, servers, service);
            assert!(rounds.len() > 2 && rounds.values().last() >= Some(&5), "{rounds:?}");
        }
    }

    #[test]
    fn slow_storage_still_gives_enough_lone_requests() {
        assert!(rounds(512, 8, 1, 500 * MILLI)[&1] >= 6);
    }

    #[test]
    fn the_lone_requests_come_before_any_higher_level() {
        let level = |step| Level { concurrency: step, step, one_host: None };
        let plan =
            [Levels { levels: vec![level(1), level(4)], goal: 4, request_bytes: 1, fills: true, bytes: 999 }];
        let mut climbs = Climbs::new(&plan, 60 * SECOND);
        for _ in 0..LEAST_LONE_ROUNDS {
            assert_eq!(climbs.next_step(), Some(1));
            climbs.note(1, MILLI, MILLI, 60 * SECOND);
        }
        assert_eq!(climbs.next_step(), Some(4));
    }

    #[test]
    fn no_level_follows_a_round_of_over_two_seconds() {
        let level = |step| Level { concurrency: step, step, one_host: None };
        let plan =
            [Levels { levels: vec![level(1), level(4)], goal: 4, request_bytes: 1, fills: true, bytes: 999 }];
        let mut climbs = Climbs::new(&plan, 3600 * SECOND);
        for round in [1, 3, 1, 1, 1, 1, 1].map(|seconds| seconds * SECOND) {
            climbs.note(1, round, round, 3600 * SECOND);
            assert_eq!(climbs.next_step(), Some(1));
        }
    }
}
