"""How a job's bytes fall on the targets under a layout, and so how long it waits."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from longpole._base.errors import InputError
from longpole._base.samples import Floats
from longpole._base.units import parse_size
from longpole._features.advise.capacity import Capacity
from longpole._features.advise.sweep import Sweep
from longpole._models.predictor import QUANTILES
from longpole._models.storage.burst import burst_quantiles
from longpole._models.storage.contention import Limits, Setup

# Lustre's limits.
STRIPE_UNIT = 2**16
MAX_STRIPE_SIZE = 2**31
MAX_STRIPE_COUNT = 2000

SMALL_SHARE = 2**22


@dataclass(frozen=True, order=True)
class Layout:
    count: int
    size: int

    @staticmethod
    def parse(text: str | tuple[int, int | str]) -> "Layout":
        spelled = text if isinstance(text, str) else "x".join(map(str, text))
        match = re.fullmatch(r"\s*(\d+)\s*[x×:*,]\s*(.+)", spelled, re.IGNORECASE)
        layout = Layout(int(match[1]), parse_size(match[2])) if match else None
        if layout is None or not layout.count or not layout.size:
            raise InputError(f'"{spelled}" is not a layout. Write the stripe count and size like 4x1MiB.')
        return layout


@dataclass(frozen=True)
class JobShape:
    file_bytes: float
    files: int
    ranks: int
    nodes: int
    targets: int
    overhead: float
    client_bandwidth: float | None

    def layouts(self, sweep: Sweep) -> Iterator[Layout]:
        """Counts that double up to all targets, with the measured sizes and the one that splits evenly."""
        most = min(self.targets, MAX_STRIPE_COUNT)
        for count in sorted({2**power for power in range(most.bit_length())} | {most}):
            even = math.ceil(self.file_bytes / count / STRIPE_UNIT) * STRIPE_UNIT
            sizes = {size for size in sweep.sizes if size < even and size % STRIPE_UNIT == 0}
            # An odd size is worth having only where a round one would load the targets unevenly.
            if even <= min(sweep.sizes[-1], SMALL_SHARE) or even in sweep.sizes or not sizes:
                sizes.add(min(even, math.ceil(sweep.sizes[-1] / STRIPE_UNIT) * STRIPE_UNIT))
            layouts = (Layout(count, size) for size in sorted(sizes) if size <= MAX_STRIPE_SIZE)
            yield from (layout for layout in layouts if self._stripes_used(layout) == count)

    def _stripes_used(self, layout: Layout) -> int:
        return min(layout.count, math.ceil(self.file_bytes / layout.size))

    def request_size(self, layout: Layout) -> float:
        return min(layout.size, self.file_bytes)

    def client_seconds(self) -> float:
        """No layout moves the bytes faster than the clients' own links."""
        return self.file_bytes * self.files / (self.nodes * (self.client_bandwidth or math.inf))

    def seconds(self, layout: Layout, sweep: Sweep, capacity: Capacity) -> Floats:
        """The wait for the slowest target, by quantile and variant."""
        used, size = self._stripes_used(layout), self.request_size(layout)
        objects = self.files * used
        busy = min(objects, self.targets)
        pieces = math.ceil(self.file_bytes / size / used - 1e-9)
        # Where the objects do not divide evenly, the targets with one more decide.
        crowded = objects % busy or busy
        requests = math.ceil(objects / busy) * pieces
        # A rank has one request under way on each of its targets.
        streams = min(math.ceil(objects / busy) * (self.ranks // self.files), requests)
        setup = Setup(Limits(target=capacity.of_target(size, streams)), targets=[0] * crowded)
        slowest = burst_quantiles(sweep.curves(size)[:, None], setup, crowded * requests, QUANTILES).T
        shared_seconds = self.file_bytes * self.files / (capacity.shared or math.inf)
        return np.maximum(slowest, max(self.client_seconds(), shared_seconds)) + self.overhead * (used > 1)
