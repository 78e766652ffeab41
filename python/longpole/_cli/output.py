"""How every command answers: the result to stdout, warnings to stderr."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import click

from longpole._base.options import Options, option, switch
from longpole._base.outputs import REPORT, Kind, check_outputs
from longpole._base.results import Caveat, Reportable
from longpole._cli.flags import flags
from longpole._render.blocks import Block
from longpole._render.terminal import drawn, wrap

R = TypeVar("R", bound="_Answer")


class _Answer(Protocol):
    @property
    def warnings(self) -> Iterable[Caveat]: ...
    def to_dict(self) -> dict[str, Any]: ...


@dataclass(frozen=True, kw_only=True)
class Output(Options):
    as_json: bool = switch("Print one JSON object instead.", "--json")
    debug: bool = switch("Show the traceback of an error.")

    def answer(self, result: R, view: Callable[[R], str | Iterable[Block]]) -> None:
        if self.as_json:
            click.echo(json.dumps(result.to_dict(), indent=2, allow_nan=False))
        elif shown := view(result):
            click.echo(shown if isinstance(shown, str) else drawn(shown))
        print_warnings(result.warnings)


@dataclass(frozen=True, kw_only=True)
class ReportOutput(Output):
    report: str | None = option("FILE.html", "Also write a page with figures.")
    force: bool = switch("Let an output replace a file of another kind.")

    def check(self, inputs: Iterable[str], others: Mapping[Kind, str | None] | None = None) -> None:
        check_outputs({**(others or {}), REPORT: self.report}, inputs, self.force)

    def answer(self, result: R, view: Callable[[R], str | Iterable[Block]]) -> None:
        super().answer(result, view)
        if self.report:
            from longpole._features.report import write_report

            assert isinstance(result, Reportable)
            click.echo(f"Report: {write_report(result, self.report, force=self.force)}", err=True)


with_output = flags(Output, into="output")
with_report = flags(ReportOutput, into="output")


def print_warnings(warnings: Iterable[Caveat]) -> None:
    for warning in warnings:
        click.echo(wrap(f"warning: {warning}", hanging=9), err=True)
