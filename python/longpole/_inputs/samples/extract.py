"""Follows a recipe: loads the columns, checks the values, and leaves out the rows that have none."""

import re
import unicodedata
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.sample_file import TIMED_OUT
from longpole._base.samples import Floats, Label, Labels, Samples
from longpole._base.units import SECONDS_PER, parse_size
from longpole._base.wording import counted, listing, shorten
from longpole._inputs.samples.attempts import AttemptColumns
from longpole._inputs.samples.recipe import FILE_LABEL, Part, Recipe, Request
from longpole._inputs.samples.unit_choice import in_one_unit
from longpole._inputs.tables import cells, headers
from longpole._inputs.tables.table import Column, Loaded, Numbers, Table, find_column, require_column

_SIZE_WITH_UNIT = re.compile(r"\d{1,12}(\.\d{1,6})? ?([kmgt]i?b?|b)", re.IGNORECASE)


def extract(table: Table, recipe: Recipe, request: Request) -> Part:
    wanted, constants, kinds = _label_columns(table, recipe, request)
    in_step = request.rounds is not False and recipe.settings.get("pattern") != "back-to-back"
    round_column = _column_with_role(table, headers.Role.ROUND) if in_step else None
    if request.rounds and not round_column:
        raise InputError(
            f'{table.name} has no column "round", so it does not say which requests began together.'
        )
    unit_column = _unit_column(table, recipe.values)
    more = AttemptColumns.of(table, recipe, request)
    loaded = table.load(
        list(dict.fromkeys(filter(None, [recipe.values, recipe.starts, round_column, more.clock]))),
        list(
            dict.fromkeys(
                filter(None, [*wanted.values(), recipe.errors, unit_column, more.errors, more.dates])
            )
        ),
    )

    numbers = loaded.numbers[recipe.values]
    if unit_column and not numbers.units:
        numbers = Numbers(numbers.values, loaded.labels[unit_column])
    values, unit = in_one_unit(numbers, recipe.unit, request.unit, table.name, loaded.place_of)
    errors = loaded.labels[recipe.errors] if recipe.errors else None
    attempts = more.read(loaded, values, recipe.settings.get("started")) if request.attempts else None
    if attempts and not attempts.blank.all():
        values = np.where(attempts.blank | attempts.failed & ~(np.isfinite(values) & (values > 0)), 0, values)
        keep, warnings = np.ones(len(values), bool), list[Caveat]()
    else:
        keep, warnings = _rows_to_keep(table.name, recipe.values, values, errors, loaded)
    warnings += _check_values(table.name, values, unit, keep, loaded)
    rows = slice(None) if keep.all() else keep

    count = int(np.count_nonzero(keep))
    labels = {name: cells.constant_label(value, count) for name, value in constants.items()}
    for name, column in wanted.items():
        label = _one_spelling(loaded.labels[column]) if name in kinds else loaded.labels[column]
        label = label if count == len(keep) else cells.take_rows(label, keep)
        if label.names != ("",):
            labels[name] = label
        elif name in request.labels:
            raise InputError(f"{table.name}: column {column} is empty, so there is nothing to group by.")
    starts = loaded.numbers[recipe.starts].values[rows] if recipe.starts else None
    timed_out = cells.rows_named(errors, [TIMED_OUT])[rows] if errors and TIMED_OUT in errors.names else None
    samples = Samples(
        values=values[rows],
        unit=unit,
        column=recipe.values.name,
        labels=labels,
        kinds=tuple(name for name in kinds if name in labels),
        rounds=_rounds(table.name, loaded, round_column, keep) if round_column else None,
        starts=starts if starts is not None and np.isfinite(starts).all() else None,
        timed_out=timed_out,
        attempts=attempts,
        sources=(table.name,),
        settings=recipe.settings,
        warnings=(*recipe.warnings, *loaded.warnings, *warnings),
    )
    return Part(recipe.finish(samples, loaded), recipe.traits, recipe.values.name)


def _label_columns(
    table: Table, recipe: Recipe, request: Request
) -> tuple[dict[str, Column], dict[str, Label], list[str]]:
    """The labels that come from columns, those that are constant, and which of them are kinds."""
    asked: dict[str, Column] = {}
    constants: dict[str, Label] = {}
    present = [name for name in request.optional_labels if find_column(table, name)]
    for name in (*request.labels, *present):
        if name in recipe.kinds:
            asked[name] = recipe.kinds[name]
        elif name in recipe.constants:
            constants[name] = recipe.constants[name]
        elif name == FILE_LABEL and not find_column(table, name):
            constants[name] = table.name
        else:
            asked[name] = require_column(table, name)
    # A kind that the caller also asks for goes by the caller's name, so that it stands in a key only once.
    spelled = {column: name for name, column in asked.items()}
    kinds = {
        spelled.get(column, name): column
        for name, column in recipe.kinds.items()
        if column is not recipe.values
    }
    return kinds | asked, constants, list(kinds)


def _column_with_role(table: Table, role: headers.Role) -> Column | None:
    return next((column for column in table.columns if headers.role_of(column.name) is role), None)


def _unit_column(table: Table, values: Column) -> Column | None:
    """The column that gives each value's unit: the next one, or the only one that could."""
    columns = list(table.columns)
    for column in columns[columns.index(values) + 1 :][:1]:
        is_unnamed_unit = not column.name and column.preview and all(map(headers.known_unit, column.preview))
        if is_unnamed_unit or headers.role_of(column.name) is headers.Role.UNIT:
            return column
    column_of_units = _column_with_role(table, headers.Role.UNIT)
    if column_of_units and any(headers.known_unit(cell) in SECONDS_PER for cell in column_of_units.preview):
        return None if values.unit else column_of_units
    return None


def _rows_to_keep(
    name: str, column: Column, values: Floats, errors: Labels | None, loaded: Loaded
) -> tuple[NDArray[np.bool_], list[Caveat]]:
    warnings = []
    empty = np.isnan(values)
    keep = ~empty
    if errors and (causes := [cause for cause in errors.names if cause not in ("", TIMED_OUT)]):
        failed = cells.rows_named(errors, causes)
        keep &= ~failed
        empty &= ~failed
        requests = counted(np.count_nonzero(failed), "failed request")
        message = f"{name}: left out {requests} ({listing([shorten(str(cause)) for cause in causes], 3)})."
        if not keep.any():
            raise InputError(f"{message} No samples remain.")
        warnings.append(Caveat("failed_requests", message))
    if not keep.any():
        raise InputError(f"{name} has no values in column {column}.")
    if empty.any():
        count, first = np.count_nonzero(empty), loaded.place_of(int(empty.argmax()))
        message = f"{name}: left out {counted(count, 'empty or NaN cell')}, the first at {first}."
        warnings.append(Caveat("empty_cells", message))
    return keep, warnings


def _check_values(
    name: str, values: Floats, unit: str | None, keep: NDArray[np.bool_], loaded: Loaded
) -> list[Caveat]:
    if (infinite := np.isinf(values) & keep).any():
        raise InputError(
            f"{name}, {loaded.place_of(int(infinite.argmax()))}: the value is infinite. "
            "If the request never returned, put in how long it was waited for, or remove it."
        )
    if not (negative := (values < 0) & keep).any():
        return []
    row = int(negative.argmax())
    where = f"{name}, {loaded.place_of(row)}"
    if unit in SECONDS_PER:
        raise InputError(
            f"{where}: {values[row]:g} {unit} is a negative time. "
            "If it marks a failure, or a clock that was set back, remove it."
        )
    message = (
        f"{where}: {values[row]:g} is negative ({counted(np.count_nonzero(negative), 'such value')} in all)."
    )
    return [Caveat("negative_values", message, "They were kept, but a response time cannot be negative.")]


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
