"""A trace's reads and writes as a sample file. It can be far larger than memory, so it is streamed."""

from typing import BinaryIO
from urllib.parse import quote

from longpole import _native
from longpole._base.sample_file import COLUMNS, SIGNATURE, VERSION
from longpole._features.show.result import TraceSummary


def write_samples(graph: _native.Graph, summary: TraceSummary, out: BinaryIO) -> None:
    out.write(f'{SIGNATURE} {VERSION}\n# pattern: "trace"\n{",".join(COLUMNS)}\n'.encode())
    graph.write_samples(out, [_cell(host) for host in summary.hosts], [_cell(path) for path in graph.paths])


def _cell(name: str) -> str:
    """Percent-encoded, so that it is neither a comment nor a formula."""
    text = quote(name)
    return f"%2D{text[1:]}" if text.startswith("-") else text
