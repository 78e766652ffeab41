"""Jobs and storage whose running times are known. Times are in milliseconds."""

import heapq
import os
from contextlib import ExitStack

import numpy as np
from longpole._base.sample_file import COLUMNS, SIGNATURE

BLOCK = 65536


def constant(milliseconds):
    return lambda random: milliseconds


def pareto(alpha):
    return lambda random: 1 + random.pareto(alpha)


class Samples:
    """What a probe would save of a first-come, first-served queue."""

    def __init__(self, path, pattern="back-to-back"):
        self.path, self.pattern, self.rows, self.random = path, pattern, [], np.random.default_rng(1)
        self.settings, self.sync, self.closing = {}, 0, lambda request: 0
        self.now, self.pause, self.offset = 0.0, 0, lambda request: 0
        self.stripes = ","

    def add(
        self, service, levels=(1,), servers=1000, n=200, op="write", size=BLOCK, cache="keep", target="."
    ):
        for level in levels:
            clients, free = [self.now] * level, [self.now] * servers
            for request in range(n):
                if self.pattern == "rounds" and request % level == 0:
                    clients = [max(clients)] * level
                start = heapq.heappop(clients)
                end = max(start, free[0]) + service(self.random)
                heapq.heapreplace(free, end)
                heapq.heappush(clients, end + self.pause)
                kind = f"{op},{size},{self.offset(request)},{level},posix,{cache}"
                times = ",".join(
                    f"{time / 1e3:.9f}" for time in (end - start, 0, self.sync, self.closing(request))
                )
                self.rows.append(f"0,0,h,{target},{kind},{self.stripes},{start / 1e3:.9f},{times},")
            self.now = max(clients)
        settings = [
            f'# {name}: "{value}"' for name, value in {"pattern": self.pattern, **self.settings}.items()
        ]
        header = [f"{SIGNATURE} 1", *settings, ",".join(COLUMNS)]
        self.path.write_text("\n".join([*header, *self.rows, ""]))
        return self.path


def writers(draft, count, steps, compute=0, between=None, size=BLOCK):
    """Each step, every rank computes and writes to its own file. Then comes `between(ranks, step)`."""
    ranks = draft.ranks(count)
    with ExitStack() as stack:
        files = [stack.enter_context(rank.open(f"/d/{rank.id}", os.O_WRONLY | os.O_CREAT)) for rank in ranks]
        for step in range(steps):
            for rank, file in zip(ranks, files, strict=True):
                file.write(size, step * size, until=rank.until(rank.now + compute).now + 0.1)
            if between:
                between(ranks, step)
    return draft.save()


def barrier(ranks, step):
    end = max(rank.now for rank in ranks)
    for rank in ranks:
        rank.meet(step, until=end)


def halo(ranks, step):
    for distance in (1, -1):
        for rank in ranks:
            rank.send(ranks[(rank.id + distance) % len(ranks)], tag=distance + 1)
    for distance in (1, -1):
        for rank in ranks:
            rank.receive(ranks[(rank.id - distance) % len(ranks)], tag=distance + 1)


def chain(draft, count, steps):
    """The ranks write one after another."""
    ranks = draft.ranks(count)
    for rank in ranks:
        if rank.id:
            rank.receive(ranks[rank.id - 1], until=ranks[rank.id - 1].now)
        with rank.open(f"/d/{rank.id}") as file:
            for step in range(steps):
                file.write(BLOCK, step * BLOCK)
        if rank.id + 1 < count:
            rank.send(ranks[rank.id + 1])
    return draft.save()


def median(result):
    return result.quantiles["0.5"].value * 1e3


def codes(result):
    return {warning.code for warning in result.warnings}
