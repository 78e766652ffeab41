"""Answers questions about a job from its targets' samples, and says how far beyond them each answer lies."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from longpole import _native
from longpole._base.results import Estimate, Result
from longpole._models.groups import Group
from longpole._models.method import Method
from longpole._models.summary import Prepared, prepare

QUANTILES = (0.5, 0.99)
TOO_FEW_FOR_A_TAIL = 40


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


class _NativeAnswer(msgspec.Struct):
    quantiles: dict[str, _Answered]
    miss_chance: _Answered | None
    largest_n: _Answered | None
    tail_family: str | None
    makeshift_tail: bool


@dataclass(frozen=True)
class Answer:
    quantiles: dict[str, Predicted]
    deadline: Deadline | None
    tail_family: str | None
    makeshift_tail: bool


class Predictor:
    """Spreads the requests evenly over its targets. One that is listed several times stands for so many."""

    def __init__(
        self,
        targets: Sequence[Prepared],
        family: str | None,
        method: Method,
        fitted: dict[int, _native.Predictor] | None = None,
    ) -> None:
        """``fitted`` remembers each target's fit, for other predictors of the same targets."""
        distinct = {id(target): target for target in targets}
        self.groups = [target.group for target in distinct.values()]
        self.n = sum(len(group.values) for group in self.groups)
        self._family, self._method = family, method
        natives = {} if fitted is None else fitted
        for identity, target in distinct.items():
            if identity not in natives:
                natives[identity] = target.predictor(family, method.stream(len(natives)))
        self._natives = [natives[id(target)] for target in targets]

    def __reduce__(self) -> tuple[object, ...]:
        return _rebuilt, (self.groups, self._family, self._method)

    def answer(self, question: Question) -> Answer:
        encoded = _native.predict(self._natives, msgspec.json.encode(question))
        native = msgspec.json.decode(encoded, type=_NativeAnswer)
        deadline = None
        if question.deadline is not None and native.miss_chance and native.largest_n:
            chance = self._with_basis(native.miss_chance)
            deadline = Deadline(question.deadline, chance, question.risk, native.largest_n.estimate())
        quantiles = {level: self._with_basis(quantile) for level, quantile in native.quantiles.items()}
        return Answer(quantiles, deadline, native.tail_family, native.makeshift_tail)

    def _with_basis(self, answered: _Answered) -> Predicted:
        # The fastest of many lies as far out as the slowest does.
        rarity = min(answered.rarity, 1 - answered.rarity)
        beyond = self.n * rarity
        # Each target's own samples must reach that far for no model to be involved.
        enough = _native.TRUSTED_COUNT * len(self.groups)
        basis = (
            "extrapolated" if beyond < 1 else "modelled" if beyond < enough or self._family else "measured"
        )
        needed = math.ceil(enough / rarity) if rarity > 1e-16 else None
        high = (
            None
            if basis == "extrapolated" and self.n < TOO_FEW_FOR_A_TAIL and not self._family
            else answered.high
        )
        return Predicted(answered.estimate().value, answered.low, high, basis, needed)


def _rebuilt(groups: Sequence[Group], family: str | None, method: Method) -> Predictor:
    return Predictor(prepare(groups, None)[0], family, method)
