"""From a remedy's savings to a finding."""

import os
from collections.abc import Sequence
from pathlib import PurePosixPath

import numpy as np

from longpole._base.results import Estimate
from longpole._base.samples import Floats
from longpole._features.diagnose.remedy import Reduction, Rewrite
from longpole._features.diagnose.result import LEAST_SHARE, Finding

MODEL_ERROR = 0.1
"""The share by which an interval is widened, for what a really mended program does differently."""
UNEXPLAINED = 0.1
"""A job that spends this share of its time where no remedy can be tried is not called healthy."""

_MOST_NAMED = 100

Costs = tuple[Sequence[str], Floats]
"""Names, and the seconds that each has to do with a pattern."""


def saving(cautious: float, usual: float, hopeful: float, seconds: float) -> Estimate:
    low, high = min(cautious, usual) * (1 - MODEL_ERROR), max(cautious, usual, hopeful) * (1 + MODEL_ERROR)
    return Estimate(*(float(np.clip(value, 0, seconds)) for value in (usual, low, high)))


def finding(code: str, found: Rewrite | Reduction, files: Costs, ranks: Costs, saved: Estimate) -> Finding:
    paths, names = _costliest_first(*files), _costliest_first(*ranks)
    folders = [os.fspath(PurePosixPath(path).parent) for path in paths if path.startswith("/")]
    return Finding(
        code=code,
        files=tuple(paths[:_MOST_NAMED]),
        file_count=len(paths),
        folder=os.path.commonpath(folders) if folders else "",
        ranks=tuple(names[:_MOST_NAMED]),
        rank_count=len(names),
        message=found.message,
        advice=found.advice,
        saving=saved,
    )


def _costliest_first(names: Sequence[str], costs: Floats) -> list[str]:
    """Without those that make up the last hundredth, which are often a library's files."""
    order = np.argsort(-costs, kind="stable")
    count = int(np.searchsorted(np.cumsum(costs[order]), 0.99 * costs.sum())) + 1
    count += int((costs[order[count:]] > 0.1 * costs[order[count - 1]]).sum())
    return list(dict.fromkeys(names[index] for index in order[:count]))


def ranked(findings: Sequence[Finding], seconds: float) -> tuple[list[Finding], list[Finding]]:
    """The findings, and the patterns that save too little to be one."""
    ordered = sorted(findings, key=lambda one: -one.saving.value)
    count = sum(one.saving.value >= LEAST_SHARE * seconds > 0 for one in ordered)
    return ordered[:count], ordered[count:]
