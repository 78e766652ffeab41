"""``predict``: how long a job waits for the slowest of N requests."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from longpole._base.arguments import probability, whole_number
from longpole._base.errors import InputError
from longpole._base.options import takes
from longpole._base.results import Caveat, Reportable
from longpole._base.samples import Samples, refuse_aggregates
from longpole._base.units import split_time
from longpole._features.predict.options import PredictOptions
from longpole._features.predict.prediction import GroupPrediction, if_independent, on_the_storage
from longpole._models.groups import Grouping, as_tuple, only
from longpole._models.matching import conversion
from longpole._models.method import Method
from longpole._models.predictor import QUANTILES, Predicted, Question
from longpole._models.storage.levels import CONCURRENCY, LABELS, by_kind, concurrency_column
from longpole._models.storage.model import Members, StorageModel
from longpole._models.summary import Prepared, merge_warnings, prepare


@dataclass(frozen=True, kw_only=True)
class Prediction(Reportable):
    n: int
    unit: str | None
    slowest_of: int
    kth: int
    overhead: float
    groups: tuple[GroupPrediction, ...]
    sources: tuple[str, ...]
    settings: Mapping[str, str]
    warnings: tuple[Caveat, ...]

    @property
    def quantiles(self) -> Mapping[str, Predicted]:
        """Those of the only group."""
        return only(self.groups).quantiles


@takes(PredictOptions)
def predict(options: PredictOptions) -> Prediction:
    """Predicts the slowest of ``slowest_of`` requests like those in ``data``, for each kind of request.

    ``data`` is as for ``fit``. If it says nothing of concurrency, requests are taken not to slow each other.
    ``overhead`` and ``deadline`` are in the data's unit unless they carry their own, as in ``"250ms"``. The
    median and the 99th percentile are always given.
    """
    requests, nodes, across, family = options.slowest_of, options.nodes, options.across, options.model
    rank = requests if options.kth is None else whole_number("--kth", options.kth, 1, requests)
    levels = sorted(
        {*QUANTILES, *(probability("a quantile", level) for level in np.ravel(options.quantiles))}
    )
    method = options.part(Method)
    labels = as_tuple((*as_tuple(options.group_by), *as_tuple(across)))
    grouping = replace(options.part(Grouping), group_by=labels)
    samples = grouping.read(
        options.data, optional_labels=() if options.independent else LABELS, rounds=not options.independent
    )
    if options.column is None:  # a job may wait for N ranks' totals, but never for N averages
        refuse_aggregates(samples, "predict", ["window_averages"])
    question = Question(
        requests,
        requests - rank,
        in_unit(options.overhead, samples.unit, "the overhead"),
        tuple(levels),
        None if options.deadline is None else in_unit(options.deadline, samples.unit, "the deadline"),
        options.risk,
    )
    # Maxima of rounds or of blocks, and levels that are asked for one by one, leave no levels to join.
    has_levels = concurrency_column(samples) not in (None, *labels)
    joins = not (options.independent or options.per_round or options.block_size)
    if has_levels and joins:
        models, skipped = storage_models(samples, method, as_tuple(options.group_by), across, family)
        groups = [on_the_storage(one, question, nodes) for one in models]
    elif nodes is not None:
        raise InputError(
            "--nodes matters only to requests that slow each other, and these are taken not to. "
            f"To measure that: longpole check DIR --slowest-of {requests} --nodes {nodes}"
        )
    else:
        groups, skipped = _independent(samples, grouping, across, question, family, method)
    return Prediction(
        n=sum(group.n for group in groups),
        unit=samples.unit,
        slowest_of=requests,
        kth=rank,
        overhead=question.overhead,
        groups=tuple(groups),
        sources=samples.sources,
        settings=samples.settings,
        warnings=(
            *samples.warnings,
            *(_unusable_levels(samples) if joins else ()),
            *skipped,
            *merge_warnings([(group.key, group.warnings) for group in groups]),
        ),
    )


def _unusable_levels(samples: Samples) -> Iterator[Caveat]:
    name = next((kind for kind in samples.kinds if kind.lower() in CONCURRENCY), None)
    if name and not concurrency_column(samples):
        yield Caveat(
            "levels_not_joined",
            f'some rows have no count in column "{name}", so the answers leave out all queueing.',
            "Fill in those rows, or remove them.",
        )


def _independent(
    samples: Samples,
    grouping: Grouping,
    across: str | None,
    question: Question,
    family: str | None,
    method: Method,
) -> tuple[list[GroupPrediction], tuple[Caveat, ...]]:
    prepared, skipped = prepare(grouping.split(samples), samples.unit)
    if across and skipped:
        raise InputError(f"every {across} counts towards the slowest, so none may be missing. {skipped[0]}")
    jobs: dict[tuple[tuple[str, str | float], ...], list[Prepared]] = {}
    for target in prepared:
        job = tuple(item for item in target.group.key.items() if item[0] != across)
        jobs.setdefault(job, []).append(target)
    return [
        if_independent(dict(key), targets, question, family, method) for key, targets in jobs.items()
    ], skipped


def storage_models(
    samples: Samples,
    method: Method,
    group_by: Sequence[str] = (),
    across: str | None = None,
    family: str | None = None,
) -> tuple[list[StorageModel], tuple[Caveat, ...]]:
    """One for each kind of request, and warnings about the kinds that have too few samples for one."""
    by = across or "target"
    names = samples.labels[by].names if by in samples.labels else ()
    members = Members(by, names, names if across else ())
    kinds, models, refused = list(by_kind(samples, group_by, by, joins_members=bool(across))), [], []
    for key, levels in kinds:
        try:
            models.append(StorageModel(key, levels, members, samples.unit, family, method))
        except InputError as cause:
            if across or len(kinds) == 1:
                raise
            refused.append((key, [Caveat("group_skipped", f"left out, because {cause}")]))
    skipped = merge_warnings(refused, [key for key, _ in kinds])
    if not models:
        varying = next(name for name in kinds[0][0] if kinds[0][0][name] != kinds[-1][0][name])
        raise InputError(
            f"none of the {len(kinds):,} groups can be modelled. {skipped[0]} "
            f"To take them together, use --pool {varying}."
        )
    return models, skipped


def in_unit(time: float | str, unit: str | None, what: str) -> float:
    number, own = split_time(time)
    return number * conversion(own or unit, unit, what)
