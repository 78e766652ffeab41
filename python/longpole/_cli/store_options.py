"""The options of the commands that use the store."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from longpole._cli.analysis import options

if TYPE_CHECKING:
    from longpole._store import Selection

store_option = click.option(
    "--store",
    metavar="DIR",
    help="The store.  [default: LONGPOLE_STORE, the configuration's, or ~/.local/share/longpole/store]",
)


def _pairs(ctx: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    if bad := [text for text in texts if "=" not in text]:
        raise click.BadParameter(f'"{bad[0]}" is not like NAME=VALUE.')
    return dict(text.split("=", 1) for text in texts)


PAIRS: dict[str, Any] = {"metavar": "NAME=VALUE", "multiple": True, "callback": _pairs}
"""What makes an option a repeatable NAME=VALUE, which arrives as a dictionary."""


def _selecting(nodes: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return options(
        click.option("--kernel", metavar="NAME", help="Only this kernel. This and other names may hold a *."),
        click.option("--resource", metavar="NAME", help="Only this cluster."),
        click.option("--file-system", metavar="NAME", help="Only this file system."),
        click.option("--nodes", type=int, metavar="N", help=nodes),
        click.option("--ranks", type=int, metavar="N", help="Only runs of this many ranks."),
        click.option("--parameter", "parameters", help="Only runs with this parameter. Repeatable.", **PAIRS),
        click.option("--environment", help="Only runs in this environment. Repeatable.", **PAIRS),
        click.option("--since", metavar="TIME", help="Only runs from this date, or age such as 30d."),
        click.option("--until", metavar="TIME", help="Only runs before this."),
    )


_NAMES = "kernel resource file_system nodes ranks parameters environment since until".split()


def selection_options(
    command: Callable[..., None], nodes_help: str = "Only runs on this many nodes."
) -> Callable[..., None]:
    """Adds the options that choose runs. They arrive as one ``Selection``, named ``selection``."""

    @functools.wraps(command)
    def with_selection(*args: Any, **given: Any) -> None:
        from longpole._store import Selection

        selection = Selection(**{name: given.pop(name) for name in _NAMES})
        command(*args, selection=selection, **given)

    return _selecting(nodes_help)(with_selection)


record_options = options(
    click.option("--record", is_flag=True, help="Also keep the run and its samples in the store."),
    click.option("--store", metavar="DIR", help="Record into this store."),
    click.option(
        "--resource", metavar="NAME", help="Record under this cluster.  [default: Slurm's, or the host]"
    ),
)


def samples_of(files: tuple[str, ...], store: str | None, selection: "Selection") -> object:
    """What a command that takes ``[FILE]...`` is to analyse: the files, or the chosen runs' samples."""
    from longpole._features.runs.listing import runs
    from longpole._store import Selection, Store

    if bool(files) == bool(store or selection != Selection()):
        either = "Name a FILE, or choose stored probes with --store, --since, --file-system or the like"
        raise click.UsageError(f"{either}{', but not both' if files else ''}.")
    return files or runs(store=Store.existing(store).path, **vars(selection))
