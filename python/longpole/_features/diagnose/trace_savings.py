"""Savings from a trace: apply a remedy to its calls, and time the result."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from longpole._base.results import Caveat, Estimate
from longpole._base.units import format_value
from longpole._base.wording import printable
from longpole._features.diagnose.calls import Calls, Op, sums
from longpole._features.diagnose.findings import UNEXPLAINED, finding, saving
from longpole._features.diagnose.prices import PriceRange, Prices
from longpole._features.diagnose.remedies import REMEDIES
from longpole._features.diagnose.remedy import Remedy
from longpole._features.diagnose.result import LEAST_SHARE, Finding

Clock = Callable[[Calls, Prices], float]
"""Gives a trace's running time."""

_BY_CODE = {remedy.code: remedy for remedy in REMEDIES}


def own_times(calls: Calls, prices: Prices) -> float:
    return calls.as_graph()[1]


class TraceSavings:
    def __init__(self, calls: Calls, prices: PriceRange, model: Clock | None = None) -> None:
        self.calls, self.prices, self._model = calls, prices, model
        self.traced_seconds = own_times(calls, prices.usual)
        self.seconds = model(calls, prices.usual) if model else self.traced_seconds
        self._savings: dict[tuple[str, ...], Estimate] = {}
        self._was_tried = np.zeros(len(calls.op), bool)

    def modelled_io_share(self) -> float:
        """The share of the model's running time that would go if I/O took none."""
        without = self.calls.without(np.flatnonzero(self.calls.is_io))
        return max(1 - own_times(without, self.prices.usual) / max(self.seconds, 1e-9), 0)

    def findings(self) -> Iterator[Finding]:
        calls = self.calls
        for remedy in REMEDIES:
            if not (remedy.rewrite and (found := remedy.rewrite(calls, self.prices.usual))):
                continue
            if self._model and remedy.quotes_trace:
                found = replace(found, message=f"On the traced storage: {found.message}")
            rows, saved = found.rows, self._saving([remedy], found.calls)
            costs = calls.seconds[rows] + 1e-12
            ranks = [task.rank or task.name for task in calls.tasks], sums(calls.task[rows], costs)
            self._savings[remedy.code,], self._was_tried[rows] = saved, True
            yield finding(remedy.code, found, (calls.paths, sums(calls.file[rows], costs)), ranks, saved)

    def together(self, codes: Sequence[str]) -> Estimate:
        """The model of storage cannot try some remedies, so they count only if one alone saves more."""
        alone = [self._savings[code,] for code in codes]
        if len(codes) < 2:
            return alone[0] if alone else Estimate(0, 0, 0)
        remedies = [_BY_CODE[code] for code in codes if _BY_CODE[code].changes_requests or not self._model]
        joint = self._saving(remedies, self._apply(remedies, self.prices.usual))
        return max(joint, *alone, key=lambda saved: saved.value)

    def blind_spots(self) -> Iterator[Caveat]:
        """What the trace lacks, and time that no remedy was tried on."""
        calls = self.calls
        yield from calls.tables.trace_warnings.caveats(self.traced_seconds)
        rows = calls.rows_of(calls.is_indirect)
        rows = rows[(calls.op[rows] >= Op.INDIRECT_READ) & ~self._was_tried[rows]]
        longest = sums(calls.task[rows], calls.seconds[rows]).max(initial=0)
        longest *= self.prices.usual.slowdown
        if longest > UNEXPLAINED * self.seconds:
            path = calls.paths[sums(calls.file[rows], calls.seconds[rows]).argmax()]
            yield Caveat(
                "indirect_io",
                f"a task spent {format_value(longest, 's')} in page faults, queued requests or the kernel's "
                f"copies, most on {printable(path)}. No remedy changes their sizes or their order.",
                "To see them, run longpole show TRACE --text.",
            )

    def mended(self, codes: Sequence[str]) -> Calls:
        return self._apply([_BY_CODE[code] for code in codes], self.prices.usual)

    def _apply(self, remedies: Sequence[Remedy], prices: Prices) -> Calls:
        """Each looks at what the earlier ones have left."""
        calls = self.calls
        for remedy in sorted(remedies, key=REMEDIES.index):
            if remedy.rewrite and (found := remedy.rewrite(calls, prices)):
                calls = found.calls
        return calls

    def _saving(self, remedies: Sequence[Remedy], mended: Calls) -> Estimate:
        is_modelled = self._model and all(remedy.changes_requests for remedy in remedies)
        clock = self._model if self._model and is_modelled else own_times
        before = self.seconds if is_modelled else self.traced_seconds
        usual = before - clock(mended, self.prices.usual)
        if not (is_modelled or any(remedy.uses_prices for remedy in remedies)):
            return saving(usual, usual, usual, self.seconds)
        hopeful = before - clock(self._apply(remedies, self.prices.hopeful), self.prices.hopeful)
        cautious = 0.0
        if usual >= LEAST_SHARE * before:
            cautious = before - clock(self._apply(remedies, self.prices.cautious), self.prices.cautious)
        return saving(cautious, usual, hopeful, self.seconds)
