"""From a trace and samples to a forecast."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from longpole._base.errors import InputError
from longpole._base.files import StrPath
from longpole._base.folders import selection_of
from longpole._base.options import takes
from longpole._base.results import Caveat, Estimate
from longpole._base.samples import Samples
from longpole._base.units import parse_time
from longpole._features.forecast.caveats import advised_once, beyond_the_samples
from longpole._features.forecast.estimates import SimulatedRuns, default_runs, simulate, waiting_share
from longpole._features.forecast.measurements import arrange, members, read_system, suspects
from longpole._features.forecast.model_error import balance_error, model_error
from longpole._features.forecast.options import ForecastOptions
from longpole._features.forecast.refusal import refuse_unfounded
from longpole._features.forecast.result import LEVELS, Forecast, SystemForecast, WhatIf
from longpole._features.forecast.storage import Storage
from longpole._features.forecast.workload import Workload
from longpole._inputs import Data
from longpole._inputs.traces.opening import folders_of, load_graph
from longpole._models.groups import as_tuple
from longpole._models.intervals import ratio
from longpole._models.method import Method
from longpole._models.storage.curves import REPLICATES

BLAMED = "blamed"

_CURVE_POINTS = 200
# A quantile is not known if the fitted tail beyond the samples makes it so many times as long.
_EXTRAPOLATED = 1.5


@takes(ForecastOptions)
def forecast(options: ForecastOptions) -> Forecast:
    """The distribution of the running time of ``trace`` on storage of which there are only samples.

    ``storage`` is a file of samples, or one for each of several systems to compare, or a mapping from
    systems' names to whatever ``fit`` takes. The what-ifs combine.
    """
    method = Method(replicates=REPLICATES, seed=options.seed)
    what_if = WhatIf(
        bool(options.no_tail),
        as_tuple(options.mend),
        options.compute_scale,
        options.congestion,
        options.ranks,
    )
    limit = None if options.deadline is None else parse_time(options.deadline)
    systems = {name: read_system(data, options) for name, data in _named(options.storage).items()}
    known = {name for samples in systems.values() for _, name in members(samples)}
    if unknown := sorted(set(what_if.mend) - known - {BLAMED}):
        raise InputError(f'the samples have no target or host "{unknown[0]}" to mend.')

    graph, caveats = load_graph(options.trace, selection_of(options.only))
    traced, folders = Workload.of(graph), folders_of(graph)
    workload = Workload.of(graph, options.ranks) if options.ranks else traced
    del graph
    forecaster = _Forecaster(traced, workload, what_if, limit, options.runs or default_runs(workload), method)
    warnings = [*caveats, *workload.warnings()]
    results: list[SystemForecast] = []
    for name, samples in systems.items():
        result, own = forecaster.on(name, samples, os.fsdecode(options.trace))
        first = results[0].quantiles["0.5"] if results else None
        results.append(replace(result, ratio=first and ratio(result.quantiles["0.5"], first)))
        prefix = f"on {name}, " * (len(systems) > 1)
        warnings += [*samples.warnings, *(replace(one, message=prefix + one.message) for one in own)]
    return Forecast(
        trace=os.fsdecode(options.trace),
        traced_seconds=traced.outline.traced_seconds,
        quantiles=results[0].quantiles,
        systems=tuple(results),
        folders=folders,
        deadline=limit,
        what_if=what_if,
        runs=forecaster.runs,
        warnings=tuple(advised_once(warnings, os.fsdecode(options.trace))),
    )


def _named(storage: StrPath | Sequence[StrPath] | Mapping[str, Data]) -> Mapping[str, Data]:
    if not isinstance(storage, Mapping):
        paths = [storage] if isinstance(storage, str | os.PathLike) else list(storage)
        if not all(isinstance(path, str | os.PathLike) for path in paths):
            raise InputError('samples that are not in a file need a name: storage={"scratch": samples}.')
        storage = {os.fsdecode(path): path for path in paths}
    if not storage:
        raise InputError("a forecast needs samples of the storage: --storage FILE.")
    return storage


@dataclass(frozen=True)
class _Forecaster:
    traced: Workload
    workload: Workload
    what_if: WhatIf
    limit: float | None
    runs: int
    method: Method

    def on(self, name: str, samples: Samples, trace: str) -> tuple[SystemForecast, list[Caveat]]:
        what_if, outline = self.what_if, self.workload.outline
        mended = {(by, member) for by, member in members(samples) if member in what_if.mend}
        mended |= suspects(samples, Method(seed=self.method.seed)) if BLAMED in what_if.mend else set()
        measurements, caveats = arrange(samples, mended)
        if what_if.mend and not mended:
            caveats.append(Caveat("nothing_mended", "blame names no target or host, so nothing was mended."))

        storage = Storage(measurements, outline, self.method)
        factors = what_if.compute_scale, what_if.congestion
        calm = self._runs(self.workload, storage, *factors, tail=False)
        refuse_unfounded(storage, outline, float(np.median(calm.times)), name, trace)
        runs = calm if what_if.no_tail else self._runs(self.workload, storage, *factors)
        plain = None
        if what_if != WhatIf():
            is_same = self.workload is self.traced and not mended
            measured = storage if is_same else Storage(arrange(samples)[0], self.traced.outline, self.method)
            plain = self._runs(self.traced, measured, 1.0, 1.0).quantile(0.5)

        quantiles = {level: runs.quantile(float(level)) for level in LEVELS}
        at_least = self._lower_bounds(quantiles, calm, storage, storage.setting(*factors))
        flat = simulate(self.workload, storage.flat_curves(), storage.setting(*factors, queues=False), 0, 1)
        chances = np.geomspace(1 - 1 / _CURVE_POINTS, 1 / max(self.runs, 100), _CURVE_POINTS)
        waiting = None
        if outline.loaders:
            curves, setting = storage.curves(not what_if.no_tail), storage.setting(*factors)
            waiting = waiting_share(
                self.workload, curves, setting, self.method.seed, self.runs, balance_error(storage)
            )
        result = SystemForecast(
            name=name,
            sources=samples.sources,
            quantiles=quantiles | at_least,
            at_least=tuple(at_least),
            miss_chance=None if self.limit is None else runs.chance_above(self.limit),
            lost_to_stragglers=runs.longer_than(calm),
            waiting_for_data=waiting,
            from_means=flat.item(),
            ratio=None,
            without_what_if=plain,
            mended=tuple(sorted(member for _, member in mended)),
            servers=storage.servers,
            rate_limited=storage.is_rate_limited,
            curve=tuple(zip(np.quantile(runs.blurred, 1 - chances).tolist(), chances.tolist(), strict=True)),
        )
        median, lost = result.quantiles["0.5"].value, result.lost_to_stragglers.value
        return result, [*caveats, *beyond_the_samples(storage, outline, median, lost)]

    def _lower_bounds(
        self, quantiles: Mapping[str, Estimate], calm: SimulatedRuns, storage: Storage, setting: bytes
    ) -> dict[str, Estimate]:
        """For the quantiles that are mostly the work of requests slower than any sample: without those."""
        if quantiles[LEVELS[-1]].value < _EXTRAPOLATED * np.median(calm.times):
            return {}
        seen = SimulatedRuns(
            self.workload, storage.seen_curves(), setting, self.method.seed, self.runs, calm.model_error
        )
        bounds, below = {}, 0.0
        for level in LEVELS:
            bound = seen.quantile(float(level))
            if quantiles[level].value > _EXTRAPOLATED * bound.value:
                bounds[level] = replace(bound, value=max(bound.value, below), high=None)
            else:
                below = quantiles[level].value
        return bounds

    def _runs(
        self, workload: Workload, storage: Storage, compute_scale: float, congestion: float, tail: bool = True
    ) -> SimulatedRuns:
        setting = storage.setting(compute_scale, congestion)
        error = model_error(workload, storage, setting)
        return SimulatedRuns(workload, storage.curves(tail), setting, self.method.seed, self.runs, error)
