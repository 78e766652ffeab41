"""Whether the scheduled probe names the right target: in simulation, and on MooseFS under Slurm."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from longpole._base.runs import Run, Subject
from longpole._base.samples import Labels, Samples
from longpole._features.blame.scores import target_scores
from longpole._features.probe.layouts.osts import OstChoice
from longpole._features.watch.decisions import Decisions
from longpole._features.watch.judge import judge
from longpole._features.watch.options import Rules
from longpole._features.watch.series import SlowTarget
from longpole._features.watch.targets import HEALTHY_RUNS, to_recheck
from longpole._store.history import History

from benchmarks.timing import LONGPOLE, Row
from testbed import slowfs
from testbed.hosts import Hosts, start_hosts
from testbed.moosefs import MooseFs, start_moosefs
from testbed.sandbox import temporary_sandbox
from testbed.slurm import start_slurm

TARGETS, SHARE, REQUESTS = 250, 64, 2000
"""As the kernel has them by default."""
YEAR = 24 * 365


class Simulation:
    """Pareto(1.5) response times, under a shared load that differs between runs and wanders within them."""

    def __init__(self, seed: int) -> None:
        self.rng, self.runs = np.random.default_rng(seed), list[Run]()

    def probe(self, slowdowns: Mapping[int, float]) -> None:
        recheck = tuple(map(int, to_recheck(self.runs[-HEALTHY_RUNS:])))
        osts = OstChoice(most=SHARE, turn=len(self.runs), recheck=recheck).pick(range(TARGETS), None)
        turns = np.arange(REQUESTS) % len(osts)
        load = np.exp(self.rng.normal(0, 0.3) + np.cumsum(self.rng.normal(0, 0.005, REQUESTS)))
        factors = np.array([slowdowns.get(ost, 1.0) for ost in osts])[turns]
        seconds = load * factors * (1 + self.rng.pareto(1.5, REQUESTS))
        samples = Samples(seconds, "s", {"target": Labels(tuple(osts), turns.astype(np.uint16))})
        self.runs.append(Run("probe", "ok", (), Subject("probe"), targets=target_scores(samples)))

    def alerts(self) -> list[SlowTarget]:
        """A period that is confirmed stays so, so the last judgement has every one."""
        [history] = History.of(self.runs)
        found = judge(history, Rules(), Decisions(), 1).slow_targets
        return [one for one in found if one.state != "unconfirmed"]


def simulated(trials: int = 40) -> Iterator[Row]:
    year = Simulation(0)
    for _ in range(YEAR):
        year.probe({})
    yield "false alerts in a year of hourly probes of 250 equal targets", str(len(year.alerts())), "at most 1"

    for slowdown in (2.0, 1.5):
        waits = []
        for seed in range(1, trials + 1):
            site = Simulation(seed)
            site.probe({seed: slowdown})
            while len(site.runs) < 40 and str(seed) not in [one.target for one in site.alerts()]:
                site.probe({seed: slowdown})
            waits.append(len(site.runs))
        measured = f"{np.median(waits):g} in the median, {max(waits)} at most"
        yield (
            f"runs until one of them that is {slowdown:g} times slower is named, {trials} trials",
            measured,
            "",
        )


def _tick_twice(hosts: Hosts, moosefs: MooseFs, folder: Path) -> tuple[list[Any], int]:
    """The open events, and the number of alerts."""
    (config := folder / "longpole.toml").write_text(f"""\
version = 1
store = "store"
resource = [{{ name = "site", scheduler = "slurm", directories = ["{moosefs.path}"] }}]
kernel = [{{ name = "probe", targets = {[*moosefs.disks]}, parameters = {{ size = "64k", rounds = 160 }} }}]
alert = [{{ type = "command", command = "cat >/dev/null" }}]
""")
    tick = json.loads(hosts.run(LONGPOLE, "tick", "--burst=2", "--wait", "--config", config, "--json"))
    return tick["events"], len(tick["alerts"])


def _slowest_of_four(hosts: Hosts, moosefs: MooseFs, out: Path) -> dict[str, float]:
    """Measured, for writes and for reads: the median round of a request to each server at once."""
    options = [
        *(f"--target={name}" for name in moosefs.disks),
        "--op=write,read",
        "--size=64k",
        "--rounds=120",
    ]
    hosts.run(LONGPOLE, "probe", moosefs.path, *options, "--out", out)
    rounds = pd.read_csv(out, comment="#").groupby(["op", "round"]).seconds.max()
    return {op: float(rounds[op].median()) for op in ("write", "read")}


def on_moosefs() -> Iterator[Row]:
    with temporary_sandbox() as sandbox, tempfile.TemporaryDirectory() as temporary:
        hosts, folder = start_hosts(sandbox), Path(temporary)
        moosefs = start_moosefs(hosts, slowfs.build(folder))
        start_slurm(hosts)

        def slow_down(*names: str) -> None:
            for name, disk in moosefs.disks.items():
                times = 2 if name in names else 1
                disk.configure(latency_us=4000 * times, jitter_us=2000 * times)

        slow_down()
        healthy = _slowest_of_four(hosts, moosefs, folder / "healthy.csv")
        slow_down("t3")
        slowed = _slowest_of_four(hosts, moosefs, folder / "slowed.csv")
        events, alerts = _tick_twice(hosts, moosefs, hosts.folder("one"))
        named = [f"{one['name']} at {one['slowdown']:.2f}×" for event in events for one in event["suspects"]]
        found = f"{', '.join(named) or 'no one'}, in {alerts} alert"
        yield (
            "MooseFS under Slurm, one of four servers twice as slow: named by the second run",
            found,
            "t3, in 1",
        )
        for cost in filter(None, (event["cost"] for event in events)):
            op = next(op for op in slowed if op in cost["request"])
            ratio, measured = cost["ratio"], slowed[op] / healthy[op]
            found = f"for {op}s, {ratio:.2f}× against {measured:.2f}×: {ratio / measured - 1:+.0%}"
            yield "its cost to the slowest of four, against the measured one", found, "within 25%"
        slow_down(*moosefs.disks)
        events, _ = _tick_twice(hosts, moosefs, hosts.folder("one"))
        named = [one["name"] for event in events for one in event["suspects"]]
        yield "two runs later, with all four twice as slow: named", ", ".join(named) or "no one", "no one"


def run() -> Iterator[Row]:
    yield from simulated()
    yield from on_moosefs()
