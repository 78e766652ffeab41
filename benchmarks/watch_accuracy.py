"""False alarms, power and F1 of change detection, beside Otava, ruptures and XDMoD's rule."""

import json
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import ruptures
from longpole._base.samples import Floats
from longpole._features.watch.detector import detect
from otava.analysis import compute_change_points

from benchmarks.timing import Row
from benchmarks.watch_series import (
    MARGIN,
    NOISES,
    RUNS,
    STEP_AT,
    Detector,
    false_changes,
    found_in_time,
    noisy,
)
from testbed.system import REFERENCE

SERIES = REFERENCE / "series"


def levels(values: Floats) -> list[int]:
    return [change.index for change in detect(values, "smaller").changes]


def levels_and_tails(values: Floats) -> list[int]:
    found = detect(values, "smaller")
    return [change.index for change in found.changes] + [tail.shift.index for tail in found.tails]


def otava(values: Floats) -> list[int]:
    return [change.index for change in compute_change_points(list(values))[0]]


def pelt(values: Floats) -> list[int]:
    """The compiled PELT, on standardised values, with the usual penalty of 3 ln n."""
    search = ruptures.KernelCPD("linear", min_size=5).fit((values - values.mean()) / values.std())
    return list(search.predict(pen=3 * np.log(len(values)))[:-1])


def xdmod(values: Floats) -> list[int]:
    """Every run outside the frozen region is an alarm."""
    first = values[:20]
    return (20 + np.flatnonzero(np.abs(values[20:] - first.mean()) > 3 * first.std(ddof=1))).tolist()


# With the number of series for each figure: the peers are slow, and their alarms are not rare.
PEERS: dict[str, tuple[Detector, int]] = {"Otava": (otava, 8), "ruptures": (pelt, 40), "XDMoD": (xdmod, 200)}


def _beside_peers(figure: Callable[[Detector, int], str], ours: Detector = levels) -> str:
    return f"{figure(ours, 500)} ({', '.join(f'{name} {figure(*peer)}' for name, peer in PEERS.items())})"


def false_alarms(noise: str) -> Row:
    def figure(detector: Detector, count: int) -> str:
        alarms = sum(false_changes(detector, noisy(noise, seed)) for seed in range(count))
        return f"{1000 * alarms / (count * RUNS):.2f}"

    goal = "at most 1.5" if noise == "AR(0.5)" else "at most 0.5"
    return f"False changes per 1,000 runs, {noise}", _beside_peers(figure, levels_and_tails), goal


def power(step: float, goal: str) -> Row:
    def figure(detector: Detector, count: int) -> str:
        trials = (noisy("stragglers", seed, step) for seed in range(max(2 * count, 50)))
        return f"{np.mean([found_in_time(detector, values) for values in trials]):.0%}"

    return f"{step:g}σ step under stragglers, found within 20 runs", _beside_peers(figure), goal


def coverage(noise: str) -> Row:
    series = (detect(noisy(noise, seed, 3), "smaller") for seed in range(1000))
    steps = [one for found in series for one in found.changes if abs(one.index - STEP_AT) <= MARGIN]
    sizes = np.mean([(i := one.interval) and (i.low or 0) <= 9 <= (i.high or 0) for one in steps])
    dates = np.mean([one.earliest <= STEP_AT <= one.latest for one in steps])
    return f"Intervals that hold a 3σ step's size; its date, {noise}", f"{sizes:.0%}; {dates:.0%}", "95%"


def _hits(truths: Sequence[int], found: Sequence[int]) -> int:
    """Each found change may match one true change."""
    left = set(found)
    for truth in sorted(truths):
        if near := [index for index in left if abs(index - truth) <= MARGIN]:
            left.remove(min(near, key=lambda index: abs(index - truth)))
    return len(set(found)) - len(left)


def labelled() -> Iterator[Row]:
    if not SERIES.is_dir():
        yield "F1 on labelled series", "not run: the reference data is not beside this checkout", "0.90"
        return
    labels = json.loads((SERIES / "labels.json").read_text())
    values = {name: np.loadtxt(SERIES / name, delimiter=",", skiprows=1, usecols=1) for name in labels}

    def tokio(detector: Detector, _: int) -> str:
        pairs = [
            (labels[name]["change_points"], detector(values[name])) for name in labels if "tokio" in name
        ]
        return f"{2 * sum(_hits(*pair) for pair in pairs) / sum(len(a) + len(b) for a, b in pairs):.2f}"

    def tcpd(detector: Detector, _: int) -> str:
        # As van den Burg and Williams define it: run 0 counts as a change, and recall is by annotator.
        scores = []
        for name in (name for name in labels if "tcpd" in name):
            found = [0, *detector(values[name])]
            each = [[0, *marks] for marks in labels[name]["annotations"].values()]
            precision = _hits(list({mark for marks in each for mark in marks}), found) / len(found)
            recall = np.mean([_hits(marks, found) / len(marks) for marks in each])
            scores.append(2 * precision * recall / (precision + recall))
        return f"{np.mean(scores):.2f}"

    yield "F1 on a year of NERSC's and ALCF's benchmarks", _beside_peers(tokio), "at least 0.90"
    yield "F1 on five series of the Turing Change Point Dataset", _beside_peers(tcpd), ""


def run() -> Iterator[Row]:
    yield from map(false_alarms, NOISES)
    yield from (power(2, "at least 80%"), power(3, "at least 95%"))
    yield from labelled()
    yield from map(coverage, NOISES)
