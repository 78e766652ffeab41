import json
import os
from collections.abc import Sequence
from dataclasses import replace

import msgspec

from longpole._base.folders import FolderSummary
from longpole._base.options import takes
from longpole._base.outputs import CALL_LIST, TIMELINE, TRACE_SAMPLES, check_outputs, open_output
from longpole._base.sample_file import cell, header_text
from longpole._base.trace_warnings import TraceWarnings
from longpole._features.show.options import ShowOptions
from longpole._features.show.result import MountSummary, TraceSummary
from longpole._inputs.traces.opening import load_counters, load_graph


@takes(ShowOptions)
def show(options: ShowOptions) -> TraceSummary:
    """Summarises the trace in the folder ``trace``: by rank, by file, and along its critical path.

    ``text`` lists every call, with COMPUTE, SIGNAL and WAIT between them, and may be an open binary file.
    It, ``timeline`` and ``samples`` are compressed if their names end in ``.gz``.
    """
    folder, text = os.fsdecode(options.trace), options.text
    text_path = text if isinstance(text, str | os.PathLike) else None
    check_outputs(
        {CALL_LIST: text_path, TIMELINE: options.timeline, TRACE_SAMPLES: options.samples},
        [folder],
        options.force,
    )
    if (log := load_counters(folder)) is None:
        return _of_trace(folder, options)
    # It needs numpy, which our own traces do without.
    from longpole._features.show import counters

    if log.has_requests or any(output is not None for output in (text, options.timeline, options.samples)):
        return counters.completed(_of_trace(folder, options), log)
    return counters.summary_of(folder, log)


def _of_trace(folder: str, options: ShowOptions) -> TraceSummary:
    (graph, caveats), text = load_graph(folder), options.text
    found = json.loads(graph.summary())
    summary = msgspec.convert(found | {"trace": folder, "waited_for": None}, TraceSummary)
    if isinstance(text, str | os.PathLike):
        with open_output(CALL_LIST, text, [folder], options.force) as out:
            graph.write_text(out)
    elif text is not None:
        graph.write_text(text)
    if options.timeline is not None:
        with open_output(TIMELINE, options.timeline, [folder], options.force) as out:
            graph.write_timeline(out)
    if options.samples is not None:
        with open_output(TRACE_SAMPLES, options.samples, [folder], options.force) as out:
            out.write(header_text({"pattern": "trace"}).encode())
            graph.write_samples(out, list(map(cell, summary.hosts)), list(map(cell, graph.paths)))
    awaited = max(summary.ranks, key=lambda rank: rank.awaited_seconds, default=None)
    looping = sum(loader.seconds for loader in summary.loaders)
    return replace(
        summary,
        waiting_for_data=sum(one.waiting_seconds for one in summary.loaders) / looping if looping else None,
        files=tuple(sorted(summary.files, key=lambda file: -file.io_seconds)),
        mounts=_by_mount(summary.folders),
        is_blind=bool(found["trace_warnings"]["blinding"]),
        waited_for=awaited.name if awaited and awaited.awaited_seconds else None,
        warnings=(
            *caveats,
            *msgspec.convert(found["trace_warnings"], TraceWarnings).caveats(summary.seconds),
        ),
    )


def _by_mount(folders: Sequence[FolderSummary]) -> tuple[MountSummary, ...]:
    def total(mount: str) -> MountSummary:
        inside = [folder for folder in folders if folder.mount == mount]
        sums = ((one.files, one.calls, one.bytes_read, one.bytes_written, one.io_seconds) for one in inside)
        return MountSummary(mount, *map(sum, zip(*sums, strict=True)))

    mounts = map(total, dict.fromkeys(folder.mount for folder in folders))
    return tuple(sorted(mounts, key=lambda mount: -mount.io_seconds))
