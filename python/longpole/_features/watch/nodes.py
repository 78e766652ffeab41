"""The node that bad runs have in common."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from longpole._base.samples import Floats
from longpole._features.watch.regions import middle
from longpole._features.watch.series import Region, SlowNode
from longpole._models.rank_tests import hypergeometric_tails

Flags = NDArray[np.bool_]
RISK = 0.002
MOST_ALIKE = 3
"""Nodes that always ran together cannot be told apart. This many are still worth naming."""


class Placement:
    """Which runs used which nodes."""

    def __init__(self, node_lists: Sequence[tuple[str, ...]]) -> None:
        self._lists = node_lists
        codes: dict[str, int] = {}
        uses = [[codes.setdefault(name, len(codes)) for name in set(nodes)] for nodes in node_lists]
        self._names = list(codes)
        self._nodes = np.array([code for used in uses for code in used], dtype=np.intp)
        self._runs = np.repeat(np.arange(len(uses)), [len(used) for used in uses])
        self._known = np.array([bool(nodes) for nodes in node_lists])
        self.varies = len(set(filter(None, node_lists))) > 1

    def common_node(self, bad: Flags, among: Flags, searches: int) -> SlowNode | None:
        """By Fisher's exact test, corrected for the number of nodes and of such ``searches``."""
        among = among & self._known
        total, bad_total = int(among.sum()), int((bad & among).sum())
        if not self.varies or not 1 < bad_total < total:
            return None
        runs, bad_runs = (self._count(flags) for flags in (among, bad & among))
        excess = (bad_runs - runs * bad_total / total) / np.sqrt(np.maximum(runs * (total - runs), 1))
        worst = int(excess.argmax())
        its, its_bad = int(runs[worst]), int(bad_runs[worst])
        alike = sorted(self._names[node] for node in np.flatnonzero((runs == its) & (bad_runs == its_bad)))
        explains = its_bad >= bad_total / 2 or its_bad >= 0.6 * its
        if not explains or len(alike) > MOST_ALIKE:
            return None
        p_value = hypergeometric_tails(total, bad_total, its, its_bad)[1] * len(self._names) * searches
        found = SlowNode(",".join(alike), its, its_bad, total - its, bad_total - its_bad, p_value)
        return found if p_value < RISK else None

    def _count(self, flags: Flags) -> NDArray[np.intp]:
        return np.bincount(self._nodes[flags[self._runs]], minlength=len(self._names))

    def shared(self, node: SlowNode | None, bad: Flags, first: int, stop: int) -> str | None:
        """The node's name, if it was in most of the bad runs from ``first`` up to ``stop``."""
        if not node:
            return None
        names = set(node.name.split(","))
        used = [
            not names.isdisjoint(self._lists[first + run]) for run in np.flatnonzero(bad[first:stop]).tolist()
        ]
        return node.name if sum(used) > 2 / 3 * len(used) else None


def slow_runs(values: Floats, regions: Sequence[Region], worse_side: int, min_change: float) -> Flags:
    """Judged by the better half too, as a node that is in every other run widens the region to hold it."""
    slow = np.zeros(len(values), dtype=bool)
    for region in regions:
        runs = slice(region.first, region.last + 1)
        badness = worse_side * (values[runs] - region.center)
        if len(better_half := badness[badness <= 0]):
            usual = middle(better_half)
            limit = min(usual + 8 * middle(np.abs(better_half - usual)), region.high - region.center)
            slow[runs] = badness > max(limit, usual + abs(region.center) * min_change / 100)
    return slow
