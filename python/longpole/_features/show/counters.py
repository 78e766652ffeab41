"""The summary of a Darshan log from its counters, which also have the time in MPI-IO, stdio and metadata."""

from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np

from longpole._base.activity import Bandwidth
from longpole._base.results import Caveat
from longpole._features.show.result import CriticalPath, FileSummary, RankSummary, Segment, TraceSummary
from longpole._inputs.darshan.counters import Counters

_INTERVALS = 100
# A DXT trace that lacks more of the running time's I/O than this would mislead.
_MOST_UNTRACED = 0.02


def summary_of(name: str, log: Counters) -> TraceSummary:
    ranks, advice = _ranks(log), "For each request, run the job with DXT_ENABLE_IO_TRACE=1."
    message = f"{name} has only counters, so the critical path is taken to be the rank with the most I/O."
    calls = log.requests.sum() + log.opens.sum() + log.stats.sum() + log.syncs.sum()
    return TraceSummary(
        seconds=log.running_time,
        bytes_read=sum(map(int, log.bytes[0])),
        bytes_written=sum(map(int, log.bytes[1])),
        bandwidth=_bandwidth(log),
        response_times={},
        trace=name,
        command=tuple(log.command),
        exit_code=None,
        events=int(calls),
        nodes=log.ranks,
        hosts=(),
        dependencies=0,
        origins=dict.fromkeys(("mpi", "file", "process", "channel", "throttling"), 0),
        waited_for=None,
        ranks=ranks,
        files=_files(log),
        critical_path=_busiest_rank(log),
        warnings=(Caveat("counters_only", message, advice), *log.warnings),
    )


def completed(summary: TraceSummary, log: Counters) -> TraceSummary:
    """A DXT trace's summary, with the counters' times if it lacks much of them."""
    if log.io_seconds - summary.critical_path.io_seconds <= _MOST_UNTRACED * log.running_time:
        return summary
    traced = {rank.name: rank for rank in summary.ranks}
    ranks = [
        replace(rank, host=traced[rank.name].host, events=traced[rank.name].events)
        for rank in _ranks(log)
        if rank.name in traced
    ]
    return replace(summary, ranks=tuple(ranks), waited_for=None, critical_path=_busiest_rank(log))


def _busiest_rank(log: Counters) -> CriticalPath:
    whole = Segment(f"rank{log.io_by_rank.argmax()}", 0, log.running_time)
    return CriticalPath(log.running_time - log.io_seconds, log.io_seconds, 0, (whole,))


def _ranks(log: Counters) -> tuple[RankSummary, ...]:
    program, busiest = PurePosixPath(*log.command[:1]).name, log.io_by_rank.argmax()
    events = log.spread(log.requests.sum(axis=0), log.bytes.sum(axis=0), log.slowest_bytes)
    columns = zip(np.round([events, *log.bytes_by_rank()]).T.tolist(), log.io_by_rank.tolist(), strict=True)
    return tuple(
        RankSummary(
            name=f"rank{rank}",
            host="",
            program=program,
            events=int(count),
            bytes_read=int(read),
            bytes_written=int(written),
            compute_seconds=log.running_time - seconds,
            io_seconds=seconds,
            waiting_seconds=0,
            awaited_seconds=0,
            critical_seconds=log.running_time if rank == busiest else 0,
        )
        for rank, ((count, read, written), seconds) in enumerate(columns)
    )


def _files(log: Counters) -> tuple[FileSummary, ...]:
    columns = (*log.bytes, *log.requests, log.seconds.sum(axis=0))
    rows = np.array([np.bincount(log.file, column, len(log.paths)) for column in columns]).T.tolist()
    files = (
        FileSummary(path, int(read), int(written), int(reads), int(writes), seconds)
        for path, (read, written, reads, writes, seconds) in zip(log.paths, rows, strict=True)
    )
    return tuple(sorted(files, key=lambda file: -file.io_seconds))


def _bandwidth(log: Counters) -> Bandwidth:
    """A record's bytes are spread evenly from its first request to its last."""
    edges, spans = np.linspace(0, log.running_time, _INTERVALS + 1), np.maximum(log.last - log.first, 1e-9)
    done = np.array([(log.bytes * ((edge - log.first) / spans).clip(0, 1)).sum(axis=1) for edge in edges])
    read, written = (np.diff(done, axis=0) / edges[1]).T.tolist()
    return Bandwidth(float(edges[1]), tuple(read), tuple(written))
