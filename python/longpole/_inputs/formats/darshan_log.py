"""Darshan logs. Darshan's C library may crash or print on a damaged one, so it runs in a child process."""

import importlib.util
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.wording import counted, shorten
from longpole._inputs.formats import darshan_text
from longpole._inputs.samples.request_rows import coarse_clock
from longpole._inputs.samples.schema import Request, Schema
from longpole._inputs.source import Source, decode
from longpole._inputs.tables import cells
from longpole._inputs.tables.arrays import ArrayTable
from longpole._inputs.tables.table import Table, require_column
from longpole._process.child import run

_MAGIC = 6567223
_TIME_LIMIT = 600
_SITE = "put the site's darshan-parser and darshan-dxt-parser on the PATH"
_NEWER_TRACE = "Invalid DXT POSIX module version"


def recognises(start: bytes) -> bool:
    """The magic number follows eight bytes of version, in the byte order of the machine that wrote it."""
    return start[8:16] in (_MAGIC.to_bytes(8, "little"), _MAGIC.to_bytes(8, "big"))


def load(source: Source, counters: bool = False) -> tuple[dict[str, Any], dict[str, Any]]:
    """The columns of the rows, and facts about the log. The site's parsers read what the package cannot.

    With ``counters``, the columns are those of the log's counters instead.
    """
    if not recognises(source.start):
        return darshan_text.load(source, counters)
    try:
        columns, facts = _load_by_package(source, counters)
    except InputError:
        loaded = None if counters else _load_by_parser(source, "darshan-dxt-parser")
        if loaded := loaded or _load_by_parser(source, "darshan-parser", counters):
            return loaded
        raise
    return (facts["trace_unreadable"] and _load_by_parser(source, "darshan-dxt-parser")) or (columns, facts)


def _load_by_package(source: Source, counters: bool) -> tuple[dict[str, Any], dict[str, Any]]:
    name = source.name
    if not importlib.util.find_spec("darshan"):
        raise InputError(f"{name} is a Darshan log. To read it: pip install 'longpole[darshan]', or {_SITE}.")
    with tempfile.TemporaryDirectory(prefix="longpole-") as folder:
        _run_child(name, source.as_file(), Path(folder), "counters" if counters else "requests")
        facts = json.loads((Path(folder) / "facts.json").read_text())
        with np.load(Path(folder) / "rows.npz") as saved:
            return dict(saved), facts


def _load_by_parser(
    source: Source, parser: str, counters: bool = False
) -> tuple[dict[str, Any], dict[str, Any]] | None:
    """None if it is not there, fails or finds nothing. Old ones do not know the option."""
    for options in (["--show-incomplete"], []):
        with tempfile.TemporaryFile(prefix="longpole-") as text:
            try:
                done = run([parser, *options, source.as_file()], _TIME_LIMIT, stdout=text)
            except OSError:
                return None
            if not done.process.returncode and b"error" not in done.stderr.lower():
                text.seek(0)
                columns, facts = darshan_text.load(Source(source.name, text), counters)
                return (columns, facts) if facts["traced"] or "dxt" not in parser else None
    return None


def read(source: Source, request: Request) -> tuple[Table, Schema]:
    name, (arrays, facts) = source.name, load(source)
    if not len(arrays["seconds"]):
        reason = "only totals over all ranks" if facts["shared_files"] else "no POSIX reads or writes"
        raise InputError(f"{name} holds {reason}. {how_to_get_requests(facts)}")
    warnings = [*source.warnings, *warnings_about(name, facts)]
    if facts.get("is_text") and facts["traced"]:
        advice = "The darshan package reads the log itself exactly, if it is new enough."
        warnings += coarse_clock(name, arrays["seconds"], darshan_text.TICK, advice)
    for label, names in facts["names"].items():
        arrays[label] = cells.make_labels(names, np.asarray(arrays[label]))

    table = ArrayTable.of(name, list(arrays.items()))
    values = require_column(table, request.column or "seconds")
    return table, Schema(
        values,
        values.unit,
        {kind: require_column(table, kind) for kind in ("op", "bytes")},
        starts=require_column(table, "start"),
        traits={"entries": "requests" if facts["traced"] else "file totals"},
        warnings=tuple(warnings),
    )


def how_to_get_requests(facts: dict[str, Any]) -> str:
    if facts.get("has_trace"):
        return "For each request, give the log itself, or the output of darshan-dxt-parser."
    return "To log each request, run the job with DXT_ENABLE_IO_TRACE=1."


def _run_child(name: str, log: Path, folder: Path, what: str) -> None:
    # Run as a file under -c, so that neither the current folder nor this one can shadow a module.
    script = Path(__file__).with_name("darshan_rows.py")
    start = "import sys; del sys.path[0]; import runpy; runpy.run_path(sys.argv.pop(1), run_name='__main__')"
    argv = [sys.executable, "-c", start, str(script), str(log), str(folder), what]
    try:
        done = run(argv, _TIME_LIMIT)
    except TimeoutError:
        raise InputError(f"{name}: Darshan's library did not finish with it in {_TIME_LIMIT} s.") from None
    # The library reports most damage only by printing, and then behaves as if the log had ended.
    errors = [line for line in decode(bytes(done.stderr)).splitlines() if "error" in line.lower()]
    complaints = [line for line in errors if _NEWER_TRACE not in line]
    if done.process.returncode or complaints:
        cause = shorten(complaints[0]) if complaints else "it crashed"
        raise InputError(
            f"{name} is damaged, or too new for the installed darshan package ({cause}). "
            f"If it is new, {_SITE}."
        )


def warnings_about(name: str, facts: dict[str, int]) -> list[Caveat]:
    warnings = []
    if facts["trace_unreadable"]:
        message = f"{name} has a DXT trace that the installed darshan package cannot read."
        warnings.append(
            Caveat("trace_unreadable", message, f"Try pip install --upgrade darshan, or {_SITE}.")
        )
    if not facts["traced"]:
        message = f"{name}: each sample is one rank's total time on one file, not a request."
        warnings.append(Caveat("totals_not_requests", message, how_to_get_requests(facts)))
    if facts["partial"]:
        message = (
            f"{name}: Darshan ran out of memory, so only the earlier part of the job's I/O is in the log."
        )
        # DXT has memory of its own, 1 KiB for each record, which DARSHAN_MODMEM does not enlarge.
        setting = (
            "MAX_RECORDS 65536 DXT_POSIX,DXT_MPIIO" if facts["traced"] else "MAX_RECORDS 16384 POSIX,MPI-IO"
        )
        advice = f'Put "{setting}" in a file that DARSHAN_CONFIG_PATH names'
        warnings.append(
            Caveat(
                "partial_log", message, advice + ("." if facts["traced"] else ", and raise DARSHAN_MODMEM.")
            )
        )
    if facts["shared_files"]:
        files = counted(facts["shared_files"], "shared file")
        warnings.append(
            Caveat("shared_files", f"{name}: left out {files}, logged only as sums over all ranks.")
        )
    return warnings
