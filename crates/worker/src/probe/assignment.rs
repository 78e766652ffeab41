//! Which ranks make a round, and where each sends its request.
//!
//! Ranks and targets both take turns. Left at that, a host would meet the same targets for ever, and
//! a slow host could not be told from a slow target. So the targets shift by one after every lap.

use serde::{Deserialize, Serialize};

use super::plan::{FileKind, Step};

/// A file, or a region of a shared one.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Lane {
    pub target: usize,
    pub slot: usize,
}

pub struct Assignment {
    /// The processes, with the hosts taking turns, so that neighbours are on different hosts.
    queue: Vec<usize>,
    host_of: Vec<usize>,
    ranks_on: Vec<Vec<usize>>,
    /// Threads are all alike, so the first few make every round.
    pub ranks_rotate: bool,
}

impl Assignment {
    pub fn new(host_of: &[usize], ranks_rotate: bool) -> Self {
        let mut ranks_on = vec![Vec::new(); host_of.iter().max().map_or(0, |last| last + 1)];
        let mut queue = Vec::new();
        for (rank, &host) in host_of.iter().enumerate() {
            queue.push((ranks_on[host].len(), host, rank));
            ranks_on[host].push(rank);
        }
        queue.sort_unstable();
        let queue = queue.into_iter().map(|(.., rank)| rank).collect();
        Self { queue, host_of: host_of.to_vec(), ranks_on, ranks_rotate }
    }

    /// The ranks of a step's `visit`, by position. Processes get a second thread only once each has one.
    ///
    /// So many `processes` take turns, and at least one on each host.
    pub fn members(&self, step: &Step, visit: usize, processes: usize) -> Vec<usize> {
        let (pool, most) = match step.one_host {
            true => (&self.ranks_on[visit % self.ranks_on.len()], step.concurrency),
            false => (&self.queue, processes.max(self.ranks_on.len())),
        };
        self.pick(&pool[..most.min(pool.len())], step.concurrency, visit)
    }

    fn pick(&self, processes: &[usize], concurrency: usize, visit: usize) -> Vec<usize> {
        let (first, count) = (visit * concurrency, processes.len());
        (0..concurrency)
            .map(|position| processes[(first + position) % count] + position / count * self.queue.len())
            .collect()
    }

    /// The most threads that one process has among these `members`.
    pub fn threads_for(&self, members: &[usize]) -> usize {
        members.iter().max().map_or(0, |last| last / self.queue.len() + 1)
    }

    fn host(&self, rank: usize) -> usize {
        self.host_of[rank % self.host_of.len()]
    }

    pub fn is_first_on_host(&self, rank: usize) -> bool {
        self.ranks_on[self.host_of[rank]][0] == rank
    }

    /// Which of `targets` gets a request's `part`, which is one of `parts`.
    fn target(
        &self,
        targets: usize,
        concurrency: usize,
        visit: usize,
        position: usize,
        (part, parts): (usize, usize),
    ) -> usize {
        let visits_to_cover = |places: usize| places / gcd(places, concurrency);
        let lap = visits_to_cover(lcm(self.ranks_on.len(), targets));
        // If hosts have unequal numbers of ranks, even the laps can fall into step with the queue.
        let long_cycle = lcm(lap * targets, visits_to_cover(self.queue.len()));
        ((visit * concurrency + position) * parts + part + visit / lap + visit / long_cycle) % targets
    }

    /// One lane for each part of the request from `position`. The `highest` level so far needs most files.
    pub fn lanes(
        &self,
        kind: &FileKind,
        highest: usize,
        members: &[usize],
        visit: usize,
        position: usize,
    ) -> Vec<Lane> {
        let (rank, parts, targets) = (members[position], kind.shares.len(), kind.targets.len());
        let slots_for = |requests: usize| (requests * parts).div_ceil(targets);
        let lane = |part| {
            let turn = (position * parts + part) / targets;
            let slot = match () {
                // Threads stay put, so a lower level moves on through the files of the highest.
                _ if !self.ranks_rotate => {
                    (turn + visit / targets * slots_for(members.len())) % slots_for(highest)
                }
                // The positions of a growing file lie side by side, whichever ranks have them.
                _ if targets == 1 && !kind.life.grows() => rank,
                // Files pass from host to host, so even and odd hosts each read what the others wrote.
                _ if kind.made_elsewhere && !kind.life.is_brief() => 2 * turn + self.host(rank) % 2,
                _ => turn,
            };
            let target = self.target(targets, members.len(), visit, position, (part, parts));
            Lane { target: kind.targets.start + target, slot }
        };
        (0..parts).map(lane).collect()
    }

    /// The rank that makes the files of `rank`. If that is another, one's host is even and the other's odd.
    pub fn maker(&self, kind: &FileKind, rank: usize) -> usize {
        if !kind.made_elsewhere {
            return rank;
        }
        let (host, process) = (self.host(rank), rank % self.host_of.len());
        let neighbours = self.ranks_on.get(host ^ 1).unwrap_or_else(|| &self.ranks_on[host - 1]);
        let place = self.ranks_on[host].partition_point(|&other| other < process);
        neighbours[place % neighbours.len()] + rank - process
    }
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}

fn lcm(a: usize, b: usize) -> usize {
    a / gcd(a, b) * b
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Requests by host and target.
    fn counts(host_of: &[usize], targets: usize, concurrency: usize, visits: usize) -> Vec<Vec<usize>> {
        let assignment = Assignment::new(host_of, true);
        let mut counts = vec![vec![0; targets]; assignment.ranks_on.len()];
        for visit in 0..visits {
            for (position, rank) in
                assignment.pick(&assignment.queue, concurrency, visit).into_iter().enumerate()
            {
                counts[host_of[rank]][assignment.target(targets, concurrency, visit, position, (0, 1))] += 1;
            }
        }
        counts
    }

    #[test]
    fn equal_hosts_meet_every_target_equally_within_as_many_rounds_as_there_are_pairs() {
        for (hosts, each, targets) in [(2, 2, 4), (4, 32, 4), (3, 2, 6), (4, 1, 6), (1, 1, 4), (6, 4, 2)] {
            let host_of: Vec<_> = (0..hosts * each).map(|rank| rank / each).collect();
            for concurrency in [1, hosts * each] {
                let expected = vec![vec![concurrency; targets]; hosts];
                assert_eq!(counts(&host_of, targets, concurrency, hosts * targets), expected);
            }
        }
    }

    #[test]
    fn unequal_hosts_meet_every_target_alike_at_any_level() {
        for host_of in [&[0, 0, 0, 1][..], &[0, 1, 1, 2, 2, 2], &[0, 1, 0, 1, 0, 0, 0, 0]] {
            for (targets, concurrency) in (2..=4).flat_map(|t| (1..=host_of.len()).map(move |m| (t, m))) {
                for by_target in counts(host_of, targets, concurrency, 20_736) {
                    assert!(
                        by_target.iter().all(|&count| count == by_target[0]),
                        "{host_of:?}: {by_target:?}"
                    );
                }
            }
        }
    }
}
