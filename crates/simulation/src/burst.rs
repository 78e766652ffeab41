//! The wait for N requests that start together.
//!
//! Two things keep this quick and steady for any N. A round's slowest request is drawn first, at a given
//! level of its own distribution, so that few rounds cover the tail. And only the last requests are served
//! one by one: those before them keep the queues busy for their total time, which is nearly normal.

use std::f64::consts::TAU;

use serde::Deserialize;

use crate::limits::{Setup, Stage, pass};
use crate::storage::{Curve, Random, uniform};

/// The last requests are so many times those that the widest stage can have under way, within these bounds.
const WAVES: f64 = 6.0;
const FEWEST_SERVED: f64 = 256.0;
const MOST_SERVED: f64 = 32_768.0;
const GOLDEN_RATIO: f64 = 1.618_033_988_749_895;

#[derive(Deserialize)]
pub struct Burst {
    setup: Setup,
    requests: u64,
    /// How many may be left behind.
    stragglers: u64,
}

/// Of a request's time, without the rarest one in N.
#[derive(Clone, Copy)]
struct Moments {
    mean: f64,
    variance: f64,
}

impl Moments {
    fn of(curve: Curve, requests: f64) -> Self {
        let chances: Vec<_> = Curve::chances().collect();
        let (mut weight, mut sum, mut squares) = (0.0, 0.0, 0.0);
        for (chance, time) in
            chances.windows(2).zip(curve.0.windows(2)).filter(|(c, _)| c[0] * requests >= 0.5)
        {
            let (width, time) = (chance[1] - chance[0], time[0].midpoint(time[1]));
            (weight, sum, squares) = (weight + width, sum + width * time, squares + width * time * time);
        }
        Self { mean: sum / weight, variance: (squares / weight - (sum / weight).powi(2)).max(0.0) }
    }

    fn mixture(parts: &[Self]) -> Self {
        let average = |of: fn(&Self) -> f64| parts.iter().map(of).sum::<f64>() / parts.len() as f64;
        Self { mean: average(|part| part.mean), variance: average(|part| part.variance) }
    }
}

impl Burst {
    /// One round for each of the `levels`: the chance that a round's slowest request is quicker than its own.
    pub fn waits(&self, curves: &[Curve], levels: &[f64]) -> Vec<f64> {
        let mut stages = self.setup.stages(MOST_SERVED as usize);
        let width =
            |stage: &Stage| (stage.queues.len() * stage.limit.servers) as f64 / stage.limit.load.min(1.0);
        let most =
            (WAVES * stages.iter().map(width).fold(0.0, f64::max)).clamp(FEWEST_SERVED, MOST_SERVED) as u64;
        // Requests far behind the awaited one do not delay it.
        let stragglers = self.stragglers.min(most / 2);
        let requests = self.requests - (self.stragglers - stragglers);
        let (served, targets) = (requests.min(most) as usize, &self.setup.targets);
        let earlier = requests - served as u64;
        let of_curves: Vec<_> = curves.iter().map(|&curve| Moments::of(curve, requests as f64)).collect();
        let moments: Vec<_> = targets.iter().map(|&curve| of_curves[curve]).collect();

        let mut ends = Vec::new();
        let wait = |(round, level): (usize, &f64)| {
            let random = Random::new(0, round as u64);
            let rarest = -(level.ln() / requests as f64).exp_m1();
            let place = (((round + 1) as f64 * GOLDEN_RATIO).fract() * requests as f64) as u64;
            let target_of = |request: u64| ((request + round as u64) % targets.len() as u64) as usize;
            let time =
                |request, chance: f64| curves[targets[target_of(request)]].at(chance.min(1.0 - f64::EPSILON));

            ends.clear();
            let slowest = (place < earlier).then(|| (place as usize, target_of(place), time(place, rarest)));
            let busy = occupy(&mut stages, earlier as f64, &moments, slowest, random);
            ends.extend(slowest.map(|(.., alone)| busy * place as f64 / earlier as f64 + alone));
            for request in earlier..requests {
                let random = if request == place { 0.0 } else { uniform(random.draw_at(request - earlier)) };
                let alone = time(request, rarest + random * (1.0 - rarest));
                ends.push(pass(&mut stages, request as usize, target_of(request), 0.0, alone));
            }
            *ends.select_nth_unstable_by(stragglers as usize, |a: &f64, b| b.total_cmp(a)).1
        };
        levels.iter().enumerate().map(wait).collect()
    }
}

/// Gives the queues the work of so many `earlier` requests. Returns about when the last of them starts.
///
/// `slowest` is the number, the target and the time of the round's slowest request, if it is among them.
fn occupy(
    stages: &mut [Stage],
    earlier: f64,
    targets: &[Moments],
    slowest: Option<(usize, usize, f64)>,
    random: Random,
) -> f64 {
    let (all, mut busy) = (Moments::mixture(targets), 0.0);
    for stage in stages {
        let (each, pace) =
            (earlier / stage.queues.len() as f64, stage.limit.load / stage.limit.servers as f64);
        let delayed = slowest.map(|(request, target, alone)| (stage.queue_of(request, target), alone));
        for (index, queue) in stage.queues.iter_mut().enumerate() {
            let Moments { mean, variance } = if stage.by_target { targets[index] } else { all };
            let extra = delayed.filter(|&(queue, _)| queue == index).map_or(0.0, |(_, alone)| alone - mean);
            let spread =
                if earlier > 0.0 { (each * variance).sqrt() * normal(random, index as u64) } else { 0.0 };
            queue.reset((each * mean + spread + extra).max(0.0) * pace);
            busy = f64::max(busy, each * mean * pace);
        }
    }
    busy
}

/// By Box and Muller, from the far end of the dice.
fn normal(random: Random, index: u64) -> f64 {
    let [radius, angle] = [0, 1].map(|part| uniform(random.draw_at(!(2 * index + part))));
    (-2.0 * (1.0 - radius).ln()).sqrt() * (TAU * angle).cos()
}
