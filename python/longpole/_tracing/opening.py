"""The way in for a trace: our own folder, or another tool's file, which is converted for the occasion."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from longpole import _native
from longpole._base.errors import InputError
from longpole._base.files import StrPath
from longpole._base.results import Caveat


@contextmanager
def trace_folder(trace: StrPath, within: StrPath | None = None) -> Iterator[tuple[str, tuple[Caveat, ...]]]:
    """A folder that holds the trace during the block, and what the conversion found lacking."""
    name = os.fsdecode(trace)
    if Path(name).is_dir() or not Path(name).exists():
        yield name, ()
        return
    from longpole._inputs.traces.reading import (
        convert,  # it needs numpy, unlike our own traces  # it needs numpy, which our own traces do without
    )

    with tempfile.TemporaryDirectory(prefix="longpole-", dir=within) as folder:
        yield folder, convert(name, Path(folder))


def load_graph(trace: StrPath) -> tuple[_native.Graph, tuple[Caveat, ...]]:
    with trace_folder(trace) as (folder, caveats):
        try:
            return _native.Graph(folder), caveats
        except _native.BadTrace as error:
            raise InputError(f"{error}.") from None
