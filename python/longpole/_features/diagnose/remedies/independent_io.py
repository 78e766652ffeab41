"""Ranks that each move their own small pieces of one file: move them collectively."""

import numpy as np

from longpole._features.diagnose.background import phases
from longpole._features.diagnose.calls import Calls, Op, numbered, sums
from longpole._features.diagnose.merging import buffered, fewer_requests, in_company, merged, scattered
from longpole._features.diagnose.prices import Prices
from longpole._features.diagnose.remedy import Reduction, Remedy, Rewrite, logged, traced
from longpole._inputs.darshan.counters import READ, WRITE, Counters

_ADVICE = (
    "Move each burst in one collective call: MPI_File_write_at_all or MPI_File_read_at_all with a file view, "
    "H5Pset_dxpl_mpio(list, H5FD_MPIO_COLLECTIVE) in HDF5, or `with dataset.collective:` in h5py. If the "
    "calls are collective already, set the hints romio_cb_write=enable and romio_cb_read=enable, or "
    "with Open MPI run mpirun --mca fcoll vulcan."
)


def rewrite(calls: Calls, prices: Prices) -> Rewrite | None:
    is_rank, after, changed = calls.ranks[1] >= 0, calls, []
    for op in (Op.READ, Op.WRITE):
        rows = np.sort(scattered(calls, op)[0])
        rows = rows[calls.is_shared[calls.file[rows]] & is_rank[calls.task[rows]]]
        if not len(rows):
            continue
        # The pieces make large requests only if together they fill their part of the file.
        files, offsets = calls.file[rows], calls.offset[rows]
        lowest, highest = np.full(len(calls.paths), np.inf), np.zeros(len(calls.paths))
        np.minimum.at(lowest, files, offsets.astype(float))
        np.maximum.at(highest, files, offsets.astype(float))
        rows = rows[(2 * sums(files, calls.bytes[rows], len(calls.paths)) > highest - lowest)[files]]
        bursts = numbered(phases(calls, rows), calls.file[rows])
        rows, groups = in_company(rows, buffered(calls, rows, bursts))
        if len(rows):
            after = merged(after, rows, groups, prices)
            changed.append(rows)
    if not changed:
        return None
    rows = np.concatenate(changed)
    message = f"{traced('request', calls, rows)}, each for a rank's own piece of a shared file."
    return Rewrite(after, rows, message, _ADVICE)


def reduce(log: Counters, prices: Prices) -> Reduction | None:
    seconds, messages = log.seconds.copy(), []
    for side, noun in ((READ, "read"), (WRITE, "write")):
        jumps = (log.requests[side] - log.consecutive[side]) * ((log.users > 1) & ~log.is_collective)
        records, times = fewer_requests(log, side, jumps, prices)
        seconds[side, records] = times
        messages += [logged(noun, log, side, records)] if len(records) else []
    if not messages:
        return None
    return Reduction(
        seconds, f"{' and '.join(messages)}, each for a rank's own piece of a shared file.", _ADVICE
    )


REMEDY = Remedy("independent_io", rewrite, reduce)
