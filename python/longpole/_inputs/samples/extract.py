"""Follows a schema: loads the columns, checks the values, and leaves out the rows that have none."""

import re
import unicodedata
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from longpole._base.errors import InputError
from longpole._base.samples import Label, Labels, Samples
from longpole._base.units import parse_size
from longpole._inputs.samples.attempts import AttemptColumns
from longpole._inputs.samples.rows import check_signs, choose_rows
from longpole._inputs.samples.schema import FILE_LABEL, Part, Request, Schema
from longpole._inputs.samples.unit_choice import in_one_unit
from longpole._inputs.tables import cells, headers
from longpole._inputs.tables.table import (
    Column,
    Loaded,
    Numbers,
    Table,
    find_column,
    require_column,
    unit_column,
)

_SIZE_WITH_UNIT = re.compile(r"\d{1,12}(\.\d{1,6})? ?([kmgt]i?b?|b)", re.IGNORECASE)


def extract(table: Table, schema: Schema, request: Request) -> Part:
    wanted, constants, kinds = _label_columns(table, schema, request)
    in_step = request.rounds is not False and schema.settings.get("pattern") != "back-to-back"
    round_column = next((one for one in table.columns if in_step and one.role is headers.Role.ROUND), None)
    if request.rounds and not round_column:
        raise InputError(
            f'{table.name} has no column "round", so it does not say which requests began together.'
        )
    units, more = unit_column(table, schema.values), AttemptColumns.of(table, schema, request)
    loaded = table.load(
        _distinct(schema.values, schema.starts, round_column, more.clock),
        _distinct(*wanted.values(), units, more.errors, more.dates),
    )
    numbers = loaded.numbers[schema.values]
    numbers = Numbers(numbers.values, numbers.units or (loaded.labels[units] if units else None))
    values, unit = in_one_unit(numbers, schema.unit, request.unit, table.name, loaded.place_of)
    if not len(values) or (np.isnan(values).all() and not more.causes(loaded)):
        raise InputError(f"{table.name} has no values in column {schema.values}.")
    keep, timed_out, warnings = choose_rows(table.name, values, unit, loaded, more)
    attempts = more.read(loaded, values, schema.settings.get("started")) if request.attempts else None
    if attempts and not attempts.blank.all():
        values[attempts.blank | attempts.failed & ~(np.isfinite(values) & (values > 0))] = 0
        keep[:], warnings = True, [one for one in warnings if one.code == "impossible_values"]
    elif not keep.any():
        raise InputError(f"{warnings[0].message} No samples remain.")
    warnings += check_signs(table.name, values, unit, keep, loaded)
    count = int(np.count_nonzero(keep))
    rows = slice(None) if count == len(keep) else keep

    labels = {name: cells.constant_label(value, count) for name, value in constants.items()}
    for name, column in wanted.items():
        label = _one_spelling(loaded.labels[column]) if name in kinds else loaded.labels[column]
        label = label if count == len(keep) else cells.take_rows(label, keep)
        if label.names != ("",):
            labels[name] = label
        elif name in request.labels:
            raise InputError(f"{table.name}: column {column} is empty, so there is nothing to group by.")
    starts = loaded.numbers[schema.starts].values[rows] if schema.starts else None
    samples = Samples(
        values=values[rows],
        unit=unit,
        column=schema.values.name,
        labels=labels,
        kinds=tuple(name for name in kinds if name in labels),
        rounds=_rounds(table.name, loaded, round_column, keep) if round_column else None,
        starts=starts if starts is not None and np.isfinite(starts).all() else None,
        timed_out=None if timed_out is None else timed_out[rows],
        attempts=attempts,
        sources=(table.name,),
        settings=schema.settings,
        warnings=(*schema.warnings, *loaded.warnings, *warnings),
    )
    return Part(schema.finish(samples, loaded), schema.traits, schema.values.name)


def _distinct(*columns: Column | None) -> list[Column]:
    return list(dict.fromkeys(filter(None, columns)))


def _label_columns(
    table: Table, schema: Schema, request: Request
) -> tuple[dict[str, Column], dict[str, Label], list[str]]:
    """The labels that come from columns, those that are constant, and which of them are kinds."""
    asked: dict[str, Column] = {}
    constants: dict[str, Label] = {}
    present = [name for name in request.optional_labels if find_column(table, name)]
    for name in (*request.labels, *present):
        if name in schema.kinds:
            asked[name] = schema.kinds[name]
        elif name in schema.constants:
            constants[name] = schema.constants[name]
        elif name == FILE_LABEL and not find_column(table, name):
            constants[name] = table.name
        else:
            asked[name] = require_column(table, name)
    # A kind that the caller also asks for goes by the caller's name, so that it stands in a key only once.
    spelled = {column: name for name, column in asked.items()}
    kinds = {
        spelled.get(column, name): column
        for name, column in schema.kinds.items()
        if column is not schema.values
    }
    return kinds | asked, constants, list(kinds)


def _one_spelling(kind: Labels) -> Labels:
    """Read and read are one kind, and so are 4k and 4096."""

    def meaning(name: Label) -> Label:
        text = unicodedata.normalize("NFKC", str(name))
        is_size = _SIZE_WITH_UNIT.fullmatch(text) and not re.fullmatch(r"[\d.]+ ?[bB]", text)
        return parse_size(text) if is_size else text.lower().rstrip(".") if isinstance(name, str) else name

    first: dict[Label, Label] = {}
    return cells.make_labels([first.setdefault(meaning(name), name) for name in kind.names], kind.codes)


def _rounds(name: str, loaded: Loaded, column: Column, keep: NDArray[np.bool_]) -> NDArray[np.int64]:
    numbers = loaded.numbers[column].values
    if (bad := keep & ~((np.abs(numbers) < 2**53) & (numbers == np.floor(numbers)))).any():
        raise InputError(
            f"{name}, {loaded.place_of(int(bad.argmax()))}: column {column} needs a whole number."
        )
    stretches = zip(np.split(numbers, loaded.restarts), np.split(keep, loaded.restarts), strict=True)
    return join_rounds([stretch[kept].astype(np.int64) for stretch, kept in stretches if kept.any()])


def join_rounds(runs: list[NDArray[np.int64]]) -> NDArray[np.int64]:
    """Renumbers each run's rounds in place to follow those of the run before."""
    for before, after in pairwise(runs):
        after += before.max() + 1 - after.min()
    return np.concatenate(runs) if len(runs) > 1 else runs[0]
