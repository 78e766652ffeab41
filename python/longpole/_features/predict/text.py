"""A prediction in words and tables."""

import math
from collections.abc import Iterator
from dataclasses import replace

from longpole._base.results import Estimate
from longpole._base.units import format_value
from longpole._base.wording import quantile_name
from longpole._features.predict import storage_text
from longpole._features.predict.prediction import GroupPrediction
from longpole._features.predict.run import Prediction
from longpole._models.families import NAMES
from longpole._models.groups import describe
from longpole._models.predictor import Deadline, Predicted
from longpole._render import phrases
from longpole._render.blocks import Block, Section, Table, Text


def summary(prediction: Prediction) -> list[Block]:
    return [
        Section(title(prediction, group), list(details(prediction, group))) for group in prediction.groups
    ]


def title(prediction: Prediction, group: GroupPrediction) -> str:
    n, kth = prediction.slowest_of, prediction.kth
    job = f"slowest of {n:,}" if kth == n else f"first {kth:,} of {n:,}"
    job += f" over {group.targets:,} targets" * (group.targets > 1)
    job += " if they do not slow each other" * group.independent
    return ": ".join(filter(None, [describe(group.key), f"{job}, from {group.n:,} samples"]))


def details(prediction: Prediction, group: GroupPrediction) -> Iterator[Block]:
    if not group.independent:
        yield Text(storage_text.answer(group, prediction.unit))
    rows = [["", "time", "95% interval", "basis"]]
    for level, quantile in sorted(group.quantiles.items(), key=lambda item: float(item[0])):
        time, interval = (
            format_value(quantile.value, prediction.unit),
            phrases.interval(quantile, prediction.unit),
        )
        rows.append([quantile_name(level), time, interval, basis(quantile, group)])
    yield Table(rows, "<><<")
    if prediction.overhead:
        yield Text(f"That includes {format_value(prediction.overhead, prediction.unit)} to merge.")
    if not group.independent:
        yield Text(storage_text.explanation(group, prediction.unit, prediction.settings))
    if group.deadline:
        yield Text(_deadline(group.deadline, prediction.unit))


def basis(quantile: Predicted, group: GroupPrediction) -> str:
    if quantile.basis == "measured" or not group.independent:
        return quantile.basis
    tail = f"{NAMES[group.tail_family]} tail" if group.tail_family else "fitted tails"
    if quantile.basis == "modelled" or quantile.samples_needed is None:
        return f"{quantile.basis}, {tail}"
    return f"extrapolated, {tail}; {phrases.rough_count(quantile.samples_needed)} samples would settle it"


def _deadline(deadline: Deadline, unit: str | None) -> str:
    chance, largest = deadline.miss_chance, deadline.largest_n
    risk = phrases.percent(deadline.risk)
    extrapolated = ", by extrapolation" * (chance.basis == "extrapolated")
    return (
        f"The chance of missing {format_value(deadline.time, unit)} is "
        f"{phrases.percent_with_interval(chance)}{extrapolated}. At a risk of {risk}, {_meeting(largest)}."
    )


def _meeting(largest: Estimate) -> str:
    how_many = {
        0: "not even one request meets it",
        1: "only one request meets it",
        math.inf: "any number of requests meets it",
    }.get(largest.value, f"up to {largest.value:,.0f} requests meet it")
    if largest.low == largest.high:
        return how_many
    finite = replace(largest, high=None) if largest.high == math.inf else largest
    return f"{how_many} ({phrases.ends(finite, '{:,.0f}'.format)})"
