"""A Darshan DXT log as a trace. It has each rank's reads and writes, and nothing else."""

from pathlib import PurePosixPath

import numpy as np

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.wording import counted
from longpole._inputs.format import Format
from longpole._inputs.formats import darshan_log, darshan_text
from longpole._inputs.source import Source
from longpole._inputs.traces.draft import Draft, Thread

_READ_WRITE, _CREATE = 0o2, 0o100
# Each rank counts from its own start, which MPI_Init aligns about this well.
_UNCERTAINTY = 1_000_000
_LARGEST = 2.0**62


def read(source: Source) -> tuple[Draft, list[Caveat]]:
    rows, facts = darshan_log.load(source)
    if facts["trace_unreadable"]:
        raise InputError(str(darshan_log.warnings_about(source.name, facts)[0]))
    if not facts["traced"]:
        raise InputError(
            f"{source.name} has only totals, and no DXT trace of POSIX requests. "
            + darshan_log.how_to_get_requests(facts)
        )
    draft = Draft()
    draft.command, draft.uncertainty = facts["command"].split(), _UNCERTAINTY
    numbers = (rows["rank"], rows["offset"], rows["bytes"], rows["start"] * 1e9, rows["seconds"] * 1e9)
    texts = ([facts["names"][label][code] for code in rows[label]] for label in ("host", "path", "op"))
    columns = (
        np.clip(np.nan_to_num(column), 0, _LARGEST / 2).astype(np.int64).tolist() for column in numbers
    )

    ranks: dict[int, Thread] = {}
    handles: dict[tuple[int, str], int] = {}
    is_input: dict[str, bool] = {}
    for host, path, op, rank, offset, size, start, length in zip(*texts, *columns, strict=True):
        if rank not in ranks:
            ranks[rank] = draft.add_rank(host, 1, rank, 0)
        if (rank, path) not in handles:
            handles[rank, path] = next(draft.handles)
            flags = _READ_WRITE | (0 if is_input.setdefault(path, op == "read") else _CREATE)
            opening = {"Open": {"flags": flags, "mode": 0o644, "size": 0}}
            ranks[rank].add(start, start, draft.io(path, handles[rank, path], opening))
        call = {op.title(): {"offset": offset, "length": size, "style": "Positional"}}
        ranks[rank].add(start, start + length, draft.io(path, handles[rank, path], call, size))

    # What follows the job's last request is everyone's computation. Any longer idling was a wait for that.
    last = max(thread.end for thread in ranks.values())
    ending = 0 if facts["partial"] else max(round(min(facts["seconds"] * 1e9, _LARGEST)) - last, 0)
    for thread in ranks.values():
        thread.end += ending
        thread.program = PurePosixPath(draft.command[0]).name if draft.command else ""
    whose = counted(facts["ranks"], "rank")
    whose = whose if len(ranks) == facts["ranks"] else f"{len(ranks):,} of {whose}"
    lacks = Caveat(
        "darshan_lacks",
        f"{source.name} has the reads and writes of {whose}, but no MPI "
        "calls, syncs, metadata calls or stdio. So waiting for another rank counts as computation, and stays "
        "as long on any storage.",
        "For a job whose ranks wait for each other, use longpole trace.",
    )
    return draft, [lacks, *source.warnings, *darshan_log.warnings_about(source.name, facts)]


FORMAT = Format(
    "a Darshan log", lambda file: darshan_log.recognises(file.start), darshan_log.read, trace=read
)
TEXT = Format(
    "the output of Darshan's parser",
    lambda file: darshan_text.recognises(file.head),
    darshan_log.read,
    trace=read,
    advice="Give it to fit or show.",
)
