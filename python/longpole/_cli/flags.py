"""Makes a command's flags of the options that its feature declares."""

import dataclasses
from collections.abc import Callable, Collection
from functools import wraps
from typing import Any, get_args

import click
from click.core import ParameterSource

from longpole._base.options import Option, Options
from longpole._cli.completing import completer

Command = Callable[..., None]


def flags(kind: type[Options], into: str = "", without: Collection[str] = ()) -> Callable[[Command], Command]:
    """The command gets the options that were typed, or as its argument ``into`` one object of them."""
    declared = [(flag, field, option) for flag, field, option in kind.declared() if field.name not in without]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_options(*args: Any, **given: Any) -> None:
            source = click.get_current_context().get_parameter_source
            own = {field.name: given.pop(field.name) for _, field, _ in declared}
            typed = {
                name: value for name, value in own.items() if source(name) is not ParameterSource.DEFAULT
            }
            command(*args, **given, **({into: kind(**typed)} if into else typed))

        for flag, field, option in reversed(declared):
            click.option(flag, field.name, help=option.help, **_settings(flag, field, option))(with_options)
        return with_options

    return decorate


def argument(name: str, metavar: str, **more: Any) -> Callable[[Command], Command]:
    """One whose ``metavar`` ends in dots takes any number of words."""
    more = {"nargs": -1 if metavar.endswith("...") else 1, "required": not metavar.startswith("["), **more}
    return click.argument(name, metavar=metavar, shell_complete=completer(metavar or "FILE"), **more)


def _settings(flag: str, field: "dataclasses.Field[Any]", option: Option) -> dict[str, Any]:
    default = field.default
    if not option.takes:
        return {"is_flag": True, "default": default, "show_default": default}
    settings: dict[str, Any] = {"multiple": option.repeats}
    if default is dataclasses.MISSING:
        settings["required"] = field.default_factory is dataclasses.MISSING
    elif default not in (None, ()) and "[default: " not in option.help:
        settings |= {"default": [default] if option.repeats and isinstance(default, str) else default}
        settings |= {"show_default": True}
    if not isinstance(option.takes, str):
        return settings | {"type": click.Choice(option.takes)}
    return settings | {
        "type": _plainest(field.type),
        "metavar": option.takes,
        "callback": _pairs if option.takes == "NAME=VALUE" else None,
        "shell_complete": completer(option.takes, flag, option.words),
    }


def _plainest(annotation: Any) -> type:
    """A number is parsed here only if the library would not take its text."""
    kinds = set(map(_plainest, set(get_args(annotation)) - {type(None)})) or {annotation}
    return int if kinds == {int} else float if kinds <= {int, float} else str


def _pairs(ctx: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    if bad := [text for text in texts if "=" not in text]:
        raise click.BadParameter(f'"{bad[0]}" is not like NAME=VALUE.')
    return dict(text.split("=", 1) for text in texts)
