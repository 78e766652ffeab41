"""Coverage of the intervals, size of the tests and error of the predictions, over many seeds."""

from collections.abc import Iterator
from typing import Any

import longpole
import numpy as np
from scipy import stats

from benchmarks.timing import Row
from benchmarks.truths import SINGLES, SPLICES, STALLS, draw, slowest

# The median and 90th percentile of the error, in percent, that a prototype attained on SPLICES.
ATTAINABLE = {
    (16, "0.5"): (0.9, 3.1),
    (16, "0.99"): (2.7, 12),
    (256, "0.5"): (2.1, 8.2),
    (256, "0.99"): (3.9, 20),
    (4096, "0.5"): (3.4, 16),
    (4096, "0.99"): (5.0, 30),
}


def covers(estimate: longpole.Estimate, truth: float) -> bool:
    return (estimate.low is None or estimate.low <= truth) and (
        estimate.high is None or truth <= estimate.high
    )


def span(shares: Any) -> str:
    return f"{np.min(shares):.1%} to {np.max(shares):.1%}"


def gev_coverage(seeds: int = 500) -> Iterator[Row]:
    for correlation, goal in ((0.0, "91 to 98%"), (0.6, "at least 88%")):
        shares = []
        for shape in (-0.2, 0.0, 0.3):
            truth, hits = stats.genextreme(-shape, 11, 0.2), []
            for seed in range(seeds):
                model = longpole.fit(draw(truth, 400, seed, correlation), model="gev").model
                estimates = [*map(model.intervals.get, model.params), (model.return_levels or {})["100"]]
                hits.append(list(map(covers, estimates, [11, 0.2, shape, truth.isf(0.01)])))
            shares.append(np.mean(hits, axis=0))
        yield f"GEV intervals cover, n=400, AR({correlation})", span(shares), goal


def predictions(truths: Any, n: int, seeds: int, correlation: float = 0.0) -> Any:
    """For each case of ATTAINABLE: the error and whether the interval covers, by truth and seed."""
    outcomes: dict[tuple[int, str], list[tuple[float, bool]]] = {case: [] for case in ATTAINABLE}
    for index, truth in enumerate(truths):
        for seed in range(seeds):
            values = draw(truth, n, 1000 * index + seed, correlation)
            for requests in sorted({requests for requests, _ in ATTAINABLE}):
                for level, answer in longpole.predict(values, requests).groups[0].quantiles.items():
                    exact = slowest(truth, requests, float(level))
                    outcomes[requests, level].append(
                        (100 * abs(answer.value / exact - 1), covers(answer, exact))
                    )
    return {case: np.array(outcome).reshape(-1, seeds, 2) for case, outcome in outcomes.items()}


def prediction_accuracy() -> Iterator[Row]:
    outcomes = predictions(SPLICES.values(), 10_000, 40)
    for (requests, level), (median, worst) in ATTAINABLE.items():
        errors = np.percentile(outcomes[requests, level][..., 0], [50, 90])
        what = f"error of the {level} quantile of the slowest of {requests}, median / 90th percentile"
        yield (
            what,
            f"{errors[0]:.1f}% / {errors[1]:.1f}%",
            f"at most {1.3 * median:.1f}% / {1.3 * worst:.1f}%",
        )
    others = [SINGLES[name] for name in ("gev", "lognormal", "gamma")] + [
        stats.expon(1, 5),
        stats.lomax(2.5, 1),
    ]
    for name, study in {
        "the splices, n=10,000": outcomes,
        "the splices, n=10,000, AR(0.6)": predictions(SPLICES.values(), 10_000, 20, 0.6),
        "five other shapes, n=10,000": predictions(others, 10_000, 20),
        "rare stalls, n=2,000": predictions(STALLS, 2000, 20),
        "all ten, n=400": predictions([*SPLICES.values(), *others], 400, 20),
    }.items():
        shares = [outcome[..., 1].mean() for outcome in study.values()]
        yield f"slowest-of-N intervals cover, {name}", span(shares), "at least 85%"


def rejections() -> Iterator[Row]:
    def rate(family: str, truth: Any, n: int, step: float = 0.0) -> float:
        samples = (draw(truth, n, seed) for seed in range(1000 if n < 1000 else 300))
        rounded = (np.round(values / step) * step if step else values for values in samples)
        return float(
            np.mean([longpole.fit(values, model=family).model.verdict != "fits" for values in rounded])
        )

    for n in (400, 10_000):
        rates = [rate(family, truth, n) for family, truth in SINGLES.items()]
        yield (
            f"true single models rejected, n={n:,}",
            f"{span(rates)}; {np.mean(rates):.1%} in all",
            "2 to 8%",
        )
        yield f"true splice rejected, n={n:,}", f"{rate('splice', SPLICES['Pareto 2.5'], n):.1%}", "2 to 8%"
    yield (
        "true GEV rejected, timer step half its scale",
        f"{rate('gev', SINGLES['gev'], 400, 0.1):.1%}",
        "2 to 8%",
    )


def run() -> Iterator[Row]:
    yield from gev_coverage()
    yield from prediction_accuracy()
    yield from rejections()
