import importlib
import re
from pathlib import Path

import pytest
from longpole._cli.main import COMMANDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_python_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)[1], {})
    assert capsys.readouterr().out.startswith("gumbel")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def flags_of(command):
    own = {flag for option in command.params for flag in option.opts + option.secondary_opts}
    return own.union(["--help"], *map(flags_of, getattr(command, "commands", {}).values()))


def test_every_flag_in_the_docs_exists():
    commands = {name: importlib.import_module(f"longpole._cli.{name}").command for name in COMMANDS}
    flags = {name: flags_of(command) for name, command in commands.items()}
    for page in PAGES:
        text = page.read_text().replace("\\\n", " ")
        for name, line in re.findall(rf"longpole ({'|'.join(COMMANDS)}) ([^`\n]*)", text):
            assert set(re.findall(r"--[a-z-]+", re.sub(r'"[^"]*"| -- .*', "", line))) <= flags[name], line
        if page.stem in COMMANDS:
            assert set(re.findall(r"^\| `(--[a-z-]+)", text, re.MULTILINE)) <= flags[page.stem], page.name
