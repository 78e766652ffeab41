"""A check in words, short enough for one screen."""

from collections.abc import Iterator

import click

from longpole._base.units import format_size, format_value
from longpole._features.blame import text as blame_text
from longpole._features.check.result import Check
from longpole._features.predict import storage_text
from longpole._features.probe.text import describe_plan
from longpole._render.blocks import Block, Section, Text
from longpole._render.terminal import drawn, wrap

_BYPASSES = {"direct": "O_DIRECT", "sync": "O_SYNC", "fsync": "fsync and eviction"}


def answers(check: Check) -> list[Block]:
    return [Text(storage_text.answer(answer, check.unit)) for answer in check.answers]


def details(check: Check) -> Iterator[Block]:
    for answer in check.answers:
        yield Section(
            f"{answer.op.capitalize()}s", [Text(storage_text.explanation(answer, check.unit, check.settings))]
        )
    if check.blame:
        yield Section(blame_text.title(check.blame), list(blame_text.findings(check.blame, 3)))


def what_was_measured(check: Check) -> str:
    probe, settings = check.probe, check.settings
    method = _BYPASSES.get(settings["bypass"], settings["bypass"])
    return (
        f"{check.n:,} requests moved {format_size(probe.bytes_moved)} in {format_value(probe.seconds, 's')} "
        f"on {settings['filesystem']}, with {method}. Brackets hold 95% intervals."
    )


def summary(check: Check) -> str:
    if check.probe.stopped == "dry_run":
        return describe_plan(check.probe)
    files = {"Samples:": check.samples, "Report:": check.report, "Run:": check.probe.run}
    ending = [
        wrap(f"{check.settings['directory']}: {what_was_measured(check)}"),
        *(f"{label:<8} {click.format_filename(name)}" for label, name in files.items() if name),
    ]
    return "\n\n".join([drawn(answers(check), gap="\n"), drawn(details(check)), "\n".join(ending)])
