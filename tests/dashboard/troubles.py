"""A store in which each kernel has another trouble. The newest runs are an hour old."""

import gzip
from datetime import datetime, timedelta, timezone

import numpy as np
from longpole._base.runs import SAMPLES, Entry, Metric, Run, Subject

MIB = 2**20
LONG = "long" + "/a_very_deep_folder" * 20
NOW = datetime.now(timezone.utc).replace(microsecond=0) - timedelta(hours=1)
SPIKES = (37, 38)


def entries(kernel, statuses=None, ago=0, hours=24, resource=None, **columns):
    count = len(next(iter(columns.values())))
    for index in range(count):
        status, cause = (statuses or {}).get(index, ("ok", None))
        metrics = tuple(Metric(name, MIB * one[index], "B/s", "larger") for name, one in columns.items())
        time = NOW - timedelta(days=ago, hours=hours * (count - 1 - index))
        subject = Subject(kernel, resource or kernel[:4])
        yield Entry(Run("ior", status, () if status == "failed" else metrics, subject, time, cause))


def troubles():
    rng = np.random.default_rng(2)

    def levels(*spells):
        """Pairs of a level and its number of runs."""
        exact = np.repeat(spells[::2], spells[1::2])
        return exact * rng.normal(1, 0.01, len(exact))

    steady = {name: levels(3000, 90) for name in ("write", "open", "close", "stat", "remove")}
    yield from entries("sudden", **steady, read=levels(4000, 88, 200, 2))
    yield from entries("mended", read=levels(1000, 40, 500, 20, 900, 30))
    yield from entries("big", resource="ada", write=levels(900, 90), read=levels(4000, 70, 1000, 20))
    yield from entries("small", resource="ada", read=levels(1000, 70, 800, 20))
    yield from entries("old", hours=1, read=levels(1000, 50, 700, 1100))
    yield from entries("wrong", {17: ("suspect", "633,000,000 verification errors.")}, read=levels(100, 20))
    yield from entries("failing", dict.fromkeys(range(16, 90), ("failed", "No space.")), read=levels(9, 90))
    yield from entries("silent", ago=100, read=levels(100, 20))
    yield from entries(LONG, read=levels(100, 20))
    spiky = levels(1000, 400)
    spiky[200::5] *= rng.uniform(0.4, 0.7, 40)
    yield from entries("spiky", hours=1, read=spiky)
    for index in range(50):
        samples = rng.gumbel(0.01, 0.001, 60)
        samples[:3] *= 30 if index in SPIKES else 1
        metrics = (Metric("p99", np.quantile(samples, 0.99), "s", "smaller"),)
        text = "op,seconds\n" + "".join(f"write,{value}\n" for value in samples)
        run = Run("probe", "ok", metrics, Subject("probe"), NOW - timedelta(days=49 - index))
        yield Entry(run, {SAMPLES: gzip.compress(text.encode())})
