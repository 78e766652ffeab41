"""A command's options, declared once: as the fields of a dataclass.

``takes`` makes a public function's arguments of them, and ``_cli/flags.py`` the command's flags. A field that
is made by none of the functions here is an argument alone. Modules that declare options should import
little, since ``--help`` and Tab wait for them.
"""

import dataclasses
import inspect
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from longpole._base.errors import InputError

P = ParamSpec("P")
R = TypeVar("R")
Kind = TypeVar("Kind", bound="Options")

REQUIRED = dataclasses.MISSING
Check = Callable[[str, Any], object]
"""Takes a flag and its value, and returns the value to use or raises an InputError."""


@dataclass(frozen=True)
class Option:
    takes: str | tuple[str, ...]
    """A placeholder such as SIZE, or all the choices."""
    help: str
    flag: str | None = None
    """If it is not the field's name with dashes."""
    check: Check | None = None
    repeats: bool = False
    words: tuple[str, ...] = ()
    """Usual values of an option that also takes others."""

    @property
    def choices(self) -> tuple[str, ...]:
        return () if isinstance(self.takes, str) else self.takes


def option(takes: str | Sequence[str], help: str, default: object = None, **more: Any) -> Any:
    """A field that is also a flag. ``more`` are the further fields of ``Option``."""
    metadata = {Option: Option(takes if isinstance(takes, str) else tuple(takes), help, **more)}
    if default == {}:
        return dataclasses.field(default_factory=dict, metadata=metadata)
    return dataclasses.field(default=default, metadata=metadata)


def repeatable(takes: str | Sequence[str], help: str, default: object = (), **more: Any) -> Any:
    meaning, gap, usual = help.partition("  [")
    return option(takes, f"{meaning} Repeatable.{gap}{usual}", default, repeats=True, **more)


def switch(help: str, flag: str | None = None, default: bool = False) -> Any:
    return option("", help, default, flag=flag)


def one_of(name: str, value: str, choices: Collection[str]) -> str:
    if value not in choices:
        quoted = ", ".join(f'"{choice}"' for choice in choices)
        raise InputError(f'{name} cannot be "{value}". Choose from {quoted}.')
    return value


@dataclass(frozen=True)
class Options:
    def __post_init__(self) -> None:
        for flag, field, option in self.declared():
            if (value := getattr(self, field.name)) is None:
                continue
            if option.check:
                object.__setattr__(self, field.name, option.check(flag, value))
            for one in value if isinstance(value, list | tuple) else [value]:
                if option.choices:
                    one_of(flag, one, option.choices)

    @classmethod
    def declared(cls) -> Iterator[tuple[str, "dataclasses.Field[Any]", Option]]:
        """Each flag, with its field. A class's own come before those of its bases."""
        fields = {field.name: field for field in dataclasses.fields(cls) if Option in field.metadata}
        for name in (name for base in cls.__mro__ for name in inspect.get_annotations(base)):
            if field := fields.pop(name, None):
                option = field.metadata[Option]
                yield option.flag or f"--{name.replace('_', '-')}", field, option

    def part(self, kind: type[Kind]) -> Kind:
        """Those of these options that another class has too, as one of that class."""
        names = {field.name for field in dataclasses.fields(kind)}
        return kind(**{name: value for name, value in vars(self).items() if name in names})


def takes(kind: Callable[P, Kind]) -> Callable[[Callable[[Kind], R]], Callable[P, R]]:
    """Turns a function of one object of options into a function of those options."""

    def decorate(run: Callable[[Kind], R]) -> Callable[P, R]:
        @wraps(run)
        def function(*args: P.args, **kwargs: P.kwargs) -> R:
            return run(kind(*args, **kwargs))

        signature = inspect.signature(kind).replace(return_annotation=run.__annotations__["return"])
        vars(function).update(__signature__=signature, options=kind)
        return function

    return decorate
