"""Writes the commands' options into the reference pages: python docs/options.py

A page asks for a table with the lines ``<!-- options: kernel run -->`` and ``<!-- end -->``.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import click
from longpole._cli.main import longpole

PAGES = sorted(Path(__file__).with_name("reference").glob("*.md"))
TABLE = re.compile(r"(<!-- options: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)

# Each of these is listed once: in commands.md, and in the table of `runs`.
EVERYWHERE = {"--json", "--debug"}
SELECTION = set(
    "--kernel --resource --file-system --nodes --ranks --parameter --environment --since --until"
    " --status".split()
)


def commands(group: click.Group = longpole, path: str = "") -> Iterator[tuple[str, click.Command]]:
    """Every command and subcommand, under a name such as "runs show"."""
    context = click.Context(group)
    for name in group.list_commands(context):
        if command := group.get_command(context, name):
            yield path + name, command
            if isinstance(command, click.Group):
                yield from commands(command, f"{path}{name} ")


def options_of(command: click.Command) -> dict[str, tuple[str, str]]:
    """For each flag, its usage and its description as --help prints them."""
    context = click.Context(command)
    return {
        option.opts[0]: record
        for option in command.params
        if isinstance(option, click.Option) and (record := option.get_help_record(context))
        if option.opts[0] not in EVERYWHERE
    }


OPTIONS = {name: options_of(command) for name, command in commands()}


def row(usage: str, description: str) -> str:
    meaning, _, notes = description.partition("  [")
    meaning = re.sub(r"--[a-z-]*[a-z]|\[\[\w+]]|\*", r"`\g<0>`", meaning)
    default = re.sub(r"--[a-z-]*[a-z]|~\S+", r"`\g<0>`", notes.removesuffix("]").removeprefix("default: "))
    # A long list of choices can wrap only if it is a list of words.
    if (choices := re.fullmatch(r"(\S+) \[(.*\|.*)]", usage)) and len(usage) > 30:
        usage, meaning = f"{choices[1]} NAME", f"{meaning} One of `{choices[2].replace('|', '`, `')}`."
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in (f"`{usage}`", meaning, default)) + " |"


def table(name: str) -> str:
    options = OPTIONS[name]
    shared = [flag for flag in options if flag in SELECTION and options[flag] == OPTIONS["runs"][flag]]
    if name == "runs":
        shared = []
    rows = [row(*options[flag]) for flag in options if flag not in shared]
    if shared:
        rows.append(f"| `{'`, `'.join(shared)}` | [Choose runs](store.md#choosing-runs). |  |")
    return "\n".join(["| Option | Meaning | Default |", "|---|---|---|", *rows, ""])


def refreshed(text: str) -> str:
    return TABLE.sub(lambda found: found[1] + table(found[2]) + found[3], text)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(refreshed(page.read_text()))
