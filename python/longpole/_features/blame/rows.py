"""Arranges the samples for a comparison and for heat maps."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from longpole._base.samples import Floats, Samples
from longpole._base.units import SECONDS_PER, format_value
from longpole._base.wording import printable
from longpole._features.blame import strata
from longpole._features.blame.result import HeatMap, RankedMember
from longpole._features.blame.slowdown import GroupedSamples
from longpole._inputs.tables import headers
from longpole._models.rank_tests import Codes
from longpole._models.storage.levels import NO_ONE
from longpole._models.summary import summarise

FACTORS = ("target", "host")
FILES, DIRECTORIES = ("path", "file", "filename", "file_name"), ("directory", "folder", "dir")
_GOLDEN_RATIO = (5**0.5 + 1) / 2
MAP_ROWS, MAP_COLUMNS, MAP_STRETCHES = 40, 32, 24
"""Few enough for each to have its label."""
MAP_SAMPLES = 250_000
"""A heat map of far more requests is drawn from so many."""


def meaning_of(column: str) -> str | None:
    """``target`` for a column such as ``ost``, and ``host`` for one such as ``node``."""
    return next((name for name in FACTORS if headers.key(column) in headers.keys_meaning(name)), None)


class Rows:
    """The samples in time order, as codes."""

    def __init__(self, samples: Samples) -> None:
        self._samples = samples
        starts = samples.starts
        is_sorted = starts is None or (starts[1:] >= starts[:-1]).all()
        self._order = slice(None) if starts is None or is_sorted else np.argsort(starts, kind="stable")
        self._codes = cache(self._codes_of)
        self._values = samples.values[self._order]
        # A few hundred thousand values show a coarse timer as well as all do.
        summary = summarise(self._values[:: len(self._values) // MAP_SAMPLES | 1])
        self.coarse_step = summary.coarse_step if summary else None
        if self.coarse_step and self._values.min() >= 0:
            # Spread evenly over the step that they were rounded to, or a slight shift could double a median.
            offsets = np.arange(len(self._values)) * _GOLDEN_RATIO % 1 - 0.5
            self._values = np.abs(self._values + self.coarse_step * offsets)

    def _codes_of(self, label: str) -> Codes:
        return self._samples.labels[label].codes[self._order].astype(np.intp)

    def _names(self, label: str) -> tuple[str, ...]:
        return tuple(map(str, self._samples.labels[label].names))

    def _named(self, label: str, names: Sequence[str]) -> NDArray[np.bool_]:
        return np.isin(self._names(label), names)[self._codes(label)]

    def _like(self, factor: str) -> Codes:
        kinds = (self._codes(kind) for kind in self._samples.kinds if kind != factor)
        return strata.combined(kinds, len(self._values))

    def in_order(self, marks: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return marks[self._order]

    def members(self, factor: str) -> list[str]:
        return [name for name in self._names(factor) if name not in NO_ONE]

    def grouped(self, factor: str) -> tuple[GroupedSamples | None, bool]:
        """Targets are compared from the same host, and hosts on the same target, if they are crossed.

        The second value says whether they are.
        """
        is_known = ~self._named(factor, NO_ONE)
        if not is_known.any():
            return None, True
        known = strata.rows_where(is_known)
        members, like = self._codes(factor)[known], self._like(factor)[known]
        others = [name for name in FACTORS if name in self._samples.labels and name != factor]
        layers = strata.combined([like, *(self._codes(name)[known] for name in others)], len(members))
        comparable, crossed = strata.has_peers(members, like), strata.has_peers(members, layers)
        is_lost = np.bincount(members[strata.rows_where(crossed)], minlength=members.max() + 1) == 0
        are_crossed = bool((comparable & is_lost[members]).sum() <= comparable.sum() / 10)
        layers, is_usable = (layers, crossed) if are_crossed else (like, comparable)
        if not is_usable.any():
            return None, are_crossed
        usable = strata.rows_where(is_usable)
        rows = np.flatnonzero(is_known)[usable]
        grouped = GroupedSamples(
            factor, self._names(factor), self._values[known][usable], members[usable], layers[usable], rows
        )
        return grouped, are_crossed

    def rivals(self, factor: str) -> dict[str, Codes]:
        """What else the samples say about each request, that could have made it slow."""
        labels, found = self._samples.labels, dict[str, Codes]()
        if self._samples.starts is not None and factor not in FILES:
            moments = self._samples.starts[self._order]
            found["time"] = np.cumsum(np.diff(moments, prepend=moments[0]) > 0)
        if not meaning_of(factor):
            return found  # a slow rank or file is a fact, whatever its cause
        found |= {name: self._codes(name) for name in FACTORS if name in labels and name != factor}
        if file := next((name for name in FILES if name in labels), None):
            folders = np.unique([name.rpartition("/")[0] for name in self._names(file)], return_inverse=True)[
                1
            ]
            found |= {"file": self._codes(file), "directory": folders[self._codes(file)]}
        if directory := next((name for name in DIRECTORIES if name in labels), None):
            found["directory"] = self._codes(directory)
        return found

    def heat_maps(self, factors: Sequence[str], ranking: Sequence[RankedMember]) -> Iterator[HeatMap]:
        """Targets against hosts if both vary, and each against time."""
        count = len(self._values)
        # Evenly through the run, but with no stride that could fall into step with the targets' turns.
        spread = np.arange(MAP_SAMPLES) + np.arange(MAP_SAMPLES) * _GOLDEN_RATIO % 1
        drawn = slice(None) if count < 2 * MAP_SAMPLES else (spread * (count / MAP_SAMPLES)).astype(np.intp)
        values = self._values[drawn]
        ratios = strata.relative(values, self._like(factors[0])[drawn], np.ones(len(values), bool))
        worst_first = {factor: [one.name for one in ranking if one.by == factor] for factor in factors}

        def positions(factor: str, most: int) -> tuple[Codes, tuple[str, ...]]:
            shown = sorted(worst_first[factor][:most], key=_naturally)
            place: Mapping[str, int] = {name: index for index, name in enumerate(shown)}
            return np.array([place.get(name, -1) for name in self._names(factor)])[
                self._codes(factor)[drawn]
            ], tuple(shown)

        if len(factors) == 2:
            yield _heat_map(
                ratios,
                (factors[0], *positions(factors[0], MAP_ROWS)),
                (factors[1], *positions(factors[1], MAP_COLUMNS)),
            )
        for factor in factors:
            stretches = int(np.clip(len(ratios) // (3 * len(worst_first[factor])), 1, MAP_STRETCHES))
            rows, names = positions(factor, MAP_ROWS)
            across, first, last, columns = self._stretches(drawn, rows, stretches)
            # A request counts in every stretch in which it was in flight.
            spans = last - first + 1
            each = np.repeat(np.arange(len(spans)), spans)
            stretch = first[each] + np.arange(len(each)) - (np.cumsum(spans) - spans)[each]
            yield _heat_map(ratios[each], (factor, rows[each], names), (across, stretch, columns))

    def _stretches(
        self, drawn: Codes | slice, members: Codes, count: int
    ) -> tuple[str, Codes, Codes, tuple[str, ...]]:
        """Of equal time, since a slow member makes few requests; or else of each one's own requests."""
        starts = None if self._samples.starts is None else self._samples.starts[self._order][drawn]
        if starts is None or starts[0] == starts[-1]:
            shares = strata.levels(np.arange(float(len(members))), members + 1)
            part = (shares * count).astype(np.intp)
            return "order", part, part, tuple(map(str, range(1, count + 1)))
        edges = np.linspace(starts[0], starts[-1], count, endpoint=False)
        names = tuple(format_value(edge - starts[0], "s") for edge in edges)
        ends = starts + np.maximum(self._values[drawn], 0) * SECONDS_PER.get(self._samples.unit or "", 0)
        first, last = np.searchsorted(edges, [starts, ends], "right") - 1
        return "time", first, last, names


def _heat_map(ratios: Floats, *sides: tuple[str, Codes, tuple[str, ...]]) -> HeatMap:
    (by, rows, row_names), (across, columns, column_names) = sides
    shown, shape = (rows >= 0) & (columns >= 0) & np.isfinite(ratios), (len(row_names), len(column_names))
    cells = strata.medians(ratios[shown], (rows * shape[1] + columns)[shown], shape[0] * shape[1])
    return HeatMap(
        by,
        across,
        tuple(map(printable, row_names)),
        tuple(map(printable, column_names)),
        cells.reshape(shape),
    )


def _naturally(name: str) -> list[str]:
    """Puts ost2 before ost10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]
