"""``predict``: how long a job waits for the slowest of N requests."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import msgspec

from longpole import _native
from longpole._base.results import Caveat, Estimate, Result
from longpole._base.units import split_time
from longpole._models.families import check_family
from longpole._models.groups import Key, Selection, as_tuple
from longpole._models.matching import conversion
from longpole._models.method import REPLICATES, Method, probability, whole_number
from longpole._models.summary import Prepared, merge_warnings, prepare

QUANTILES = (0.5, 0.99)
MAX_REQUESTS = 10**12


@dataclass(frozen=True)
class Predicted(Estimate):
    basis: str
    """``measured`` with 100 samples beyond it, ``extrapolated`` with less than one, else ``modelled``."""
    samples_needed: int | None
    """How many samples would make it ``measured``."""


@dataclass(frozen=True)
class Deadline(Result):
    time: float
    miss_chance: Predicted
    risk: float
    largest_n: Estimate
    """The most requests that miss with a chance of at most ``risk``. Infinite if there is no such limit."""


@dataclass(frozen=True)
class Question:
    requests: int
    stragglers: int = 0
    overhead: float = 0.0
    probabilities: tuple[float, ...] = QUANTILES
    deadline: float | None = None
    risk: float = 0.01


class _Answered(msgspec.Struct):
    value: float | None
    low: float | None
    high: float | None
    rarity: float = 0.0

    def estimate(self) -> Estimate:
        return Estimate(math.inf if self.value is None else self.value, self.low, self.high)


class _Answer(msgspec.Struct):
    quantiles: dict[str, _Answered]
    miss_chance: _Answered | None
    largest_n: _Answered | None


class Predictor:
    """Answers questions about requests spread evenly over one or more targets."""

    def __init__(self, targets: Sequence[Prepared], family: str | None, method: Method) -> None:
        """A target that is listed several times stands for so many alike."""
        distinct = {id(target): target for target in targets}
        self.groups = [target.group for target in distinct.values()]
        self.n = sum(len(group.values) for group in self.groups)
        self._family = family
        natives = {
            identity: target.predictor(family, method.stream(index))
            for index, (identity, target) in enumerate(distinct.items())
        }
        self._natives = [natives[id(target)] for target in targets]

    def curves(self) -> list[bytes]:
        return [native.curve().encode() for native in self._natives]

    def tail_family(self) -> str | None:
        """The family that continues the data, if all targets agree on it."""
        tails = [msgspec.json.decode(curve)["tail"] for curve in self.curves()]
        families = {tail.get("tail", tail)["family"] for tail in tails}
        return families.pop() if len(families) == 1 else None

    def answer(self, question: Question) -> tuple[dict[str, Predicted], Deadline | None]:
        encoded = _native.predict(self._natives, msgspec.json.encode(question))
        answer = msgspec.json.decode(encoded, type=_Answer)
        quantiles = {level: self._with_basis(quantile) for level, quantile in answer.quantiles.items()}
        if question.deadline is None or answer.miss_chance is None or answer.largest_n is None:
            return quantiles, None
        chance = self._with_basis(answer.miss_chance)
        return quantiles, Deadline(question.deadline, chance, question.risk, answer.largest_n.estimate())

    def _with_basis(self, answered: _Answered) -> Predicted:
        beyond = self.n * answered.rarity
        # Each target's own samples must reach that far for no model to be involved.
        enough = _native.TRUSTED_COUNT * len(self.groups)
        basis = (
            "extrapolated" if beyond < 1 else "modelled" if beyond < enough or self._family else "measured"
        )
        needed = math.ceil(enough / answered.rarity) if answered.rarity > 1e-16 else None
        return Predicted(answered.estimate().value, answered.low, answered.high, basis, needed)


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


def predict(
    data: object,
    slowest_of: int,
    *,
    kth: int | None = None,
    across: str | None = None,
    overhead: float | str = 0.0,
    deadline: float | str | None = None,
    risk: float = 0.01,
    quantiles: Sequence[float] = (),
    model: str | None = None,
    column: str | None = None,
    unit: str | None = None,
    decimal: str | None = None,
    group_by: str | Sequence[str] | None = None,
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
    levels = sorted({*QUANTILES, *(probability("a quantile", level) for level in quantiles)})
    family = None if model is None else check_family(model)
    method = Method(pivot, replicates, seed)
    labels = as_tuple((*as_tuple(group_by), *as_tuple(across)))
    selection = Selection(column, unit, decimal, labels, per_round, block_size)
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
    quantiles, deadline = predictor.answer(question)
    of_targets = merge_warnings([(target.group.key, target.warnings) for target in targets])
    return GroupPrediction(
        key=key,
        n=predictor.n,
        quantiles=quantiles,
        extrapolated=any(quantile.basis == "extrapolated" for quantile in quantiles.values()),
        tail_family=predictor.tail_family(),
        targets=len(targets),
        deadline=deadline,
        warnings=(*of_targets, *_caveats(quantiles, predictor.n)),
        _predictor=predictor,
        _question=question,
    )


def _caveats(quantiles: Mapping[str, Predicted], n: int) -> Iterator[Caveat]:
    beyond = {level: quantile for level, quantile in quantiles.items() if quantile.basis == "extrapolated"}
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
