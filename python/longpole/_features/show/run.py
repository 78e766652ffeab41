import json
import os
from dataclasses import replace
from typing import BinaryIO

import msgspec

from longpole._base.files import StrPath
from longpole._base.outputs import CALL_LIST, TIMELINE, TRACE_SAMPLES, check_outputs, open_output
from longpole._features.show.doubts import Doubts
from longpole._features.show.exports import write_samples
from longpole._features.show.result import TraceSummary
from longpole._inputs.traces.opening import load_graph


def show(
    trace: StrPath,
    *,
    text: StrPath | BinaryIO | None = None,
    timeline: StrPath | None = None,
    samples: StrPath | None = None,
    force: bool = False,
) -> TraceSummary:
    """Summarises the trace in the folder ``trace``: by rank, by file, and along its critical path.

    It can also write three files, compressed if their names end in ``.gz``. ``text`` lists every call, with
    COMPUTE, SIGNAL and WAIT between them, and may be an open binary file. ``timeline`` is for Perfetto.
    ``samples`` has the response times of reads and writes, for ``fit``. Each replaces only an earlier file
    of its kind, unless ``force`` is given.
    """
    folder = os.fsdecode(trace)
    text_path = text if isinstance(text, str | os.PathLike) else None
    check_outputs({CALL_LIST: text_path, TIMELINE: timeline, TRACE_SAMPLES: samples}, [folder], force)
    graph, caveats = load_graph(folder)
    found = json.loads(graph.summary())
    summary = msgspec.convert(found | {"trace": folder, "waited_for": None}, TraceSummary)
    if isinstance(text, str | os.PathLike):
        with open_output(CALL_LIST, text, [folder], force) as out:
            graph.write_text(out)
    elif text is not None:
        graph.write_text(text)
    if timeline is not None:
        with open_output(TIMELINE, timeline, [folder], force) as out:
            graph.write_timeline(out)
    if samples is not None:
        with open_output(TRACE_SAMPLES, samples, [folder], force) as out:
            write_samples(graph, summary, out)
    awaited = max(summary.ranks, key=lambda rank: rank.awaited_seconds, default=None)
    return replace(
        summary,
        waited_for=awaited.name if awaited and awaited.awaited_seconds else None,
        warnings=(*caveats, *msgspec.convert(found["doubts"], Doubts).warnings(summary.seconds)),
    )
