"""Whether ``blame`` and ``advise`` decide rightly, on the test bed and over many seeds. Needs root."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import longpole
import numpy as np
import pandas as pd

from benchmarks.timing import LONGPOLE, Row
from testbed import slowfs
from testbed.hosts import start_hosts
from testbed.moosefs import start_moosefs
from testbed.sandbox import temporary_sandbox

COUNTS = (1, 2, 4, 8)
SET_UPS = {
    "slow, steady targets": {"latency_us": 500, "megabytes_per_s": 50, "jitter_us": 500},
    "Pareto jitter": {"megabytes_per_s": 200, "jitter_us": 5000, "pareto_alpha": 1.5},
    "fast targets with exponential jitter": {"megabytes_per_s": 1000, "jitter_us": 3000},
}


def false_accusations(trials: int = 1000) -> Iterator[Row]:
    targets, accused, by_rule = np.tile(np.arange(64), 200), 0, 0
    for seed in range(trials):
        seconds = 1 + np.random.default_rng(seed).pareto(1.5, len(targets))
        accused += bool(longpole.blame(pd.DataFrame({"target": targets, "seconds": seconds})).suspects)
        means = np.bincount(targets, seconds)
        by_rule += means.max() > means.mean() + 3 * means.std()
    measured = f"{1 - accused / trials:.1%}; by mean + 3σ, {1 - by_rule / trials:.1%}"
    yield f"no one accused in {trials:,} trials of 64 equal Pareto(1.5) targets", measured, "at least 97%"


def slow_moosefs_server(program: Path, folder: Path) -> Iterator[Row]:
    with temporary_sandbox() as sandbox:
        hosts = start_hosts(sandbox)
        moosefs = start_moosefs(hosts, program)
        targets = [f"--target={name}" for name in moosefs.disks]
        for slowed, goal in ((None, "no one"), ("t3", "t3 alone")):
            for name, disk in moosefs.disks.items():
                disk.configure(jitter_us=10_000 if name == slowed else 5000)
            out = folder / f"{slowed}.csv"
            hosts.run(LONGPOLE, "probe", moosefs.path, *targets, "--size=64k", "--rounds=400", "--out", out)
            suspects = json.loads(hosts.run(LONGPOLE, "blame", out, "--json"))["suspects"]
            found = ", ".join(f"{one['name']} at {one['slowdown']:.2f}×" for one in suspects) or "no one"
            yield f"blame on MooseFS, {'one server twice as slow' if slowed else 'all alike'}", found, goal


def striping(program: Path, folder: Path) -> Iterator[Row]:
    names = [f"t{number}" for number in range(max(COUNTS))]
    for set_up, settings in SET_UPS.items():
        with ExitStack() as mounts:
            for seed, name in enumerate(names):
                mounts.enter_context(
                    slowfs.mounted(program, folder / name, slowfs.Settings(4, seed=seed, **settings))
                )
            shared = {"targets": names, "rounds": 600, "force": True}
            sweep = longpole.probe(
                folder, out=folder / "sweep.csv", size="128KiB..1MiB", concurrency=1, **shared
            )
            striped = longpole.probe(
                folder, out=folder / "striped.csv", size="1MiB", stripe_count=COUNTS, **shared
            )
        advised = longpole.advise(sweep.out, "1MiB").candidates[0].stripe_count
        rows = pd.read_csv(striped.out, comment="#")
        medians = rows[rows.op == "write"].groupby("stripe_count").seconds.median()
        loss = medians[advised] / medians.min() - 1
        yield (
            f"stripe count, {set_up}",
            f"advised {advised}, best {medians.idxmin()}: {loss:.1%} slower",
            "within 10%",
        )


def run() -> Iterator[Row]:
    yield from false_accusations()
    with tempfile.TemporaryDirectory() as folder:
        program = slowfs.build(Path(folder))
        yield from slow_moosefs_server(program, Path(folder))
        yield from striping(program, Path(folder))
