"""Answers the shell when Tab is pressed. An option takes paths if its metavar says so."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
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

Completer = Callable[[click.Context, click.Parameter, str], list[CompletionItem]]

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


def completer(metavar: str, flag: str = "", words: Sequence[str] = ()) -> Completer | None:
    """Not ``click.Path``, which looks at the path, and so would wait for a hung mount."""
    placeholder = (re.findall("[A-Z]+", metavar) or [""])[0]
    look_up = _LOOKED_UP.get(flag) or _LOOKED_UP.get(placeholder)

    def offer(ctx: click.Context, param: click.Parameter, incomplete: str) -> list[CompletionItem]:
        if not (words or look_up):
            return [CompletionItem(incomplete, type="dir" if placeholder in _FOLDERS else "file")]
        earlier, comma, last = incomplete.rpartition(",")
        known = look_up(ctx) if look_up else words
        return [CompletionItem(earlier + comma + word) for word in known if word.startswith(last)]

    return offer if words or look_up or placeholder in _FOLDERS | _FILES else None


def _kernels(ctx: click.Context) -> Iterator[str]:
    from longpole._features.kernels.catalogue import KERNELS
    from longpole._features.monitor.config.load import read_settings

    yield from KERNELS
    with suppress(LongpoleError):
        yield from read_settings(ctx.params.get("config")).custom


def _tools(ctx: click.Context) -> Iterable[str]:
    from longpole._inputs.formats import TOOLS

    return [*TOOLS, "table"]


_LOOKED_UP = {"KERNEL": _kernels, "--kernel": _kernels, "--tool": _tools}
