"""Fitting beside SciPy and plfit, and the command's start beside Python's own."""

import shutil
import sys
import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import longpole
import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.timing import LONGPOLE, Row, command_seconds, peak_megabytes, ratio, seconds
from benchmarks.truths import SINGLES, SPLICES, draw


def start_up() -> Iterator[Row]:
    bare, ours = (
        command_seconds(argv, 20) for argv in ([sys.executable, "-c", "pass"], [LONGPOLE, "--help"])
    )
    yield "longpole --help", f"{ours * 1000:.0f} ms; Python alone {bare * 1000:.0f} ms", "3 × Python + 50 ms"


def gev() -> Iterator[Row]:
    for n, repeats, goal in ((400, 20, "100×"), (1_000_000, 1, "40×")):
        values = draw(stats.genextreme(-0.1, 11, 0.2), n, 1)
        peer = seconds(partial(stats.genextreme.fit, values), repeats)
        ours = seconds(partial(longpole.Distribution.fit, values, "gev"), 5 * repeats)
        yield f"GEV fit against SciPy, n={n:,}", ratio(peer, ours), goal
        whole = seconds(partial(longpole.fit, values, model="gev"))
        yield "  with diagnostics, intervals and a test of fit", ratio(peer, whole), ""

    gains = []
    for seed, shape in enumerate(np.linspace(-0.4, 1.2, 40)):
        for unit in (1e9, 1e6, 1e3, 1, 1 / 60, 1 / 3600):
            values = draw(stats.genextreme(-shape, 0.011, 0.002), 400, seed) * unit
            theirs = stats.genextreme.logpdf(values, *stats.genextreme.fit(values)).sum()
            gains.append(longpole.Distribution.fit(values, "gev").logpdf(values).sum() - theirs)
    worse, better = np.sum(np.array(gains) < -1e-7), np.sum(np.array(gains) > 0.01)
    what = "GEV likelihood against SciPy's, nanoseconds to hours"
    yield what, f"worse in {worse}, better in {better} of {len(gains)}", "never worse"


def power_law(folder: Path) -> Iterator[Row]:
    for name, truth in (("a splice", SPLICES["Pareto 2.5"]), ("a pure power law", SINGLES["powerlaw"])):
        what = f"exact xmin against plfit, 100,000 from {name}"
        if not shutil.which("plfit"):
            yield what, "not run: install plfit", "300×"
            continue
        values = draw(truth, 100_000, 1)
        np.savetxt(folder / "plfit.txt", values)
        peer = command_seconds(["plfit", "-c", folder / "plfit.txt"], 1)
        yield what, ratio(peer, seconds(partial(longpole.Distribution.fit, values, "powerlaw"), 10)), "300×"


def whole_fit(folder: Path) -> Iterator[Row]:
    values = draw(SPLICES["Pareto 2.5"], 2_500_000, 1)
    commands = []
    for rows in (250_000, 2_500_000, 25_000_000):
        path = folder / f"{rows}.csv"
        with path.open("w") as file:
            file.write("seconds\n")
            for seed in range(1, max(rows // len(values), 1) + 1):
                part = draw(SPLICES["Pareto 2.5"], min(rows, len(values)), seed)
                file.write("\n".join(map("{:.9f}".format, part.tolist())) + "\n")
        commands.append([LONGPOLE, "fit", path, "--json"])
    small, middle, large = map(command_seconds, commands)
    peer = seconds(partial(stats.genextreme.fit, values), 1)
    yield "whole longpole fit of 2.5 million rows, against SciPy's GEV alone", ratio(peer, middle), "5×"
    yield "  its peak memory", f"{peak_megabytes(commands[1]):.0f} MB", "under 400 MB"
    growth = f"{middle / small:.1f}× up to it, {large / middle:.1f}× beyond it"
    yield "  its time for ten times the rows", growth, "at most 13×"


def blame(folder: Path) -> Iterator[Row]:
    rows = np.arange(2_500_000)
    targets = (rows + rows // 64) % 64
    seconds = draw(SPLICES["Pareto 2.5"], len(rows), 1) * np.where(targets == 14, 2, 1)
    columns = {"timestamp": 1.7e9 + rows / 1000, "host": rows % 16, "target": targets, "seconds": seconds}
    pd.DataFrame(columns).to_csv(path := folder / "targets.csv", index=False, float_format="%.6f")
    peer, ours = (command_seconds([LONGPOLE, command, path, "--json"]) for command in ("fit", "blame"))
    what = "blame of 2.5 million rows from 16 hosts to 64 targets, one slow: its time over fit's"
    yield what, f"{ours / peer:.1f}× ({ours:.1f} s against {peer:.1f} s)", "at most 2×"


def run() -> Iterator[Row]:
    warnings.filterwarnings("ignore", module="scipy")
    with tempfile.TemporaryDirectory() as folder:
        yield from start_up()
        yield from gev()
        yield from power_law(Path(folder))
        yield from whole_fit(Path(folder))
        yield from blame(Path(folder))
