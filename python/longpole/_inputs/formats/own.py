"""longpole's own sample files, also after a spreadsheet has saved them or their comments were stripped."""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from urllib.parse import unquote

import numpy as np

from longpole._base.errors import InputError
from longpole._base.sample_file import COLUMNS, SIGNATURE, VERSION
from longpole._base.samples import Floats, Samples
from longpole._base.units import SECONDS_PER
from longpole._base.wording import shorten
from longpole._inputs.format import Format, Input
from longpole._inputs.samples.schema import Request, Schema
from longpole._inputs.tables import cells, headers
from longpole._inputs.tables.table import Column, Loaded, Table, find_column, require_column

KINDS = ("op", "bytes", "concurrency", "api", "cache", "stripe_count", "stripe_size")
# The settings that change what a sample means, and that have no column.
TRAITS = (
    *("filesystem", "directory", "bypass", "files", "pattern", "sharing", "hints", "reads_from"),
    *("mount_source", "mount_options"),
)

_SIGNATURE = re.compile(rf'^"?{SIGNATURE} +([^\s,;"]*)', re.MULTILINE)
_SETTING = re.compile(r'\s*"?# (\w+): (.*?)[,;\s]*')
_COMMENTS = re.compile(r'(?:[ "]*#.*\n|[\s,;]*\n)*')


def _read_settings(name: str, head: str) -> dict[str, str]:
    """The settings in the comments above the header."""
    if not (signature := _SIGNATURE.search(head[:4096])):
        return {}
    _check_version(name, signature[1])
    comments = _COMMENTS.match(head, signature.start())
    return dict(_settings(comments[0].split("\n") if comments else []))


def _check_version(name: str, version: str) -> None:
    if version not in map(str, range(1, VERSION + 1)):
        raise InputError(
            f'{name} is in version "{shorten(version)}" of the sample format, and this longpole reads up to '
            f"version {VERSION}. To read a newer one: pip install --upgrade longpole"
        )


def _settings(lines: Iterable[str]) -> Iterable[tuple[str, str]]:
    for line in lines:
        if setting := _SETTING.fullmatch(line[:10_000]):
            # A spreadsheet doubles the quotes, and splits the value at its commas.
            value = setting[2].replace('"', "") if line.startswith('"') else setting[2].strip('"')
            with suppress(ValueError):
                value = json.loads(f'"{value}"')
            yield setting[1], value


def has_columns(columns: Sequence[Column]) -> bool:
    """Some columns may have been deleted, but these names together are no one else's."""
    names = {headers.key(column.name) for column in columns}
    return "seconds" in names and len(names & set(COLUMNS)) >= 10


def _recognises(file: Input) -> bool:
    return bool(_SIGNATURE.search(file.head[:4096])) or has_columns(file.columns)


def _samples(file: Input, request: Request) -> tuple[Table, Schema]:
    settings = _read_settings(file.name, file.head)
    return file.table, schema(file.table, request, settings)


def schema(table: Table, request: Request, settings: dict[str, str]) -> Schema:
    if request.rounds and settings.get("pattern") == "back-to-back":
        raise InputError(
            f"{table.name} was measured with --back-to-back, so its requests did not begin together "
            "and a round has no slowest one. Probe without --back-to-back, or leave out --per-round."
        )
    values = require_column(table, request.column or "seconds")
    return Schema(
        values,
        "s" if headers.key(values.name) == "start" else values.unit,
        {kind: column for kind in KINDS if (column := find_column(table, kind))},
        starts=find_column(table, "start"),
        errors=find_column(table, "error"),
        traits={name: settings[name] for name in TRAITS if name in settings} | _read_data(settings),
        settings=settings,
        finish=_finish,
    )


def _read_data(settings: dict[str, str]) -> dict[str, str]:
    return (
        {"read_data": settings.get("read_data", "just written")} if "read" in settings.get("op", "") else {}
    )


def _finish(samples: Samples, loaded: Loaded) -> Samples:
    _check_joined_files(samples, loaded)
    labels = {
        # The probe percent-encodes what a spreadsheet would run, or a reader take for a comment.
        name: cells.make_labels(
            (unquote(text) if isinstance(text, str) else text for text in label.names), label.codes
        )
        for name, label in samples.labels.items()
        if headers.key(name) in ("host", "target")
    }
    starts = None if loaded.restarts else samples.starts
    return replace(samples, labels={**samples.labels, **labels}, starts=starts, lags=_lags(samples))


def _lags(samples: Samples) -> Floats | None:
    """Ranks under a launcher leave a barrier together, and each has its own clock. Threads share one."""
    if samples.rounds is None or samples.starts is None or samples.unit not in SECONDS_PER:
        return None
    if (ranks := samples.labels.get("rank")) is None:
        return None
    clocks = samples.rounds
    if samples.settings.get("launcher") != "local":
        clocks = clocks * len(ranks.names) + ranks.codes
    distinct, clock = np.unique(clocks, return_inverse=True)
    firsts = np.full(len(distinct), np.inf)
    np.minimum.at(firsts, clock, samples.starts)
    return np.asarray((samples.starts - firsts[clock]) / SECONDS_PER[samples.unit])


def _check_joined_files(samples: Samples, loaded: Loaded) -> None:
    name = samples.sources[0]
    for version in _SIGNATURE.findall("\n".join(loaded.comments)):
        _check_version(name, version)
    for setting, value in _settings(loaded.comments):
        if setting in TRAITS and samples.settings.get(setting, value) != value:
            raise InputError(
                f"{name} joins runs that differ in {setting} "
                f"({shorten(samples.settings[setting])}, {shorten(value)}). "
                "Name the separate files instead, so that they can be kept apart."
            )


FORMAT = Format("a file of longpole's samples", _recognises, _samples, tool="samples")
