"""The documentation, and the commands that it shows."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Step:
    command: str
    shown: str
    """What the page says that it prints."""


def steps_of(page):
    for language, block in BLOCK.findall(page.read_text()):
        if language == "console":
            for step in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
                yield Step(*step.split("\n", 1))


def files_of(page):
    """The blocks that the reader is told to save, by name."""
    return dict(re.findall(r"saved as `(\S+)`:\n\n```\w*\n(.*?)```", page.read_text(), re.DOTALL))
