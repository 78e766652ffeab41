"""What the slowest of N would gain if the suspects were left out."""

import math
from collections.abc import Sequence

import numpy as np

from longpole._base.errors import InputError
from longpole._base.samples import Samples
from longpole._features.blame.result import Gain, RankedMember
from longpole._models.method import Method
from longpole._models.predictor import Question
from longpole._models.storage.levels import NO_ONE, Level, by_kind
from longpole._models.storage.model import Members, StorageModel
from longpole._models.storage.slowest import Slowest


def gain(
    samples: Samples, by: str, suspects: Sequence[RankedMember], requests: int | None, method: Method
) -> Gain | None:
    """For the commonest kind of request that names its member. None if that has too few samples."""
    if not suspects:
        return None
    names = samples.labels[by].names
    accused = [name for name in names if str(name) in {suspect.name for suspect in suspects}]
    nobody = [code for code, name in enumerate(names) if name in NO_ONE]

    def named(levels: Sequence[Level]) -> int:
        return sum(
            int((~np.isin(level.members, nobody)).sum()) for level in levels if level.members is not None
        )

    key, levels = max(by_kind(samples, member=by, joins_members=True), key=lambda kind: named(kind[1]))
    try:
        model = StorageModel(key, levels, Members(by, names, accused), samples.unit, None, method)
    except InputError:
        return None
    if not 0 < len(model.targets(accused)) < len(model.targets()):
        return None
    question = Question(requests or len(model.targets()))
    if model.top.concurrency is None:
        now, without = (model.predictor(out).answer(question).quantiles for out in ((), accused))
    else:
        slowest = Slowest(model)
        hosts = max(model.top.hosts - len(accused), 1) if by == "host" else None
        now, without = slowest.quantiles(question), slowest.quantiles(question, hosts, accused)
    speedup = now["0.5"].value / (without["0.5"].value or math.nan)
    return Gain(
        by=by, key=key, slowest_of=question.requests, now=now, without_suspects=without, speedup=speedup
    )
