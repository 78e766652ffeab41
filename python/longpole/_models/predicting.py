"""``predict``: how long a job waits for the slowest of N requests."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from longpole._base.errors import InputError
from longpole._base.results import Caveat, Result
from longpole._base.units import split_time
from longpole._models.families import NAMES, check_family
from longpole._models.fitting import fit_group
from longpole._models.groups import Key, Selection, as_tuple, only
from longpole._models.matching import conversion
from longpole._models.method import REPLICATES, Method, probability, whole_number
from longpole._models.predictor import (
    MAX_REQUESTS,
    QUANTILES,
    Answer,
    Deadline,
    Predicted,
    Predictor,
    Question,
)
from longpole._models.summary import Prepared, merge_warnings, prepare


@dataclass(frozen=True, kw_only=True)
class GroupPrediction(Result):
    key: Key
    n: int
    quantiles: Mapping[str, Predicted]
    extrapolated: bool
    """Whether any of the quantiles lies beyond the data."""
    tail_family: str | None
    targets: int
    deadline: Deadline | None
    warnings: tuple[Caveat, ...]
    _predictor: Predictor = field(repr=False, compare=False)
    _question: Question = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Prediction(Result):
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
    """Predicts the slowest of ``slowest_of`` independent requests like those in ``data``, for each group.

    ``data`` is as for ``fit``. With ``kth``, the job waits only for the k-th fastest. ``across`` names a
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
    samples = selection.read(data)
    question = Question(
        requests,
        requests - rank,
        in_unit(overhead, samples.unit, "the overhead"),
        tuple(levels),
        None if deadline is None else in_unit(deadline, samples.unit, "the deadline"),
        probability("the risk", risk),
    )
    prepared, skipped = prepare(selection.split(samples), samples.unit)

    if across and skipped:
        raise InputError(f"every {across} counts towards the slowest, so none may be missing. {skipped[0]}")
    jobs: dict[tuple[tuple[str, str | float], ...], list[Prepared]] = {}
    for target in prepared:
        jobs.setdefault(tuple(item for item in target.group.key.items() if item[0] != across), []).append(
            target
        )
    groups = [predict_group(dict(key), targets, question, family, method) for key, targets in jobs.items()]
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


def predict_group(
    key: Key, targets: Sequence[Prepared], question: Question, family: str | None, method: Method
) -> GroupPrediction:
    predictor = Predictor(targets, family, method)
    answer = predictor.answer(question)
    of_targets = [
        (target.group.key, (*target.warnings, *_rejection(target, family, method))) for target in targets
    ]
    return GroupPrediction(
        key=key,
        n=predictor.n,
        quantiles=answer.quantiles,
        extrapolated=any(quantile.basis == "extrapolated" for quantile in answer.quantiles.values()),
        tail_family=answer.tail_family,
        targets=len(targets),
        deadline=answer.deadline,
        warnings=(*merge_warnings(of_targets), *_caveats(answer, predictor.n)),
        _predictor=predictor,
        _question=question,
    )


def _rejection(target: Prepared, family: str | None, method: Method) -> Iterator[Caveat]:
    if family and (model := fit_group(target, [family], method).model).verdict in ("rejected", "undecided"):
        yield Caveat(
            "model_rejected",
            f"the {NAMES[family]} model does not fit: it misplaces up to {model.ks:.1%} of the samples.",
            "Leave out --model to predict from the samples themselves.",
        )


def _caveats(answer: Answer, n: int) -> Iterator[Caveat]:
    if answer.makeshift_tail and any(quantile.basis != "measured" for quantile in answer.quantiles.values()):
        yield Caveat(
            "tail_misfit",
            "no tail fits the slowest samples, as when they are few or rare stalls stand apart. They are "
            "used as they are, and what lies beyond them is a guess.",
            "A longer run would meet more of them.",
        )
    beyond = {
        level: quantile for level, quantile in answer.quantiles.items() if quantile.basis == "extrapolated"
    }
    if beyond:
        names = " and the ".join(map(quantile_name, beyond))
        needed = max(quantile.samples_needed or 0 for quantile in beyond.values())
        yield Caveat(
            "extrapolated",
            f"the {names} {'are' if len(beyond) > 1 else 'is'} extrapolated beyond the {n:,} samples.",
            f"About {float(f'{needed:.2g}'):,.0f} would settle that without a model." if needed else None,
        )


def quantile_name(level: str) -> str:
    percent = f"{float(level) * 100:.10g}"
    ending = "th" if percent[-2:-1] == "1" else {"1": "st", "2": "nd", "3": "rd"}.get(percent[-1], "th")
    return "median" if percent == "50" else f"{percent}{ending} percentile"


def in_unit(time: float | str, unit: str | None, what: str) -> float:
    number, own = split_time(time)
    return number * conversion(own or unit, unit, what)
