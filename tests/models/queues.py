"""Rounds on first-come, first-served queues, simulated apart from longpole's own model. Times are in ms."""

import heapq

import numpy as np
import pandas as pd


def steady(random, count):
    return 10 + random.exponential(1, count)


def heavy(random, count):
    return 10 + 4 * random.pareto(1.7, count)


class Storage:
    """Each limit is a number of servers. Target ``t0`` is so many times ``slower``."""

    def __init__(self, service=steady, shared=10**6, client=10**6, target=10**6, targets=1, slower=1):
        self.service, self.limits, self.targets, self.slower = (
            service,
            (client, shared, target),
            targets,
            slower,
        )
        self.random, self.turn = np.random.default_rng(1), 0

    def round(self, count, hosts=1, first_target=0):
        """Each request's host, target and time."""
        queues, self.turn = {}, self.turn + 1
        for request, alone in enumerate(self.service(self.random, count)):
            host = request % hosts
            target = first_target + (request + self.turn) % (self.targets - first_target)
            alone, start = alone * (self.slower if target == 0 else 1), 0
            for stage, (servers, own) in enumerate(zip(self.limits, (host, 0, target), strict=True)):
                free = queues.setdefault((stage, own), [])
                start = max(start, heapq.heappop(free)) if len(free) == servers else start
                heapq.heappush(free, start + alone)
            yield f"h{host}", f"t{target}", start + alone

    def waits(self, count, rounds=40, rank=-1, **where):
        return np.array(
            [sorted(time for *_, time in self.round(count, **where))[rank] for _ in range(rounds)]
        )

    def truth(self, count, **options):
        return np.median(self.waits(count, **options))

    def samples(self, levels, hosts=1, one_host=None, requests=1500):
        """As a check takes them: about as many requests at each level."""
        plan = [*((level, hosts) for level in levels), *([(one_host, 1)] if one_host else [])]
        rounds = [(level, spread) for level, spread in plan for _ in range(max(requests // level, 12))]
        rows = [
            (number, level, 2**20, *request)
            for number, (level, spread) in enumerate(rounds)
            for request in self.round(level, spread)
        ]
        return pd.DataFrame(rows, columns=["round", "concurrency", "bytes", "host", "target", "ms"])
