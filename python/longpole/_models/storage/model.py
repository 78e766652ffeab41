"""The model of one kind of request on one storage system: its fitted tails and its limits."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from longpole import _native
from longpole._base.errors import InputError
from longpole._base.results import Estimate
from longpole._base.samples import Floats, Label
from longpole._base.units import SECONDS_PER
from longpole._models.groups import Group, Key
from longpole._models.method import Method
from longpole._models.predictor import Predictor, Question
from longpole._models.storage.burst import burst_quantiles
from longpole._models.storage.contention import Crowding, Limits, Setup
from longpole._models.storage.curves import CHANCES, REPLICATES, curves_of, mean_of, stacked
from longpole._models.storage.levels import NO_ONE, Level, spread_and_one_host, with_enough_samples
from longpole._models.storage.limits import fit_limits
from longpole._models.storage.rate_limit import find_rate_limit
from longpole._models.summary import Prepared, prepare

# A limit counts as reached once the bulk of a round takes this many times as long as it would without any.
_SATURATED = 1.7


@dataclass(frozen=True)
class Members:
    """The targets, or whatever else the requests are spread over."""

    by: str = "target"
    names: Sequence[Label] = ()
    """By code."""
    apart: Collection[Label] = ()
    """Those that get a tail of their own. The others share one."""


class StorageModel:
    def __init__(
        self,
        key: Key,
        levels: Sequence[Level],
        members: Members,
        unit: str | None,
        family: str | None,
        method: Method,
    ) -> None:
        self._arguments = key, levels, members, unit, family, method
        self.key, self.unit, self.family, self.method = key, unit, family, method
        self._predictors: dict[frozenset[Label], Predictor] = {}
        self._fitted: dict[int, _native.Predictor] = {}
        usable = with_enough_samples(levels)
        self.levels, self.one_host = spread_and_one_host(usable)
        self.left_out = [level for level in levels if level not in usable]
        self.crowding = Crowding(self.levels)
        self.tails, self._tail_of = _tails(key, self.crowding, members, unit)
        self.limits = Limits()
        if self.crowding.crowded or self.one_host:
            self.limits = fit_limits(self.crowding, self.one_host, self._curves[0], self.targets(), False)
        spreads = {"all hosts": self.levels, "one host": [self.levels[0], *self.one_host]}
        self.limits_rate = bool(self.limits and find_rate_limit(spreads, SECONDS_PER.get(unit or "", 1.0)))
        if self.limits_rate:
            # The slow requests among lone ones are then the limit's work, and not their own.
            self._curves = np.broadcast_to(
                self._curves[..., [np.searchsorted(CHANCES, 0.5)]], self._curves.shape
            )
            self.limits = fit_limits(self.crowding, self.one_host, self._curves[0], self.targets(), True)

    def __reduce__(self) -> tuple[object, ...]:
        return StorageModel, self._arguments

    @property
    def top(self) -> Level:
        return self.levels[-1]

    @property
    def n(self) -> int:
        return sum(len(level.seconds) for level in (*self.levels, *self.one_host))

    def targets(self, without: Collection[Label] = ()) -> list[int]:
        """For each, the index of its tail."""
        return [tail for name, tail in self._tail_of.items() if name not in without]

    def setup(self, hosts: int, without: Collection[Label] = ()) -> Setup:
        return Setup(self.limits, hosts, self.targets(without))

    @property
    def knows_whose_limit(self) -> bool:
        return bool(self.one_host)

    def without_top(self) -> "StorageModel | None":
        key, _, members, unit, family, method = self._arguments
        try:
            lower = self.levels[:-1]
            return (
                StorageModel(key, lower, members, unit, family, replace(method, replicates=0))
                if lower
                else None
            )
        except InputError:
            return None

    @cached_property
    def _curves(self) -> Floats:
        method = replace(self.method, replicates=min(self.method.replicates, REPLICATES))
        return stacked(
            [curves_of(tail, method.stream(at), self.family) for at, tail in enumerate(self.tails)]
        )

    @property
    def mean_alone(self) -> float:
        return float(mean_of(self._curves[0])[self.targets()].mean())

    @cached_property
    def is_saturated(self) -> bool:
        """Whether the highest level spent much of its time in queues."""
        if not self.limits:
            return False
        unhindered = Setup(targets=self.targets())
        return bool(self.crowding.errors(self._curves[0], unhindered, self.top)[0] < -np.log(_SATURATED))

    def predictor(self, without: Collection[Label] = ()) -> Predictor:
        """For requests that do not slow each other."""
        if (key := frozenset(without)) not in self._predictors:
            targets = self.targets(without)
            tails = [self.tails[tail] for tail in (targets if len(set(targets)) > 1 else targets[:1])]
            self._predictors[key] = Predictor(tails, self.family, self.method, self._fitted)
        return self._predictors[key]

    @property
    def tail_family(self) -> str | None:
        return (
            Predictor(self.tails, self.family, replace(self.method, replicates=0))
            .answer(Question(1))
            .tail_family
        )

    def quantiles(
        self, question: Question, setup: Setup, without: Collection[Label] = (), intervals: bool = True
    ) -> list[Estimate]:
        """Of the wait. An interval covers only what the samples leave open about the tails."""
        if not setup.limits:
            answers = self.predictor(without).answer(question).quantiles
            return [answers[str(level)] for level in question.probabilities]
        curves = self._curves if intervals else self._curves[:1]
        table = burst_quantiles(curves, setup, question.requests, question.probabilities, question.stragglers)
        if len(curves) > 1:
            # The measured throughput fixes the time that requests hold a server, whatever a replicate's mean.
            means = mean_of(curves)[:, setup.targets].mean(axis=1, keepdims=True)
            # That may bring it nearer to the samples' own answer, but not past it.
            table = np.clip(
                table * means[0] / means, np.minimum(table, table[0]), np.maximum(table, table[0])
            )
        return [Estimate(float(column[0]), float(column.min()), float(column.max())) for column in table.T]

    def without_stragglers(self, requests: int, setup: Setup) -> float:
        """The wait if every request took its mean."""
        flat = np.broadcast_to(mean_of(self._curves[:1])[..., None], self._curves[:1].shape)
        return float(burst_quantiles(flat, setup, requests, [0.5], rounds=2)[0, 0])


def _tails(
    key: Key, crowding: Crowding, members: Members, unit: str | None
) -> tuple[list[Prepared], Mapping[Label, int]]:
    """The samples of requests alone, and for each member the index of its own."""
    alone, codes = crowding.alone, crowding.members_alone
    timed_out = sum(level.timed_out for level in crowding.levels)
    used = [level.members for level in crowding.levels if level.members is not None]
    present = {members.names[code]: code for code in np.unique(np.concatenate(used))} if used else {}
    present = {name: code for name, code in present.items() if name not in NO_ONE or name in members.apart}
    apart = [name for name in present if name in members.apart]
    if codes is None or not apart:
        return prepare([Group(key, alone, timed_out=timed_out)], unit)[0], dict.fromkeys(present or [""], 0)
    groups = [Group({**key, members.by: name}, alone[codes == present[name]]) for name in apart]
    if rest := [code for name, code in present.items() if name not in apart]:
        groups.append(Group(key, alone[np.isin(codes, rest)]))
    tails, skipped = prepare([replace(groups[0], timed_out=timed_out), *groups[1:]], unit)
    if skipped:
        raise InputError(
            f"every {members.by} counts towards the slowest, so none may be missing. {skipped[0]}"
        )
    return tails, {name: apart.index(name) if name in apart else len(apart) for name in present}
