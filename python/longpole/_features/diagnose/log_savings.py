"""Savings from a log's counters, which do not say who waited for whom.

The job is taken to gain what its busiest rank gains, until another is busier. It gains no less than the rank
that gains least, and no more than the one that gains most.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from longpole._base.results import Caveat, Estimate
from longpole._base.samples import Floats
from longpole._base.units import format_value
from longpole._base.wording import printable
from longpole._features.diagnose.calls import sums
from longpole._features.diagnose.findings import UNEXPLAINED, finding, saving
from longpole._features.diagnose.prices import PriceRange
from longpole._features.diagnose.remedies import REMEDIES
from longpole._features.diagnose.result import Finding
from longpole._inputs.darshan.counters import META, Counters


class LogSavings:
    def __init__(self, log: Counters, prices: PriceRange) -> None:
        self._log, self._prices = log, prices
        self._times: dict[str, Floats] = {}
        """By remedy: the log's times at each of the prices."""
        # A rank's threads may together spend more than the running time.
        self._scale = np.minimum(log.running_time / np.maximum(log.below_mpiio, 1e-12), 1)

    def findings(self) -> Iterator[Finding]:
        log = self._log
        for remedy in REMEDIES:
            if not (remedy.reduce and len(log.file) and (found := remedy.reduce(log, self._prices.usual))):
                continue
            tried = (remedy.reduce(log, prices) for prices in self._prices)
            times = np.array([one.seconds if one else log.seconds for one in tried])
            if remedy.takes_the_rest:
                times = log.seconds - np.maximum(self._mended(self._times)[1] - times, 0)
            self._times[remedy.code] = times
            saved = (log.seconds - times[1]).sum(axis=0)
            ranks = [f"rank{rank}" for rank in range(log.ranks)], log.seconds_by_rank(saved)
            files = log.paths, sums(log.file, saved)
            yield finding(remedy.code, found, files, ranks, self.together([remedy.code]))

    def together(self, codes: Sequence[str]) -> Estimate:
        log, times = self._log, self._mended(codes)
        cautious, usual, hopeful = (
            log.seconds_by_rank((log.seconds - each).sum(axis=0)) * self._scale for each in times
        )
        busy = log.below_mpiio * self._scale
        return saving(cautious.min(), busy.max() - (busy - usual).max(), hopeful.max(), log.running_time)

    def _mended(self, codes: Iterable[str]) -> Floats:
        """Where several remedies shorten the same time, the best one counts."""
        unchanged = np.array([self._log.seconds] * len(self._prices))
        times: Floats = np.min([unchanged, *(self._times[code] for code in codes)], axis=0)
        return times

    def blind_spots(self) -> Iterator[Caveat]:
        """Time that no remedy can be tried on."""
        log = self._log
        if (within := log.io_seconds - log.below_mpiio.max()) > UNEXPLAINED * log.running_time:
            yield Caveat(
                "time_within_mpiio",
                f"the ranks spent {format_value(within, 's')} more in MPI-IO than any spent below it: "
                "exchanging data, or waiting for locks or for each other. No saving counts that time.",
                "Try one aggregator for each node (the hint cb_nodes). To see who waited for whom, run the "
                "job under longpole trace.",
            )
        left = self._mended(self._times)[1, META]
        if (longest := (log.seconds_by_rank(left) * self._scale).max()) > UNEXPLAINED * log.running_time:
            yield Caveat(
                "slow_metadata",
                f"a rank spent {format_value(longest, 's')} in calls such as open and close, for no cause "
                f"that counters show, and most on {printable(log.paths[sums(log.file, left).argmax()])}.",
                "To see the calls, run the job under longpole trace.",
            )
