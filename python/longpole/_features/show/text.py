"""A trace in words and tables."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from longpole._base.activity import ResponseTimes
from longpole._base.units import format_size, format_value
from longpole._base.wording import counted, printable
from longpole._features.show.file_text import costliest, file_tables, place_tables, sizes
from longpole._features.show.result import LoaderSummary, RankSummary, TraceSummary
from longpole._features.show.throttling_text import account
from longpole._render.blocks import Block, Section, Table, Text
from longpole._render.phrases import percent

SHOWN = 10
KINDS = ("read", "write", "sync", "open", "close", "metadata")

_ORIGINS = {
    "mpi": "MPI",
    "file": "files",
    "process": "starts and ends",
    "channel": "pipes, sockets and locks",
    "throttling": "throttling",
}
_NAMED_SEGMENTS = 8
_LONGEST_COMMAND = 70
_LONGEST_PATH = 56


def summary(trace: TraceSummary) -> list[Block]:
    return [Section(title(trace), [*answer(trace), *tables(trace, SHOWN, _LONGEST_PATH)])]


def answer(trace: TraceSummary) -> list[Block]:
    blocks: list[Block] = [Text(_overview(trace)), Text(" ".join(_findings(trace)))]
    if trace.waiting_for_data is not None:
        blocks.append(Text(_waiting_for_data(trace.waiting_for_data, trace.loaders)))
    return [*blocks, Text(account(trace.throttling))] if trace.throttling else blocks


def tables(trace: TraceSummary, most: int, longest_path: int | None = None) -> Iterator[Table]:
    if trace.ranks:
        yield _ranks(trace, most)
    yield from place_tables(trace.mounts, trace.folders, most, longest_path)
    yield from file_tables(trace.files, most, longest_path)
    if trace.response_times:
        yield _response_times(trace.response_times)


def title(trace: TraceSummary) -> str:
    command = printable(shlex.join(trace.command) or trace.trace)
    return (
        f"{command[:_LONGEST_COMMAND]}{'...' * (len(command) > _LONGEST_COMMAND)}: {duration(trace.seconds)}"
    )


def duration(seconds: float) -> str:
    return format_value(seconds, "s")


def _overview(trace: TraceSummary) -> str:
    origins = [f"{trace.origins[key]:,} from {name}" for key, name in _ORIGINS.items() if trace.origins[key]]
    found = f"Dependencies: {', '.join(origins)}." if origins else "It has no dependencies."
    found = found if trace.hosts else "Counters show no dependencies."
    hosts = f" on {counted(len(trace.hosts), 'host')}" if trace.hosts else ""
    return (
        f"{counted(trace.events, 'event')} of {counted(trace.nodes, 'task')}{hosts}. "
        f"It read {format_size(trace.bytes_read)} and wrote "
        f"{format_size(trace.bytes_written)} in {counted(len(trace.files), 'file')}. {found}"
    )


def _findings(trace: TraceSummary) -> Iterator[str]:
    if trace.is_blind:
        yield "The trace lacks too much to say where the time went: unseen I/O counts as computation below."
        return
    path = trace.critical_path
    parts = {"I/O": path.io_seconds, "computation": path.compute_seconds, "unexplained": path.waiting_seconds}
    total = sum(parts.values()) or 1.0
    shares = [f"{percent(time / total)} {name}" for name, time in parts.items() if time]
    yield f"The critical path is {', '.join(shares) or 'empty'}."
    tasks = [task for task, _ in groupby(leg.node for leg in path.legs if leg.end - leg.start > total / 200)]
    if 1 < len(tasks) <= _NAMED_SEGMENTS:
        yield f"It runs through {' → '.join(tasks)}."
    elif len(trace.ranks) > 1:
        most = max(trace.ranks, key=lambda rank: rank.critical_seconds)
        yield f"{percent(most.critical_seconds / total)} of it lies on {most.name}."
    for rank in (rank for rank in trace.ranks if rank.name == trace.waited_for):
        waiting = sum(other.waiting_seconds for other in trace.ranks)
        yield (
            f"The others waited longest for {rank.name} on {printable(rank.host)}: "
            f"{duration(rank.awaited_seconds)} of their {duration(waiting)}."
        )
    yield from costliest(trace.files)


def _waiting_for_data(share: float, loaders: Sequence[LoaderSummary]) -> str:
    worst = max(loaders, key=lambda loader: loader.waiting_seconds)
    details = (
        f"{duration(worst.waiting_seconds)} of {duration(worst.seconds)}, over {worst.batches:,} batches "
        f"from {counted(worst.workers, 'worker')}."
    )
    if len(loaders) == 1:
        return f"The loop in {worst.task} waited for data {percent(share)} of its time: {details}"
    return (
        f"{len(loaders):,} loops waited for data {percent(share)} of their time. "
        f"That in {worst.task} waited longest: {details}"
    )


def most_telling(ranks: Sequence[RankSummary], most: int) -> list[RankSummary]:
    """In their own order."""
    by_weight = sorted(ranks, key=lambda rank: -(rank.critical_seconds + rank.io_seconds))
    chosen = {rank.name for rank in by_weight[:most]}
    return [rank for rank in ranks if rank.name in chosen]


def _ranks(trace: TraceSummary, most: int) -> Table:
    def row(rank: RankSummary) -> list[str]:
        times = rank.compute_seconds, rank.io_seconds, rank.waiting_seconds, rank.awaited_seconds
        place = rank.host if len(trace.hosts) > 1 else rank.program
        return [
            rank.name,
            printable(place),
            *map(duration, times),
            *sizes(rank.bytes_read, rank.bytes_written),
        ]

    place = "host" if len(trace.hosts) > 1 else "program"
    header = ["rank", place, "computation", "I/O", "waiting", "waited for", "read", "written"]
    rows = [row(rank) for rank in most_telling(trace.ranks, most)]
    return Table([header, *rows], "<<>>>>>>").of(len(trace.ranks))


def _response_times(kinds: Mapping[str, ResponseTimes]) -> Table:
    rows = [
        [kind, f"{times.n:,}", *map(duration, (times.mean, times.median, times.p99, times.slowest))]
        for kind in KINDS
        if (times := kinds.get(kind))
    ]
    return Table([["response times", "calls", "mean", "median", "p99", "slowest"], *rows], "<>>>>>")
