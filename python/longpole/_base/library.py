"""Messages are written with flags. Who calls a public function reads them with its arguments instead."""

import inspect
import re
import textwrap
from collections.abc import Callable
from dataclasses import replace
from functools import partial, wraps
from typing import Any, TypeVar, cast

from longpole._base.errors import LongpoleError
from longpole._base.options import Options
from longpole._base.results import Caveat, Result

T = TypeVar("T")

# Quoted text is a user's, further lines are another program's, and a whole command is for the shell.
_KEPT_OR_FLAG = re.compile(
    r'"[^"]*"|\n.*|\blongpole [a-z]+(?:[^.,]|[.,]\S)*'
    r'|(?<![^\s(])(--[a-z][a-z-]*)(?![\w=])( (?:"[^"]*"|\d+ [KMGT]?i?B|\w(?:[.,]*[\w/=-])*))?',
    re.DOTALL,
)


def exported(thing: T) -> T:
    if not inspect.isfunction(thing):
        return thing
    reword = partial(_with_arguments, thing)

    @wraps(thing)
    def function(*args: Any, **kwargs: Any) -> Any:
        try:
            return _reworded(thing(*args, **kwargs), reword)
        except LongpoleError as error:
            error.args = (reword(str(error)), *error.args[1:])
            raise

    described = [
        textwrap.fill(reword(f"{field.name}: {option.help}"), 100, subsequent_indent="    ")
        for _, field, option in getattr(thing, "options", Options).declared()
    ]
    function.__doc__ = "\n".join([inspect.getdoc(thing) or "", "", *described]).strip()
    if function.__qualname__ == function.__name__:
        function.__module__ = "longpole"  # where pickle finds it
    return cast(T, function)


def _with_arguments(function: Callable[..., object], text: str) -> str:
    """``--unit ns`` becomes ``unit="ns"``. Flags of other commands stay."""
    declared = {
        flag: (field, option) for flag, field, option in getattr(function, "options", Options).declared()
    }

    def argument(found: re.Match[str]) -> str:
        flag, rest = found[1], found[2] or ""
        if flag == "--force" and "force" in inspect.signature(function).parameters:
            return f"force=True{rest}"
        if flag not in declared:
            return found[0]
        (field, option), word = declared[flag], rest.strip()
        if not option.takes:
            return f"{field.name}=True{rest}"
        if word.isdecimal() or word.startswith('"'):
            return f"{field.name}={word}"
        if word in (*option.choices, *option.words) or word[:1].isdecimal():
            return f'{field.name}="{word}"'
        return f"`{field.name}`{rest * (word != option.takes)}"

    return _KEPT_OR_FLAG.sub(argument, text)


def _reworded(value: Any, reword: Callable[[str], str]) -> Any:
    """Only what has warnings is looked into, since a result may hold a great many runs."""
    if isinstance(value, Caveat):
        if "--" not in str(value):
            return value
        return replace(value, message=reword(value.message), advice=value.advice and reword(value.advice))
    if isinstance(value, tuple) and value and _has_warnings(value[0]):
        return tuple(_reworded(item, reword) for item in value)
    if _has_warnings(value):
        return replace(value, **{name: _reworded(item, reword) for name, item in vars(value).items()})
    return value


def _has_warnings(value: object) -> bool:
    return isinstance(value, Result) and not vars(value).keys().isdisjoint(("warnings", "unknowns", "advice"))
