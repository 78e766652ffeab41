"""The options of the commands that use the store."""

import functools
from collections.abc import Callable
from typing import Any

import click

from longpole._cli.analysis import options

store_option = click.option(
    "--store", metavar="DIR", help="The store.  [default: LONGPOLE_STORE, or ~/.local/share/longpole/store]"
)


def pairs(ctx: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    """The callback of a repeatable NAME=VALUE option."""
    if bad := [text for text in texts if "=" not in text]:
        raise click.BadParameter(f'"{bad[0]}" is not like NAME=VALUE.')
    return dict(text.split("=", 1) for text in texts)


_pair: dict[str, Any] = {"metavar": "NAME=VALUE", "multiple": True, "callback": pairs}
_selecting = options(
    click.option("--kernel", metavar="NAME", help="Only this kernel. This and other names may hold a *."),
    click.option("--resource", metavar="NAME", help="Only this cluster."),
    click.option("--file-system", metavar="NAME", help="Only this file system."),
    click.option("--nodes", type=int, metavar="N", help="Only runs on this many nodes."),
    click.option("--ranks", type=int, metavar="N", help="Only runs of this many ranks."),
    click.option("--parameter", "parameters", help="Only runs with this parameter. Repeatable.", **_pair),
    click.option("--environment", help="Only runs in this environment. Repeatable.", **_pair),
    click.option("--since", metavar="TIME", help="Only runs from this date, or age such as 30d."),
    click.option("--until", metavar="TIME", help="Only runs before this."),
)
_NAMES = "kernel resource file_system nodes ranks parameters environment since until".split()  # noqa: SIM905


def selection_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options that choose runs. They arrive as one ``Selection``, named ``selection``."""

    @functools.wraps(command)
    def with_selection(*args: Any, **given: Any) -> None:
        from longpole._history.store import Selection

        selection = Selection(**{name: given.pop(name) for name in _NAMES})
        command(*args, selection=selection, **given)

    return _selecting(with_selection)
