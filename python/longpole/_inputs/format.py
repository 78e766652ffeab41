"""What a format is, and what it is given to look at."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from longpole._base.errors import InputError
from longpole._base.read_options import ReadOptions
from longpole._base.results import Caveat
from longpole._inputs.runs.draft import Draft as RunDraft
from longpole._inputs.runs.result import Reading
from longpole._inputs.samples.schema import Request, Schema
from longpole._inputs.source import Source
from longpole._inputs.tables import parquet
from longpole._inputs.tables.table import Column, Table
from longpole._inputs.tables.text import TextTable
from longpole._inputs.traces.draft import Draft


class Input(Source):
    """An open file, which may be a table."""

    format: "Format"
    decimal: str | None = None
    column_chosen = False
    """The user has named a column, so lines like 12,5 are two."""

    @cached_property
    def table(self) -> Table:
        """It can be loaded once. If the file is no table, InputError says why."""
        if parquet.recognises(self.start):
            return self.enter_context(parquet.open_table(self, self.decimal))
        return TextTable(self, self.decimal, self.column_chosen)

    @cached_property
    def columns(self) -> Sequence[Column]:
        """There are none if the file is no table."""
        try:
            return self.table.columns
        except InputError:
            return ()


@dataclass(frozen=True)
class Format:
    """How to recognise and read one kind of file. A command that needs what it does not yield refuses it."""

    name: str
    """It follows "FILE is", as in "fio's latency log"."""
    recognises: Callable[[Input], object]
    """By ``name``, ``start``, ``head`` and ``columns``. It is asked about every file, so it must be quick."""
    samples: Callable[[Input, Request], tuple[Table, Schema]] | None = None
    runs: Callable[[Input, ReadOptions], Reading] | None = None
    """Not needed for a report that a ``Reader`` finds."""
    trace: Callable[[Input], tuple[Draft, list[Caveat]]] | None = None
    tool: str | None = None
    """Without ``runs``, the samples are summed up as one run of this tool."""
    summary: Callable[[Input], RunDraft] | None = None
    """That run, where the log holds more than the samples' times."""
    beside_report: bool = False
    """The tool writes it beside its report of the same run, so in a folder it is no run of its own."""
    advice: str = ""
    """What to do instead, where it is refused."""

    def refusal(self, name: str, lacking: str) -> InputError:
        return InputError(
            f"{name} is {self.name}, in which longpole finds no {lacking}. {self.advice}".strip()
        )


def table_in(name: str, text: str) -> Table:
    """For a format that has cut a table out of its file."""
    return TextTable(Source(name, io.BytesIO(text.encode())))
