"""The way in for a trace: our own folder, or another tool's file, which is converted for the occasion."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from longpole import _native
from longpole._base.errors import InputError
from longpole._base.files import StrPath
from longpole._base.folders import FolderSummary, Selection
from longpole._base.results import Caveat

if TYPE_CHECKING:
    from longpole._inputs.darshan.counters import Counters


@contextmanager
def trace_folder(trace: StrPath, within: StrPath | None = None) -> Iterator[tuple[str, tuple[Caveat, ...]]]:
    """A folder that holds the trace during the block, and what the conversion found lacking."""
    name = os.fsdecode(trace)
    parts = sorted(path for pattern in ("*.pfw", "*.pfw.gz") for path in Path(name).glob(pattern))
    if (Path(name).is_dir() and not parts) or not Path(name).exists():
        yield name, ()
        return
    # It needs numpy, which our own traces do without.
    from longpole._inputs.traces.reading import convert

    with tempfile.TemporaryDirectory(prefix="longpole-", dir=within) as folder:
        yield folder, convert(name, Path(folder), parts)


def load_counters(trace: StrPath) -> "Counters | None":
    """None unless it is a Darshan log, or the text of its counters."""
    if not Path(name := os.fsdecode(trace)).is_file():
        return None
    from longpole._inputs.darshan import binary
    from longpole._inputs.darshan.counters import counters_of

    # A log as Darshan wrote it is read without loading every format, which takes longer than the rest.
    with suppress(OSError, binary.UnknownVersionError), Path(name).open("rb") as file:
        if binary.recognises(start := file.read(16)):
            return counters_of(name, binary.read(name, start + file.read()))
    from longpole._inputs.traces.reading import logged_counters

    return logged_counters(name)


def load_graph(
    trace: StrPath, selection: Selection = "everything"
) -> tuple[_native.Graph, tuple[Caveat, ...]]:
    with trace_folder(trace) as (folder, caveats):
        try:
            return _native.Graph(folder, json.dumps(selection)), caveats
        except _native.BadTrace as error:
            raise InputError(f"{error}.") from None


def folders_of(graph: _native.Graph) -> tuple[FolderSummary, ...]:
    return msgspec.json.decode(graph.folders(), type=tuple[FolderSummary, ...])
