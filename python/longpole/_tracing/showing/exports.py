"""The files that ``show`` writes. They can be far larger than memory, so they are streamed."""

import gzip
import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO, cast
from urllib.parse import quote

from longpole import _native
from longpole._base.errors import InputError, LongpoleError
from longpole._base.files import StrPath, check_destination
from longpole._base.sample_file import COLUMNS, SIGNATURE, VERSION
from longpole._tracing.showing.result import TraceSummary

Output = StrPath | BinaryIO


def check_outputs(trace: str, outputs: Sequence[Output | None]) -> None:
    paths = [check_destination(one).resolve() for one in outputs if isinstance(one, str | os.PathLike)]
    for path in paths:
        if paths.count(path) > 1:
            raise InputError(f"{path} is named for two outputs. Choose another name for one.")
        is_ours = path.name == "trace.json" or path.suffix == ".events"
        if Path(trace).resolve() in (path, is_ours and path.parent):
            raise InputError(f"{path} is part of the trace, and would be overwritten. Choose another name.")


@contextmanager
def opened(output: Output) -> Iterator[BinaryIO]:
    """A file appears under its name only when it is whole."""
    if not isinstance(output, str | os.PathLike):
        yield output
        return
    path = Path(output)
    is_device = path.exists() and not path.is_file()
    partial = path.resolve().with_name(f".longpole-{secrets.token_hex(6)}.part")
    try:
        with (path if is_device else partial).open("wb") as file:
            packs = path.suffix == ".gz"
            with gzip.GzipFile("", "wb", 3, file) if packs else nullcontext(file) as out:
                yield cast(BinaryIO, out)
        if not is_device:
            partial.replace(path.resolve())
    except OSError as error:
        raise LongpoleError(f"cannot write {path}: {error.strerror}.") from error
    finally:
        partial.unlink(missing_ok=True)


def write_samples(graph: _native.Graph, summary: TraceSummary, out: BinaryIO) -> None:
    out.write(f'{SIGNATURE} {VERSION}\n# pattern: "trace"\n{",".join(COLUMNS)}\n'.encode())
    graph.write_samples(out, [_cell(host) for host in summary.hosts], [_cell(path) for path in graph.paths])


def _cell(name: str) -> str:
    """Percent-encoded, so that it is neither a comment nor a formula."""
    text = quote(name)
    return f"%2D{text[1:]}" if text.startswith("-") else text
