"""What the caller asks for, and what a format says about a table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from longpole._base.results import Caveat
from longpole._base.samples import Label, Samples
from longpole._inputs.tables.table import Column, Loaded

FILE_LABEL = "file"


@dataclass(frozen=True)
class Request:
    column: str | None
    unit: str | None
    labels: tuple[str, ...]
    optional_labels: tuple[str, ...]
    rounds: bool | None
    decimal: str | None
    attempts: bool = False
    clock: bool = False


@dataclass(frozen=True)
class Schema:
    """What the columns of a table mean."""

    values: Column
    unit: str | None
    kinds: Mapping[str, Column] = field(default_factory=dict)
    starts: Column | None = None
    errors: Column | None = None
    constants: Mapping[str, Label] = field(default_factory=dict)
    """Labels that hold for the whole table, and that the caller may ask for."""
    traits: Mapping[str, str] = field(default_factory=dict)
    """What holds for the whole table, and becomes a kind if another input differs in it."""
    settings: Mapping[str, str] = field(default_factory=dict)
    warnings: tuple[Caveat, ...] = ()
    finish: Callable[[Samples, Loaded], Samples] = lambda samples, _: samples
    """What the format still has to do once the rows are read."""


@dataclass(frozen=True)
class Part:
    """The samples of one input, before they are pooled."""

    samples: Samples
    traits: Mapping[str, str]
    column: str
    """The name of the column that the values came from."""
