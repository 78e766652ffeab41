"""One HTML file with everything inside it, plotly's script included."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import metadata, resources
from itertools import takewhile
from pathlib import Path

import jinja2

from longpole._base.files import StrPath
from longpole._base.outputs import REPORT, write_output
from longpole._base.results import Reportable
from longpole._render.blocks import Block, Section, Table, Text

GENERATOR = '<meta name="generator" content="longpole">'
"""Near the top of every page."""
LONG_TABLE_ROWS = 12


@dataclass(frozen=True)
class Page:
    title: str
    blocks: Sequence[Block]
    subtitle: str = ""
    explains_models: bool = False

    def split(self) -> tuple[list[Block], list[Block]]:
        """The answer, which is the first section's words and short tables, and all that follows it."""
        first, *others = self.blocks
        if not isinstance(first, Section):
            return [first], others
        answer = list(takewhile(_is_brief, first.blocks))
        if not answer:
            return [], [first, *others]
        rest = first.blocks[len(answer) :]
        return [replace(first, blocks=answer)], [Section("", rest), *others] if rest else others

    def write(self, result: Reportable, path: StrPath, force: bool) -> Path:
        """With the result's warnings, and how its samples were measured."""
        shared = {"generator": GENERATOR, "version": metadata.version("longpole"), "plotly": plotly_script()}
        own = {"page": self, "warnings": result.warnings, "settings": getattr(result, "settings", {})}
        text = templates().get_template("page.html").render(shared | own)
        return write_output(REPORT, path, text, result.sources, force)


def _is_brief(block: Block) -> bool:
    return isinstance(block, Text) or (isinstance(block, Table) and len(block.rows) <= LONG_TABLE_ROWS)


def templates(*packages: str) -> jinja2.Environment:
    """This package's, and those of the further ``packages``."""
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in (*packages, "longpole._render")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment


def plotly_script() -> str:
    return (resources.files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")
