"""The congestion factor: how many times slower a run is than a quiet baseline."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import msgspec

from longpole._base.errors import InputError
from longpole._base.results import Caveat, Estimate, Result
from longpole._models.groups import Grouping
from longpole._models.matching import conversion, counterpart, no_counterpart
from longpole._models.method import Method
from longpole._models.summary import Prepared, prepare


@dataclass(frozen=True)
class Congestion(Result):
    factor: Estimate
    by_quantile: Mapping[str, Estimate]
    p_value: float
    one_factor: bool
    """Whether the run is the baseline scaled by ``factor``, as far as the samples can tell."""


class Baseline:
    def __init__(self, grouping: Grouping, data: object, unit: str | None) -> None:
        # A declared unit stands in for the baseline's only if that has none.
        samples = replace(grouping, unit=None).read(data)
        factor = conversion(samples.unit or (unit if grouping.unit else None), unit, "the baseline")
        self._groups, _ = prepare(grouping.split(replace(samples, values=samples.values * factor)), unit)
        self.warnings = samples.warnings

    def compare(
        self, runs: Sequence[Prepared], method: Method
    ) -> Iterator[tuple[Congestion | None, list[Caveat]]]:
        if method.replicates < 20:
            raise InputError("comparing with a baseline needs at least 20 replicates.")
        keys = [quiet.group.key for quiet in self._groups]
        matches = [counterpart(run.group.key, keys) for run in runs]
        if all(match is None for match in matches):
            raise no_counterpart("the baseline", runs[0].group.key, keys)
        for run, match in zip(runs, matches, strict=True):
            if match is None:
                yield None, [Caveat("no_baseline", "the baseline has no such group.")]
                continue
            answer = run.native.congestion(self._groups[match].native, method.encode())
            congestion: Congestion | None = msgspec.json.decode(answer, type=Congestion | None)
            zeros = Caveat("no_congestion_factor", "no congestion factor: too many values are zero.")
            yield congestion, [] if congestion else [zeros]
