"""Every page against the product. The guides' commands are also run, in test_guides.py."""

import re
import shlex
from contextlib import suppress
from itertools import takewhile

import click
import longpole
import numpy as np
import pytest
from longpole._cli.main import COMMANDS
from longpole._cli.main import longpole as root
from pages import BLOCK, DOCS, PAGES, ROOT

from docs import options

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
OUTSIDE = click.Context(root)
_CALL = re.compile(r"(?:^|[$|&;] |\bdo |bin/|scripts/)longpole +(?=[a-z-])(.*)", re.MULTILINE)


def calls_in(text):
    """The arguments of each call of longpole, up to a pipe, a redirection or a comment."""
    for line in _CALL.findall(text.replace("\\\n", " ")):
        words = shlex.shlex(line, posix=True, punctuation_chars=True)
        words.whitespace_split = True
        yield list(takewhile(lambda word: not re.fullmatch("[|&;<>]+", word), words))


def parse(arguments):
    """As the command does, down to the last subcommand, but runs nothing."""
    command, context = root, None
    while (
        isinstance(command, click.Group)
        and arguments
        and (found := command.get_command(OUTSIDE, arguments[0]))
    ):
        context = click.Context(command, context, **command.context_settings)
        command, arguments = found, arguments[1:]
    if isinstance(command, click.Group) and arguments and not arguments[0].startswith("-"):
        raise click.UsageError(f"no command {arguments[0]}")
    with suppress(click.exceptions.Exit):  # after --help
        command.make_context(command.name, arguments, context)


def links_of(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
        yield (page.parent / target).resolve() if target else page, anchor


@pytest.mark.parametrize("line", ["fit x --slowest-of 4", "predict x", "runs shwo 3f", "fit x --model gve"])
def test_a_wrong_command_would_be_noticed(line):
    (arguments,) = calls_in(f"$ longpole {line} | less")
    with pytest.raises(click.UsageError):
        parse(arguments)


@every_page
def test_every_command_parses(page):
    text = page.read_text()
    for _, block in BLOCK.findall(text):
        for arguments in calls_in(block):
            parse(arguments)
    for span in re.findall("`([^`]+)`", BLOCK.sub("", text)):
        for arguments in calls_in(span):
            with suppress(
                click.MissingParameter, click.exceptions.NoArgsIsHelpError
            ):  # A sentence may name a part.
                parse(arguments)


@pytest.mark.parametrize("name", COMMANDS)
def test_the_examples_in_the_help_parse(name):
    command = root.get_command(OUTSIDE, name)
    for each in (command, *getattr(command, "commands", {}).values()):
        calls = list(calls_in(re.sub("(?m)^ +", "", each.epilog)))
        assert calls
        for arguments in calls:
            parse(arguments)


def flags_of(command):
    own = {flag for option in command.params for flag in option.opts + option.secondary_opts}
    return own.union(["--help"], *map(flags_of, getattr(command, "commands", {}).values()))


@pytest.mark.parametrize(
    "page",
    [page for page in sorted(DOCS.glob("reference/*.md")) if page.stem in COMMANDS],
    ids=lambda page: page.name,
)
def test_the_flags_in_a_commands_tables_exist(page):
    listed = re.findall(r"^\| `(--[a-z-]+)", options.TABLE.sub("", page.read_text()), re.MULTILINE)
    assert set(listed) <= flags_of(root.get_command(OUTSIDE, page.stem))


@pytest.mark.parametrize("page", options.PAGES, ids=lambda page: page.name)
def test_the_tables_of_options_are_current(page):
    text = page.read_text()
    assert text == options.refreshed(text), "To bring them up to date: .venv/bin/python docs/options.py"


def test_every_command_has_a_table_of_its_options():
    tables = [found[2] for page in options.PAGES for found in options.TABLE.finditer(page.read_text())]
    assert {name.split()[0] for name in tables} == set(COMMANDS) - {"completion"}


@every_page
def test_every_link_leads_somewhere(page):
    for linked, anchor in links_of(page):
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", BLOCK.sub("", linked.read_text()), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def test_the_index_lists_every_page():
    listed = {linked for linked, _ in links_of(DOCS / "README.md")}
    assert {page for page in PAGES if page.name != "README.md"} <= listed


def test_the_python_page_names_every_function():
    text = (DOCS / "reference/python.md").read_text()
    assert [name for name in longpole.__all__ if name.islower() and f"`{name}(" not in text] == []


def test_the_python_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for page in (DOCS / "reference/python.md", ROOT / "README.md"):
        seconds = np.random.default_rng(1).lognormal(size=200)
        exec(dict(BLOCK.findall(page.read_text()))["python"], {"seconds": seconds})
    assert capsys.readouterr().out.startswith("gumbel")
