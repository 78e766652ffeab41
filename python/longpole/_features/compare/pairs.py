"""Which measurement before goes with which after."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.runs import Subject
from longpole._base.units import time_unit
from longpole._base.wording import counted, listing, shorten
from longpole._features.compare.measurements import SAMPLED, Evidence, Measurement
from longpole._inputs.runs.measures import measure
from longpole._inputs.runs.table import TABLE
from longpole._inputs.tables import headers

Pair = tuple[Measurement, Measurement]


def pair(
    first: Evidence, second: Evidence, loosely: bool
) -> tuple[list[Pair], list[Measurement], list[Caveat]]:
    """The pairs, what only the first side has, and warnings.

    ``loosely`` lets subjects differ in what is constant on each side: that is what is being compared.
    """
    before, after = first.measurements, second.measurements
    if before and not after and any(tally.failed for tally in second.tallies):
        return [], list(before), []
    for side, evidence in (("before", first), ("after", second)):
        if not evidence.measurements:
            cause = " All of its runs failed." * any(tally.failed for tally in evidence.tallies)
            raise InputError(f"there is no value {side}, in {evidence.name}.{cause}")
    if loosely and len(before) == len(after) == 1:
        pairs, lost, new = [(before[0], after[0])], [], []
    else:
        telling = _varying(before) | _varying(after) if loosely else None
        spelling = _spellings(before, after)
        earlier, later = ({(spelling[m.name], _key(m, telling)): m for m in side} for side in (before, after))
        pairs = [(each, later[key]) for key, each in earlier.items() if key in later]
        lost = [each for key, each in earlier.items() if key not in later]
        new = [each for key, each in later.items() if key not in earlier]
    if not pairs:
        raise InputError(_why_none(before, after))
    warnings = list(dict.fromkeys(caveat for each in pairs for caveat in _unlike(*each)))
    if new:
        message = f"left out {counted(len(new), 'metric')} with no value before: {described(new)}."
        warnings.append(Caveat("unpaired", message))
    return [_in_one_direction(*_in_one_unit(*each)) for each in pairs], lost, warnings


def kernel_of(subject: Subject) -> str:
    """Numbers in a file and numbers in memory can be compared."""
    return TABLE if subject.kernel == SAMPLED else subject.kernel


def _traits(subject: Subject) -> dict[str, object]:
    named = {"resource": subject.resource, "file system": subject.file_system}
    traits = {**subject.parameters, **named, "nodes": subject.nodes, "ranks": subject.ranks}
    return {name: value for name, value in traits.items() if value}


def _varying(side: Iterable[Measurement]) -> set[tuple[str, str]]:
    """The kernels, each with the traits that tell its subjects apart."""
    first: dict[str, dict[str, object]] = {}
    return {
        (kernel_of(subject), name)
        for subject in {each.subject for each in side}
        for name, _ in _traits(subject).items()
        ^ first.setdefault(kernel_of(subject), _traits(subject)).items()
    }


def _spellings(*sides: Sequence[Measurement]) -> dict[str, str]:
    """One for "Wall Time" and "wall_time", unless a side has both."""
    names = [{each.name for each in side} for side in sides]
    is_safe = all(len(set(map(headers.key, some))) == len(some) for some in names)
    return {name: headers.key(name) if is_safe else name for some in names for name in some}


def _key(each: Measurement, telling: set[tuple[str, str]] | None) -> object:
    kernel, traits = kernel_of(each.subject), _traits(each.subject).items()
    return kernel, frozenset(t for t in traits if telling is None or (kernel, t[0]) in telling)


def _why_none(before: Sequence[Measurement], after: Sequence[Measurement]) -> str:
    earlier = {(each.subject.kernel, each.name): each for each in reversed(before)}
    for each in after:
        if alike := earlier.get((each.subject.kernel, each.name)):
            example = next(_unlike(alike, each)).message
            return (
                f"no run has the same settings on both sides. For {shorten(each.subject.kernel)}, {example}"
            )
    return f"the two sides have no metric in common. Before: {described(before)}. After: {described(after)}."


def described(side: Sequence[Measurement]) -> str:
    names: dict[Subject, list[str]] = {}
    for each in side:
        names.setdefault(each.subject, []).append(shorten(each.name))
    # Subjects often differ only in their last parameter.
    return listing([f"{shorten(str(one), 160)} ({listing(some, 3)})" for one, some in names.items()], 3)


def _unlike(before: Measurement, after: Measurement) -> Iterator[Caveat]:
    old, new = _traits(before.subject), _traits(after.subject)
    changed = [
        f"{shorten(name)} ({shorten(str(old.get(name, 'none')))}, then {shorten(str(new.get(name, 'none')))})"
        for name in old | new
        if old.get(name) != new.get(name)
    ]
    if changed:
        yield Caveat("sides_differ", f"the two sides differ in {listing(changed, 5)}.")
    if headers.key(before.name) != headers.key(after.name):
        yield Caveat("names_differ", f'"{shorten(before.name)}" is compared with "{shorten(after.name)}".')


def _in_one_direction(before: Measurement, after: Measurement) -> Pair:
    """If the sides contradict each other, it is unknown."""
    stated = {before.better, after.better} - {None}
    better = stated.pop() if len(stated) == 1 else None
    return replace(before, better=better), replace(after, better=better)


def _in_one_unit(before: Measurement, after: Measurement) -> Pair:
    if measure(before.unit).unit == measure(after.unit).unit:
        unit, size = before.spelled or (before.unit, measure(before.unit).factor)
        earlier, later = (
            replace(
                each,
                values=each.values / (size / measure(each.unit).factor),
                unit=time_unit(unit or "") or unit,
            )
            for each in (before, after)
        )
        return earlier, later
    old, new = (f"is in {each.unit}" if each.unit else "has no unit" for each in (before, after))
    advice = "" if before.unit and after.unit else " If it is the same, say so with --unit."
    raise InputError(f'"{shorten(before.name)}" {old} before, but {new} after.{advice}')
