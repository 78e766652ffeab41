"""A Darshan log, and the text of its parsers."""

import numpy as np

from longpole._base.errors import InputError
from longpole._inputs.darshan import binary, text, trace
from longpole._inputs.darshan.loading import load
from longpole._inputs.darshan.requests import how_to_get_requests, requests_of, shared_files, warnings_about
from longpole._inputs.format import Format
from longpole._inputs.samples.request_rows import coarse_clock
from longpole._inputs.samples.schema import Request, Schema
from longpole._inputs.source import Source
from longpole._inputs.tables.arrays import ArrayTable
from longpole._inputs.tables.cells import make_labels
from longpole._inputs.tables.table import Table, require_column

_NUMBERS = ("rank", "target", "bytes", "offset", "start", "seconds")


def read(source: Source, request: Request) -> tuple[Table, Schema]:
    name, log = source.name, load(source, traced=True)
    columns, hosts, is_traced = requests_of(log)
    if not len(columns["seconds"]):
        reason = "only totals over all ranks" if shared_files(log) else "no POSIX reads or writes"
        raise InputError(f"{name} holds {reason}. {how_to_get_requests(log)}")
    warnings = [*source.warnings, *warnings_about(name, log, is_traced)]
    if log.is_text and is_traced:
        warnings += coarse_clock(name, columns["seconds"], text.TICK, "The log itself has the exact times.")

    ids, files = np.unique(columns["id"], return_inverse=True)
    table = ArrayTable.of(
        name,
        [
            *((column, columns[column].astype(float)) for column in _NUMBERS),
            ("op", make_labels(["read", "write"], columns["is_write"].astype(np.uint32))),
            ("host", make_labels(hosts, columns["host"])),
            ("path", make_labels([log.paths.get(file, "") for file in ids.tolist()], files)),
        ],
    )
    values = require_column(table, request.column or "seconds")
    return table, Schema(
        values,
        values.unit,
        {kind: require_column(table, kind) for kind in ("op", "bytes")},
        starts=require_column(table, "start"),
        traits={"entries": "requests" if is_traced else "file totals"},
        warnings=tuple(warnings),
    )


FORMAT = Format("a Darshan log", lambda file: binary.recognises(file.start), read, trace=trace.read)
TEXT = Format(
    "the output of Darshan's parser",
    lambda file: text.recognises(file.head),
    read,
    trace=trace.read,
    advice="Give it to fit or show.",
)
