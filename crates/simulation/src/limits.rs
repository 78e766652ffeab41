//! A request passes a queue of its client, then one that all share, and then one of its target.

use serde::Deserialize;

use crate::storage::{Discipline, Queue};

#[derive(Clone, Copy, Deserialize)]
pub struct Limit {
    pub servers: usize,
    /// The share of its own time for which a request holds a server.
    pub load: f64,
    /// If it is a limit on the rate.
    credit: Option<f64>,
}

#[derive(Clone, Copy, Deserialize)]
pub struct Limits {
    client: Option<Limit>,
    shared: Option<Limit>,
    target: Option<Limit>,
}

/// Where requests come from and go to. They are dealt out evenly over both.
#[derive(Deserialize)]
pub struct Setup {
    limits: Limits,
    hosts: usize,
    /// For each, the index of its curve.
    pub targets: Vec<usize>,
}

/// One limit, with a queue for each host or target.
pub(crate) struct Stage {
    pub limit: Limit,
    pub queues: Vec<Queue>,
    pub by_target: bool,
}

impl Setup {
    /// Requests take the queues of a stage in turn, so `requests` never need more than so many.
    pub(crate) fn stages(&self, requests: usize) -> Vec<Stage> {
        let Limits { client, shared, target } = self.limits;
        let stage = |(limit, count, by_target): (Option<Limit>, usize, bool)| {
            let limit = limit?;
            let servers = Discipline::Servers(limit.servers.min(requests));
            let queue = |_| Queue::new(limit.credit.map_or(servers, Discipline::Credit));
            Some(Stage { limit, queues: (0..count).map(queue).collect(), by_target })
        };
        let all = [(client, self.hosts, false), (shared, 1, false), (target, self.targets.len(), true)];
        all.into_iter().filter_map(stage).collect()
    }
}

impl Stage {
    pub fn queue_of(&self, request: usize, target: usize) -> usize {
        if self.by_target { target } else { request % self.queues.len() }
    }
}

/// When the request ends. Its time `alone` includes every stage, so it waits at each but is served only once.
#[inline]
pub(crate) fn pass(stages: &mut [Stage], request: usize, target: usize, arrival: f64, alone: f64) -> f64 {
    let (mut start, mut end) = (arrival, arrival + alone);
    for stage in stages {
        let queue = stage.queue_of(request, target);
        let served = stage.queues[queue].serve(start, alone, stage.limit.load);
        (start, end) = (served.start, served.end.max(end));
    }
    end
}
