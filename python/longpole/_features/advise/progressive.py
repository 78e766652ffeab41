"""A progressive layout, for a directory that also gets smaller files than the job's."""

from dataclasses import replace

from longpole._features.advise.capacity import Capacity
from longpole._features.advise.layouts import JobShape, Layout
from longpole._features.advise.sweep import Sweep

_TOLERANCE = 1.1
_STEP = 4


def components(best: Layout, job: JobShape, sweep: Sweep, capacity: Capacity) -> list[tuple[int, int]]:
    """Where each component before the last ends, and its stripe count. The last has the ``best`` layout.

    A file of each length gets the fewest stripes that cost it no more than 10% in the median.
    """
    ends: dict[int, int] = {}
    count, end = 1, best.size
    while count < best.count and end * _STEP <= job.file_bytes:
        shorter = replace(job, file_bytes=end)
        counts = sorted({min(count << power, best.count, end // best.size) for power in range(12)})
        medians = [shorter.seconds(Layout(one, best.size), sweep, capacity)[0, 0] for one in counts]
        count = next(
            one for one, time in zip(counts, medians, strict=True) if time <= _TOLERANCE * min(medians)
        )
        if count < best.count:
            ends[count] = end
        end *= _STEP
    return [(end, count) for count, end in ends.items()]
