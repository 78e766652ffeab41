import json
import os
from dataclasses import replace
from typing import BinaryIO

import msgspec

from longpole._base.files import StrPath
from longpole._tracing.doubts import Doubts
from longpole._tracing.opening import load_graph
from longpole._tracing.showing.exports import check_outputs, opened, write_samples
from longpole._tracing.showing.result import TraceSummary


def show(
    trace: StrPath,
    *,
    text: StrPath | BinaryIO | None = None,
    timeline: StrPath | None = None,
    samples: StrPath | None = None,
) -> TraceSummary:
    """Summarises the trace in the folder ``trace``: by rank, by file, and along its critical path.

    It can also write three files, compressed if their names end in ``.gz``. ``text`` lists every call, with
    COMPUTE, SIGNAL and WAIT between them, and may be an open binary file. ``timeline`` is for Perfetto.
    ``samples`` has the response times of reads and writes, for ``fit``.
    """
    folder = os.fsdecode(trace)
    check_outputs(folder, [text, timeline, samples])
    graph, caveats = load_graph(folder)
    found = json.loads(graph.summary())
    summary = msgspec.convert(found | {"trace": folder, "waited_for": None}, TraceSummary)
    if text is not None:
        with opened(text) as out:
            graph.write_text(out)
    if timeline is not None:
        with opened(timeline) as out:
            graph.write_timeline(out)
    if samples is not None:
        with opened(samples) as out:
            write_samples(graph, summary, out)
    awaited = max(summary.ranks, key=lambda rank: rank.awaited_seconds, default=None)
    return replace(
        summary,
        waited_for=awaited.name if awaited and awaited.awaited_seconds else None,
        warnings=(*caveats, *msgspec.convert(found["doubts"], Doubts).warnings(summary.seconds)),
    )
