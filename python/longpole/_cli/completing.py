"""Answers the shell when Tab is pressed. An option takes paths if its metavar says so."""

import importlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

import click
from click.shell_completion import (
    CompletionItem,
    FishComplete,
    ShellComplete,
    ZshComplete,
    add_completion_class,
    split_arg_string,
)

from longpole._base.errors import LongpoleError

VARIABLE = "_LONGPOLE_COMPLETE"
_FOLDERS = {"DIR", "SUBDIR"}
_FILES = {"FILE", "MODEL", "PATH", "TRACE", "BEFORE", "AFTER", "COMMAND"}


@add_completion_class
class Bash(ShellComplete):
    """click's own needs bash 4.4, which RHEL 7 lacks, and loses its place after an "=" or a ":"."""

    name = "bash"
    source_template = """\
%(complete_func)s() {
    local line=${COMP_LINE:0:COMP_POINT} kind value
    COMPREPLY=()
    while IFS=, read -r kind value; do
        case $kind in
            dir) compopt -o dirnames ;;
            file) compopt -o default ;;
            plain) COMPREPLY+=("$value") ;;
        esac
    done < <(COMP_LINE=$line %(complete_var)s=bash_complete "${1/#\\~/$HOME}" 2>/dev/null)
}
complete -F %(complete_func)s %(prog_name)s
"""

    def get_completion_args(self) -> tuple[list[str], str]:
        # With a letter added, the last word exists even if none of it has been typed.
        *words, last = split_arg_string(os.environ["COMP_LINE"] + "x")
        return words[1:], last[:-1]

    def format_completion(self, item: CompletionItem) -> str:
        return f"{item.type},{item.value}"


class Zsh(ZshComplete):
    """click's own script needs completion to be switched on already, and overwrites an "--option="."""

    source_template = """\
%(complete_func)s() {
    local kind value summary
    local -a offers
    local -x COMP_WORDS="${words[*]}" COMP_CWORD=$((CURRENT - 1))
    compset -P 1 '--*='
    %(complete_var)s=zsh_complete ${~words[1]} 2>/dev/null |
    while read -r kind && read -r value && read -r summary; do
        case $kind in
            dir) _files -/ ;;
            file) _files ;;
            plain) offers+=("$value${${summary:#_}:+:$summary}") ;;
        esac
    done
    _describe -V longpole offers
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
compdef %(complete_func)s %(prog_name)s
"""


SHELLS: dict[str, type[ShellComplete]] = {"bash": Bash, "zsh": Zsh, "fish": FishComplete}


class Words(click.types.StringParamType):
    """Suggests words, or the next in a list of them. They are looked up only if Tab is pressed there."""

    def __init__(self, look_up: Callable[[click.Context], Iterable[str]]) -> None:
        self._look_up = look_up

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        earlier, comma, last = incomplete.rpartition(",")
        return [
            CompletionItem(earlier + comma + word) for word in self._look_up(ctx) if word.startswith(last)
        ]


def teach(command: click.Command) -> None:
    """Gives each parameter that takes any text a type that can suggest some."""
    for parameter in _parameters(command):
        if parameter.type is not click.STRING:
            continue
        # An argument that the usage line hides takes further files.
        shown = parameter.human_readable_name.upper() if parameter.metavar is None else parameter.metavar
        placeholder = (re.findall("[A-Z]+", shown) or ["FILE"])[0]
        if look_up := _WORDS.get(parameter.opts[0]) or _WORDS.get(placeholder):
            parameter.type = Words(look_up)
        elif placeholder in _FOLDERS | _FILES:
            parameter.type = click.Path(file_okay=placeholder not in _FOLDERS, readable=False)


def _parameters(command: click.Command) -> Iterator[click.Parameter]:
    yield from command.params
    if isinstance(command, click.Group):
        for subcommand in command.commands.values():
            yield from _parameters(subcommand)


def _kernels(ctx: click.Context) -> Iterator[str]:
    from longpole._features.kernels.catalogue import KERNELS
    from longpole._features.monitor.config.reading import read_settings

    yield from KERNELS
    with suppress(LongpoleError):
        yield from read_settings(ctx.params.get("config")).custom


def _tools(ctx: click.Context) -> Iterable[str]:
    from longpole._inputs.formats import TOOLS

    return [*TOOLS, "table"]


def _of_probe(name: str) -> Callable[[click.Context], Iterable[str]]:
    return lambda ctx: getattr(importlib.import_module("longpole._features.probe.options"), name)


_WORDS: dict[str, Callable[[click.Context], Iterable[str]]] = {
    "KERNEL": _kernels,
    "--kernel": _kernels,
    "--tool": _tools,
    "--op": _of_probe("OPS"),
    "--api": _of_probe("APIS"),
    "--cache": _of_probe("CACHES"),
    "--unit": lambda ctx: ("ns", "us", "ms", "s"),
    "--by": lambda ctx: ("target", "host"),
}
