"""The chance of missing a deadline, and the largest N that meets it, from the model's quantiles."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from longpole._base.results import Estimate
from longpole._models.options import MAX_REQUESTS
from longpole._models.predictor import Deadline, Predicted, Question
from longpole._models.storage.slowest import Slowest

# Even steps in the log-odds, through the median.
_LEVELS = tuple((1 / (1 + np.exp(-np.arange(-28, 49) / 4))).tolist())
_PRECISION = 1.02


def deadline_of(slowest: Slowest, question: Question, time: float, hosts: int | None) -> Deadline:
    curve = list(slowest.quantiles(replace(question, probabilities=_LEVELS), hosts).values())

    def chance(end: str) -> float:
        times = np.maximum.accumulate([getattr(quantile, end) for quantile in curve])
        return 1 - float(np.interp(time, times, _LEVELS, left=0, right=1))

    @cache
    def at_risk(requests: int) -> Predicted:
        asked = replace(question, requests=requests, probabilities=(1 - question.risk,))
        return next(iter(slowest.quantiles(asked, hosts).values()))

    def largest(end: str) -> float:
        return _largest(lambda requests: getattr(at_risk(requests), end) <= time, question)

    nearest = min(curve, key=lambda quantile: abs(quantile.value - time))
    miss = Predicted(chance("value"), chance("low"), chance("high"), nearest.basis, nearest.samples_needed)
    return Deadline(time, miss, question.risk, Estimate(largest("value"), largest("high"), largest("low")))


def _largest(meets: Callable[[int], bool], question: Question) -> float:
    """Unsteady rounds may make fewer requests look slower, so the search starts from those asked about."""
    fewest, asked = question.stragglers + 1, question.requests
    if not (meets(asked) or meets(fewest)):
        return 0
    enough, too_many = (asked, MAX_REQUESTS) if meets(asked) else (fewest, asked)
    while too_many > max(enough + 1, enough * _PRECISION):
        middle = max(round(math.sqrt(enough * too_many)), enough + 1)
        enough, too_many = (middle, too_many) if meets(middle) else (enough, middle)
    return math.inf if too_many == MAX_REQUESTS and meets(too_many) else enough
