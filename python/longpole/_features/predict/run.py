"""``predict``: how long a job waits for the slowest of N requests."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from longpole._base.errors import InputError
from longpole._base.results import Caveat, Reportable
from longpole._base.samples import Samples, refuse_aggregates
from longpole._base.units import split_time
from longpole._features.predict.prediction import GroupPrediction, if_independent, on_the_storage
from longpole._models.families import check_family
from longpole._models.groups import Selection, as_tuple, only
from longpole._models.matching import conversion
from longpole._models.method import REPLICATES, Method, probability, whole_number
from longpole._models.predictor import MAX_REQUESTS, QUANTILES, Predicted, Question
from longpole._models.storage.levels import LABELS, by_kind, concurrency_column
from longpole._models.storage.model import Members, StorageModel
from longpole._models.summary import Prepared, merge_warnings, prepare

MAX_NODES = 10**6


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


def predict(
    data: object,
    slowest_of: int,
    *,
    nodes: int | None = None,
    independent: bool = False,
    kth: int | None = None,
    across: str | None = None,
    overhead: float | str = 0.0,
    deadline: float | str | None = None,
    risk: float = 0.01,
    quantiles: float | Sequence[float] = (),
    model: str | None = None,
    column: str | None = None,
    unit: str | None = None,
    decimal: str | None = None,
    group_by: str | Sequence[str] | None = None,
    pool: str | Sequence[str] | None = None,
    per_round: bool = False,
    block_size: int | None = None,
    pivot: str = "bic",
    replicates: int = REPLICATES,
    seed: int = 0,
) -> Prediction:
    """Predicts the slowest of ``slowest_of`` requests like those in ``data``, for each kind of request.

    ``data`` is as for ``fit``. The requests come from the measured hosts, or from so many ``nodes``.
    They are taken not to slow each other if ``independent``, or if the data says nothing of concurrency.

    With ``kth``, the job waits only for the k-th fastest. ``across`` names a
    column of unequal targets, over which the requests are spread evenly. ``overhead`` is added to the wait.
    It and ``deadline`` are in the data's unit unless they carry their own, as in ``"250ms"``. The median and
    the 99th percentile are always given, beside any other ``quantiles``.
    """
    requests = whole_number("the N of slowest of N", slowest_of, 1, MAX_REQUESTS)
    rank = requests if kth is None else whole_number("k, in the k-th fastest of N,", kth, 1, requests)
    levels = sorted({*QUANTILES, *(probability("a quantile", level) for level in np.ravel(quantiles))})
    family = None if model is None else check_family(model)
    method = Method(pivot, replicates, seed)
    labels = as_tuple((*as_tuple(group_by), *as_tuple(across)))
    selection = Selection(column, unit, decimal, labels, per_round, block_size, as_tuple(pool))
    if nodes is not None:
        whole_number("the number of nodes", nodes, 1, MAX_NODES)
    samples = selection.read(data, optional_labels=() if independent else LABELS, rounds=not independent)
    if column is None:  # a job may wait for N ranks' totals, but never for N averages
        refuse_aggregates(samples, "predict", ["window_averages"])
    question = Question(
        requests,
        requests - rank,
        in_unit(overhead, samples.unit, "the overhead"),
        tuple(levels),
        None if deadline is None else in_unit(deadline, samples.unit, "the deadline"),
        probability("the risk", risk),
    )
    # Maxima of rounds or of blocks, and levels that are asked for one by one, leave no levels to join.
    joins = not (independent or per_round or block_size) and concurrency_column(samples) not in (
        None,
        *labels,
    )
    if joins:
        models, skipped = storage_models(samples, method, as_tuple(group_by), across, family)
        groups = [on_the_storage(one, question, nodes) for one in models]
    elif nodes is not None:
        raise InputError(
            "--nodes matters only to requests that slow each other, and these are taken not to. "
            f"To measure that: longpole check DIR --slowest-of {requests} --nodes {nodes}"
        )
    else:
        groups, skipped = _independent(samples, selection, across, question, family, method)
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
            *skipped,
            *merge_warnings([(group.key, group.warnings) for group in groups]),
        ),
    )


def _independent(
    samples: Samples,
    selection: Selection,
    across: str | None,
    question: Question,
    family: str | None,
    method: Method,
) -> tuple[list[GroupPrediction], tuple[Caveat, ...]]:
    prepared, skipped = prepare(selection.split(samples), samples.unit)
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
