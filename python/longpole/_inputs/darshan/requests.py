"""A log's requests: each from its DXT trace, or without one, each rank's totals on each file.

They are those of the POSIX layer. MPI-IO and HDF5 pass through it, so theirs would count twice.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from longpole._base.results import Caveat
from longpole._base.samples import Floats
from longpole._base.wording import counted
from longpole._inputs.darshan.loading import USE_PARSERS
from longpole._inputs.darshan.log import Columns, Log, target_of


class Requests(NamedTuple):
    columns: Columns
    """``id``, ``rank``, ``host``, ``is_write``, ``offset``, ``bytes``, ``start``, ``seconds``, ``target``."""
    hosts: list[str]
    is_traced: bool


def requests_of(log: Log) -> Requests:
    calls, hosts = log.trace("POSIX")
    if not len(calls):
        return Requests(_totals(log), [""], False)
    # The log is ordered by file, but dependence between samples shows only in order of time.
    calls = calls[np.argsort(calls["start"], kind="stable")]
    columns = {name: calls[name] for name in calls.dtype.names or ()}
    if log.layouts:
        lasts = calls["offset"] + np.maximum(calls["bytes"] - 1, 0)
        columns["target"] = _targets(log, calls["id"], calls["offset"], lasts)
    return Requests(columns | {"seconds": calls["end"] - calls["start"]}, hosts, True)


def _both(log: Log, name: str, write: str = "WRITE") -> Floats:
    """A row for each POSIX record, with the counter for its writes and for its reads."""
    posix = log.layers["POSIX"]
    missing = np.full(len(posix["ID"]), np.nan)
    return np.array([posix.get(name.format(side), missing) for side in (write, "READ")], float).T


def _totals(log: Log) -> Columns:
    posix, seconds = log.layers["POSIX"], np.nan_to_num(_both(log, "F_{}_TIME"))
    kept = ((_both(log, "{}S") > 0) | (seconds > 0)) & (posix["RANK"] >= 0)[:, None]
    records, sides = np.nonzero(kept)
    files, nothing = posix["ID"][records], np.zeros(len(records), np.uint32)
    return {
        "id": files,
        "rank": posix["RANK"][records],
        "host": nothing,
        "is_write": sides == 0,
        "offset": nothing + np.nan,
        "bytes": _both(log, "BYTES_{}", "WRITTEN")[kept],
        "start": np.nan_to_num(_both(log, "F_{}_START_TIMESTAMP")[kept]),
        "seconds": seconds[kept],
        "target": _targets(log, files, nothing, np.nan_to_num(_both(log, "MAX_BYTE_{}", "WRITTEN")[kept])),
    }


def _targets(log: Log, *ranges: NDArray[np.generic]) -> Floats:
    """From the files, and the first and the last bytes."""
    rows = zip(*(column.tolist() for column in ranges), strict=True)
    return np.array([target_of(log.layouts.get(file, ()), first, last) for file, first, last in rows], float)


def shared_files(log: Log) -> int:
    """How many have only sums over all ranks."""
    return int(((log.layers["POSIX"]["RANK"] < 0) & (_both(log, "{}S") > 0).any(axis=1)).sum())


def how_to_get_requests(log: Log) -> str:
    if "DXT_POSIX" not in log.unreadable:
        return "To log each request, run the job with DXT_ENABLE_IO_TRACE=1."
    if log.is_text:
        return "For each request, give the log itself, or the output of darshan-dxt-parser."
    return f"Its DXT trace is of an unknown version. {USE_PARSERS}"


def warnings_about(name: str, log: Log, is_traced: bool) -> Iterator[Caveat]:
    if not is_traced:
        message = f"{name}: each sample is one rank's total time on one file, not a request."
        yield Caveat("totals_not_requests", message, how_to_get_requests(log))
    if ("DXT_POSIX" if is_traced else "POSIX") in log.incomplete:
        message = (
            f"{name}: Darshan ran out of memory, so only the earlier part of the job's I/O is in the log."
        )
        # DXT has memory of its own, 1 KiB for each record, which DARSHAN_MODMEM does not enlarge.
        setting = "MAX_RECORDS 65536 DXT_POSIX,DXT_MPIIO" if is_traced else "MAX_RECORDS 16384 POSIX,MPI-IO"
        advice = f'Put "{setting}" in a file that DARSHAN_CONFIG_PATH names'
        yield Caveat("partial_log", message, advice + ("." if is_traced else ", and raise DARSHAN_MODMEM."))
    if not is_traced and (count := shared_files(log)):
        files = counted(count, "shared file")
        yield Caveat("shared_files", f"{name}: left out {files}, logged only as sums over all ranks.")
