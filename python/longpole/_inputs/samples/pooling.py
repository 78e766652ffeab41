"""Joins the samples of several inputs, and keeps unlike ones apart."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.samples import Attempts, Label, Labels, Samples
from longpole._base.units import SECONDS_PER
from longpole._base.wording import listing, shorten
from longpole._inputs.samples.extract import join_rounds
from longpole._inputs.samples.schema import Part
from longpole._inputs.samples.unit_choice import convert, finest
from longpole._inputs.tables import cells, headers

_WARNINGS_PER_CODE = 3


def pool(parts: Sequence[Part]) -> Samples:
    if len(parts) == 1:
        return parts[0].samples
    traits = _differing_traits(parts)
    inputs = [_with_traits(part, traits) for part in parts]
    unit = _common_unit(inputs)
    values = np.concatenate([convert(each.values, each.unit or "", unit or "") for each in inputs])
    if not np.isfinite(values).all():
        raise InputError(f"some values are too large to convert to {unit}.")
    # In an input without rounds, each request is one, and starts on time. The other inputs keep theirs.
    rounds = [np.arange(len(each.values)) if each.rounds is None else each.rounds for each in inputs]
    timed_out = [
        np.zeros(len(each.values), bool) if each.timed_out is None else each.timed_out for each in inputs
    ]
    lags = [
        np.zeros(len(each.values)) if each.lags is None else convert(each.lags, each.unit or "", unit or "")
        for each in inputs
    ]
    attempts = [each.attempts for each in inputs if each.attempts]
    return Samples(
        values=values,
        unit=unit,
        column=inputs[0].column,
        labels={
            name: _join_labels(inputs, name)
            for name in dict.fromkeys(n for each in inputs for n in each.labels)
        },
        kinds=tuple(dict.fromkeys(kind for each in inputs for kind in each.kinds)),
        rounds=join_rounds(rounds) if any(each.rounds is not None for each in inputs) else None,
        lags=np.concatenate(lags) if any(each.lags is not None for each in inputs) else None,
        timed_out=np.concatenate(timed_out) if any(marks.any() for marks in timed_out) else None,
        attempts=Attempts.joined(attempts) if attempts else None,
        sources=tuple(source for each in inputs for source in each.sources),
        settings={
            name: value
            for name, value in inputs[0].settings.items()
            if all(each.settings.get(name) == value for each in inputs)
        },
        warnings=(*_trait_warnings(traits), *_column_warnings(parts), *_fewer_warnings(inputs)),
    )


def _differing_traits(parts: Sequence[Part]) -> dict[str, list[str]]:
    """The values of each trait that tells apart inputs which the traits before it do not."""
    differing: dict[str, list[str]] = {}
    for name in dict.fromkeys(name for part in parts for name in part.traits):
        stating = [part.traits for part in parts if name in part.traits]
        groups = {tuple(map(traits.get, differing)) for traits in stating}
        if len({tuple(map(traits.get, [*differing, name])) for traits in stating}) > len(groups):
            differing[name] = list(dict.fromkeys(traits[name] for traits in stating))
    return differing


def _with_traits(part: Part, traits: dict[str, list[str]]) -> Samples:
    samples = part.samples
    added = {name: cells.constant_label(part.traits.get(name, ""), len(samples.values)) for name in traits}
    return replace(samples, labels={**added, **samples.labels}, kinds=(*samples.kinds, *traits))


def _trait_warnings(traits: dict[str, list[str]]) -> list[Caveat]:
    return [
        Caveat(
            "files_differ",
            f"the files differ in {name} ({listing([*map(shorten, values)], 4)}), and are kept apart.",
        )
        for name, values in traits.items()
    ]


def _column_warnings(parts: Sequence[Part]) -> list[Caveat]:
    names = {headers.stem(part.column): part.column for part in parts if not headers.known_unit(part.column)}
    names.pop("", None)
    if len(names) < 2:
        return []
    message = (
        f"the values come from columns with different names ({listing([*map(shorten, names.values())], 4)})."
    )
    return [Caveat("columns_differ", message, "If they measure different things, say --group-by file.")]


def _common_unit(inputs: Sequence[Samples]) -> str | None:
    source_of = {each.unit: each.sources[0] for each in inputs}
    if len(source_of) == 1:
        return inputs[0].unit
    known = [unit for unit in source_of if unit]
    if None in source_of:
        raise InputError(
            f"{source_of[known[0]]} is in {known[0]}, but {source_of[None]} has no unit. "
            "If that is the same, say so with --unit; otherwise name it in the header, like latency_ms."
        )
    if any(unit not in SECONDS_PER for unit in known):
        described = [f"{source} is in {unit}" for unit, source in source_of.items()]
        raise InputError(f"these units cannot be converted to one: {listing(described)}.")
    return finest(known)


def _join_labels(inputs: Sequence[Samples], name: str) -> Labels:
    columns = [each.labels.get(name) or cells.constant_label("", len(each.values)) for each in inputs]
    known: dict[Label, int] = {}
    recoded = [[known.setdefault(label, len(known)) for label in column.names] for column in columns]
    code_type = np.min_scalar_type(len(known) - 1)
    codes = [np.array(new, code_type)[column.codes] for new, column in zip(recoded, columns, strict=True)]
    return Labels(tuple(known), np.concatenate(codes))


def _fewer_warnings(inputs: Sequence[Samples]) -> list[Caveat]:
    """A thousand ranks' logs must not print a thousand warnings."""
    seen: Counter[str] = Counter()
    shown = []
    for warning in dict.fromkeys(warning for each in inputs for warning in each.warnings):
        seen[warning.code] += 1
        if seen[warning.code] <= _WARNINGS_PER_CODE:
            shown.append(warning)
    return shown + [
        Caveat(code, f"{count - _WARNINGS_PER_CODE:,} more warnings of the kind {code} are not shown.")
        for code, count in seen.items()
        if count > _WARNINGS_PER_CODE
    ]
