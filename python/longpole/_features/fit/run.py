"""``fit``: every model of each group, ranked."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np

from longpole._base.errors import InputError
from longpole._base.files import StrPath
from longpole._base.library import exported
from longpole._base.options import takes
from longpole._base.results import Caveat, Estimate, Reportable, Result, internal
from longpole._features.fit.congestion import Baseline, Congestion
from longpole._features.fit.options import RETURN_PERIODS, FitOptions
from longpole._features.fit.saved import SavedModel
from longpole._models.distribution import Distribution
from longpole._models.families import NAMES, NO_FIT
from longpole._models.groups import Group, Grouping, Key, as_tuple, only
from longpole._models.method import Method
from longpole._models.summary import Prepared, Summary, merge_warnings, prepare


@dataclass(frozen=True)
class Outliers(Result):
    count: int
    largest: tuple[float, ...]


@dataclass(frozen=True, kw_only=True)
class Model(Distribution):
    """A fitted distribution, with how well it fits."""

    n: int
    """The values that ``loglik`` and ``ks`` cover: all of them, or a power law's from ``xmin`` up."""
    loglik: float
    bic: float | None
    ks: float
    p_value: float | None
    verdict: str
    """``fits``, ``close`` (rejected, but the CDF is within 0.02), ``rejected``, ``undecided`` (well off, but
    the samples are too correlated to tell) or ``untested``."""
    se: Mapping[str, float]
    """From the observed information, as if the samples were independent. ``intervals`` do not assume so."""
    intervals: Mapping[str, Estimate]
    return_levels: Mapping[str, Estimate] | None = None
    outside_band: Outliers | None = None
    band: tuple[tuple[float, Estimate], ...] = internal(default=())
    heads: tuple[Distribution, ...] = internal(default=())
    tails: tuple[Distribution, ...] = internal(default=())


@dataclass(frozen=True, kw_only=True)
class GroupFit(Result):
    key: Key
    n: int
    best: str | None
    """The first of ``models``, which are ranked by BIC. None if there are none."""
    models: Mapping[str, Model]
    not_fitted: Mapping[str, str]
    summary: Summary
    congestion: Congestion | None = None
    warnings: tuple[Caveat, ...]
    data: Group = internal()

    @property
    def model(self) -> Model:
        """The best model."""
        if self.best is None:
            raise InputError(
                " ".join(f"no {NAMES[name]} fit: {why}." for name, why in self.not_fitted.items())
            )
        return self.models[self.best]


@dataclass(frozen=True, kw_only=True)
class Fit(Reportable):
    n: int
    unit: str | None
    groups: tuple[GroupFit, ...]
    sources: tuple[str, ...]
    settings: Mapping[str, str]
    warnings: tuple[Caveat, ...]
    grouping: Grouping = internal()
    method: Method = internal()

    @property
    def models(self) -> Mapping[str, Model]:
        """The models of the only group, best first."""
        return only(self.groups).models

    @property
    def model(self) -> Model:
        """The best model of the only group."""
        return only(self.groups).model

    @exported
    def save(self, path: StrPath, *, force: bool = False) -> Path:
        """Saves what ``score`` needs to judge new samples. Only ``force`` replaces what is no model."""
        return self.saved().write(path, self.sources, force)

    def saved(self) -> SavedModel:
        def chosen(group: GroupFit) -> str | None:
            return group.model.family if len(group.models) + len(group.not_fitted) == 1 else None

        groups = [(group.data, chosen(group)) for group in self.groups]
        return SavedModel.of(groups, self.unit, self.grouping, self.method)


@takes(FitOptions)
def fit(options: FitOptions) -> Fit:
    """Fits and ranks models of response times, for each group of like samples.

    ``data`` and ``baseline`` are a file, several files, a list of numbers, an array, or a pandas series or
    data frame.
    """
    families = as_tuple(options.model) or tuple(NAMES)
    periods = np.ravel(options.return_periods).tolist()
    if not all(1 < period < 1e15 for period in periods):
        raise InputError("a return period is a number of samples above 1, such as 100.")
    method, grouping = options.part(Method), options.part(Grouping)
    samples = grouping.read(options.data)
    quiet = None if options.baseline is None else Baseline(grouping, options.baseline, samples.unit)
    prepared, skipped = prepare(grouping.split(samples), samples.unit)

    groups = [fit_group(group, families, method, periods) for group in prepared]
    if quiet:
        for i, (congestion, caveats) in enumerate(quiet.compare(prepared, method)):
            groups[i] = replace(groups[i], congestion=congestion, warnings=(*groups[i].warnings, *caveats))
    of_groups = merge_warnings([(group.key, group.warnings) for group in groups])
    return Fit(
        n=sum(group.n for group in groups),
        unit=samples.unit,
        groups=tuple(groups),
        sources=samples.sources,
        settings=samples.settings,
        warnings=(*samples.warnings, *(quiet.warnings if quiet else ()), *skipped, *of_groups),
        grouping=grouping,
        method=method,
    )


class _Ranking(msgspec.Struct):
    models: list[Model]
    not_fitted: list[tuple[str, str]]


def fit_group(
    sample: Prepared, families: Sequence[str], method: Method, periods: Sequence[float] = RETURN_PERIODS
) -> GroupFit:
    options = method.encode(families=families, return_periods=[float(period) for period in periods])
    ranking = msgspec.json.decode(sample.native.rank(options), type=_Ranking)
    return GroupFit(
        key=sample.group.key,
        n=len(sample.group.values),
        best=ranking.models[0].family if ranking.models else None,
        models={model.family: model for model in ranking.models},
        not_fitted={family: NO_FIT[reason] for family, reason in ranking.not_fitted},
        summary=sample.summary,
        warnings=(*sample.warnings, *_caveats(ranking)),
        data=sample.group,
    )


def _caveats(ranking: _Ranking) -> Iterator[Caveat]:
    for family, reason in ranking.not_fitted:
        if family == "gev" or not ranking.models:
            yield Caveat(f"no_{family}_fit", f"no {NAMES[family]} fit: {NO_FIT[reason]}.")
    for model in ranking.models:
        if model.family == "gev" and not model.se:
            yield Caveat(
                "irregular_gev",
                f"the times end at a sharp upper limit (the GEV's shape is {model.params['shape']:.2f}, "
                "below -0.5), so the GEV has no standard errors or return levels.",
            )
    # A power law that fits its own tail says nothing of the rest.
    whole = [model for model in ranking.models if model.family != "powerlaw"] or ranking.models
    if whole and all(model.verdict in ("rejected", "undecided") for model in (*whole, ranking.models[0])):
        best = whole[0]
        yield Caveat(
            "nothing_fits",
            f"no model fits all the samples well. Even the best, {NAMES[best.family]}, misplaces up to "
            f"{best.ks:.1%} of them.",
            "Quote the measured quantiles; predictions rest on those and on the tail alone.",
        )
