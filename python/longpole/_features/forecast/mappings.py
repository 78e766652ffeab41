"""What mapped files ask of the storage, and the probe's calls that measure it."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from longpole._features.forecast.workload import Demand
from longpole._features.probe.options import MAPPED_OPS, Step

# Linux's by default, for samples that were not taken for the trace.
_WINDOW = 128 << 10
_FAULT_AROUND = 64 << 10
_PAGE, _LARGEST = 4096, 16 << 20
# Filling a mapping is measured at one size, as its time is in proportion to that.
_FILL = 2 << 20
# The probe's file holds the first fault at one distance, the second at two, and ends at three.
_BLOCKS_OF_A_NEAR_FAULT = 3


def mapping_steps(demands: Sequence[Demand]) -> Iterator[Step]:
    alike: dict[tuple[str, int], list[Demand]] = defaultdict(list)
    for demand in demands:
        if demand.op in MAPPED_OPS:
            size = _FILL if demand.op == "map-write" else min(max(demand.size, _PAGE), _LARGEST)
            alike[demand.op, round(math.log2(size))].append(demand)
    for (op, power), own in alike.items():
        count, total = sum(one.count for one in own), sum(one.bytes for one in own)
        if op.startswith("fault"):
            blocks = _BLOCKS_OF_A_NEAR_FAULT if op == "fault-near" else None
            yield Step(op, 1 << power, 1, cache="keep", habit="kept", per_file=blocks, uses=count)
        else:
            size = _FILL if op == "map-write" else min(math.ceil(total / count / _PAGE) * _PAGE, _LARGEST)
            yield Step(op, size, 1, cache="keep", habit="fresh", uses=total / size)


def as_stream(demand: Demand) -> Demand:
    """A pass reads window by window, however many pages each fault mapped where it was traced."""
    if demand.op != "fault-stream":
        return demand
    count = math.ceil(demand.bytes / _FAULT_AROUND)
    return replace(
        demand, op="read", way="direct", pattern="streams", count=count, bytes=count * _FAULT_AROUND
    )


def as_plain_calls(demand: Demand) -> Demand:
    """What stands in where no mapping was measured."""
    if demand.op == "fault-near" and 2 * demand.size < _WINDOW:
        return replace(demand, op="read", bytes=demand.count * _PAGE)
    if demand.op.startswith("fault"):
        size = min(demand.size, _WINDOW) if demand.op == "fault" else _WINDOW
        return replace(demand, op="read", way="direct", bytes=demand.count * size)
    return replace(demand, op=demand.op.removeprefix("map-"))
