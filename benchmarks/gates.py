"""How often each gate passes, fails and cannot tell, when the truth is known."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import longpole
import numpy as np
import pandas as pd
from longpole._base.gates import Gate

from benchmarks.timing import Row
from benchmarks.watch_series import NOISES, noisy

TRIALS = 500


def _shares(trial: Callable[[int], Gate]) -> str:
    outcomes = Counter(trial(seed).outcome for seed in range(TRIALS))
    return ", ".join(f"{100 * outcomes[name] / TRIALS:.1f}" for name in ("failed", "cannot_tell"))


def _compare(noise: str, runs: int, step: float, seed: int) -> Gate:
    return longpole.compare(*np.split(noisy(noise, seed, step, 2 * runs), 2), unit="s").gate


def _watch(noise: str, factor: float, seed: int) -> Gate:
    values = noisy(noise, seed, runs=100)
    values[-2:] *= factor
    with tempfile.NamedTemporaryFile(suffix=".txt") as file:
        np.savetxt(file.name, values)
        return longpole.watch(Path(file.name), unit="s").gate


def _blame(factor: float, together: bool, seed: int) -> Gate:
    """Each of 16 targets has 8 files. If they are not used together, ``factor`` is a load that one meets."""
    targets = np.tile(range(16), 200) if together else np.repeat(range(16), 200)
    seconds = (1 + np.random.default_rng(seed).pareto(1.5, len(targets))) * np.where(targets == 5, factor, 1)
    rows = np.arange(len(targets))
    files = 8 * targets + rows // 16 % 8
    return longpole.blame(
        pd.DataFrame({"target": targets, "file": files, "start": rows, "seconds": seconds})
    ).gate


def run() -> Iterator[Row]:
    for noise in NOISES:
        for runs in (5, 30):
            shares = (_shares(partial(_compare, noise, runs, step)) for step in (0, 2))
            yield f"compare, {runs} runs a side, {noise}: no change; 2σ worse", "; ".join(shares), ""
        shares = (_shares(partial(_watch, noise, factor)) for factor in (1, 2))
        yield f"watch, 100 runs, {noise}: no change; the last two doubled", "; ".join(shares), ""
    shares = (_shares(partial(_blame, factor, True)) for factor in (1, 1.5))
    yield "blame: equal targets; one 1.5 times slower", "; ".join(shares), ""
    yield (
        "blame: equal targets used one after another, one under 3 times the load",
        _shares(partial(_blame, 3, False)),
        "",
    )
