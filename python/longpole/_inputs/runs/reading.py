"""Runs from files and folders: tools' reports, logs of requests, and tables."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from longpole._base.errors import InputError
from longpole._base.files import StrPath
from longpole._base.read_options import ReadOptions
from longpole._base.results import Caveat
from longpole._base.runs import OUTPUT, Entry
from longpole._base.wording import counted, listing
from longpole._inputs import identify
from longpole._inputs.format import Input
from longpole._inputs.formats import TOOLS
from longpole._inputs.identify import open_input
from longpole._inputs.runs import requests
from longpole._inputs.runs.blanks import blank_outputs
from longpole._inputs.runs.files import files_in, is_named_as_table
from longpole._inputs.runs.parsing import Found, check_tool, find_runs
from longpole._inputs.runs.repeats import best_reports
from longpole._inputs.runs.result import Reading
from longpole._inputs.runs.table import TABLE
from longpole._inputs.runs.zones import chosen_zone

_DEFAULTS = ReadOptions()


def read_runs(
    paths: StrPath | Sequence[StrPath], options: ReadOptions = _DEFAULTS, *, iterations: bool = False
) -> Reading:
    """The runs in files and folders. "-" is standard input.

    With ``iterations``, each repetition that a tool lists is a run of its own.
    A file that cannot be read raises InputError if it was named, and is a warning if it was only in a folder.
    """
    names = [os.fsdecode(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    check_tool(None if options.tool == TABLE else options.tool)
    chosen_zone(options.time_zone)
    readings, unknown, warnings = [], [], []
    for path, is_named in files_in(names):
        try:
            reading = read_file(path, options, iterations, in_folder=not is_named)
        except InputError as error:
            if is_named:
                raise
            if options.tool == TABLE or (not options.tool and is_named_as_table(path)):
                warnings.append(Caveat("file_skipped", f"left out {error}"))
                continue
            reading = None
        if reading:
            readings.append(reading)
        else:
            unknown.append(path)
    if unknown:
        message = f"left out {counted(len(unknown), 'file')} with no known runs: {listing(unknown, 5)}."
        warnings.append(Caveat("files_unknown", message))
    if not readings:
        reasons = "".join(f" It {warning.message}" for warning in warnings[:2])
        raise InputError(f"found no run in {listing(names, 5) or 'no files'}.{reasons}")
    return Reading(
        best_reports([entry for reading in readings for entry in reading.entries]),
        (*(warning for reading in readings for warning in reading.warnings), *warnings),
        {name: unit for reading in reversed(readings) for name, unit in reading.units.items()},
        (*(run for reading in readings for run in reading.blanks), *blank_outputs(unknown, readings)),
    )


def read_file(
    path: str,
    options: ReadOptions,
    iterations: bool = False,
    in_folder: bool = False,
    content: bytes | None = None,
) -> Reading | None:
    """None for a file in a folder that is no run."""
    is_chosen = bool(options.columns or options.time_column or options.tool == TABLE)
    with open_input(path, content, options.decimal, is_chosen) as file:
        if not (reading := _read(file, options, iterations, in_folder)):
            return None
    entries = tuple(replace(entry, run=replace(entry.run, source=file.name)) for entry in reading.entries)
    blanks = tuple(replace(run, source=file.name) for run in reading.blanks)
    return Reading(entries, tuple(dict.fromkeys([*file.warnings, *reading.warnings])), reading.units, blanks)


def _read(file: Input, options: ReadOptions, iterations: bool, in_folder: bool) -> Reading | None:
    if not options.tool and identify.is_picked_from(file):
        options = replace(options, tool=TABLE)
    known = identify.TABLE if options.tool == TABLE else file.format
    # Reports may stand anywhere among a job's other output.
    if file.head and options.tool != TABLE and (found := find_runs(file.text, options.tool)):
        return _of_tools(found, options, iterations)
    if options.tool not in (None, TABLE, known.tool):
        raise InputError(f"{file.name} holds no output of {options.tool}.")
    if in_folder and not (options.tool == TABLE or _stands_alone(file)):
        return None
    if known.runs:
        try:
            return known.runs(file, options)
        except InputError as error:
            if options.tool or is_named_as_table(file.name) or any(one.name for one in file.columns[1:]):
                raise
            tools = f"{', '.join(TOOLS[:-1])} or {TOOLS[-1]}"
            raise InputError(f"{file.name} is not the output of {tools}. As a table: {error}") from None
    if not (known.samples and known.tool):
        raise known.refusal(file.name, "runs")
    log, warnings = requests.read(known.tool, file, options)
    return replace(_of_tools([log], options, False), warnings=warnings)


def _stands_alone(file: Input) -> bool:
    """Whether a file in a folder holds runs of its own, and not the details of another's."""
    if file.format is not identify.TABLE:
        return not file.format.beside_report
    # Any text with a number in it would pass for a table.
    by_rank = any(column.key == "rank" and "0" in column.preview for column in file.columns)
    return is_named_as_table(file.name) and not by_rank


def _of_tools(runs: Sequence[Found], options: ReadOptions, iterations: bool) -> Reading:
    zone = chosen_zone(options.time_zone)
    entries, seen = [], Counter[str]()
    for found in runs:
        draft, files = found.draft, {OUTPUT: found.output.encode()}
        is_split = iterations and len(draft.iterations) > 1 and not draft.failure
        for metrics in [each.metrics for each in draft.iterations] if is_split else [draft.metrics]:
            seen[found.digest] += 1
            run = replace(draft, metrics=metrics).run(found.tool, zone)
            entries.append(Entry(run, files, f"output {found.digest} {seen[found.digest]}"))
    return Reading(tuple(entries))
