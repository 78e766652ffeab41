"""A diagnosis in words."""

from collections.abc import Iterator
from pathlib import Path

from longpole._base.folders import what_moves
from longpole._base.units import format_value
from longpole._base.wording import counted, listing, printable
from longpole._features.diagnose.result import LEAST_SHARE, Diagnosis, Finding
from longpole._render.blocks import Block, Section, Table, Text
from longpole._render.phrases import percent, source_names, with_interval

_NAMED = 3


def summary(result: Diagnosis) -> list[Block]:
    blocks: list[Block] = [Text(_verdict(result))]
    if result.findings:
        blocks.append(_savings(result))
    if result.minor:
        names = listing([name(one) for one in result.minor])
        blocks.append(Text(f"Seen, but each saves under {percent(LEAST_SHARE)}: {names}."))
    if any(folder.stays for folder in result.folders):
        blocks.append(Text(what_moves(result.folders)))
    where = f" on {source_names(result.storage)}" * (result.basis == "samples")
    title = f"{printable(Path(result.trace).name)}: {format_value(result.seconds, 's')}{where}"
    return [Section(title, blocks), *map(_details, range(1, len(result.findings) + 1), result.findings)]


def name(finding: Finding) -> str:
    return finding.code.replace("_io", "_I/O").replace("_", " ")


def _verdict(result: Diagnosis) -> str:
    took = "would take" if result.basis == "samples" else "took"
    share, least = f"I/O {took} {percent(result.io_share)} of the running time.", percent(LEAST_SHARE)
    if result.verdict == "cannot_tell":
        return f"{share} No remedy saves {least} of it, but the cause may lie in what the warnings name."
    if result.verdict == "healthy":
        rest = " To see whether the storage is slow: longpole check DIR" * (result.io_share > 0.1)
        return f"{share} The job's I/O is healthy: no remedy saves {least} of that time.{rest}"
    first = result.findings[0]
    saved = with_interval(first.saving, "s")
    return f'{share} The costliest finding is "{name(first)}", whose remedy saves {saved}.'


def _savings(result: Diagnosis) -> Table:
    lines = [
        (f"{place}. {name(one)}", one.saving, one.measured_saving)
        for place, one in enumerate(result.findings, 1)
    ]
    lines += [("all together", result.together, result.measured_together)] * (len(lines) > 1)
    rows = [
        [
            "finding",
            "saving",
            "of the time",
            f"measured, of {format_value(result.replayed_seconds or 0, 's')}",
        ]
    ]
    for title, saving, measured in lines:
        shown = "-" if measured is None else format_value(measured, "s")
        rows.append([title, with_interval(saving, "s"), percent(saving.value / result.seconds), shown])
    width = 3 if result.replayed_seconds is None else 4
    return Table([row[:width] for row in rows], "<<>>"[:width])


def _details(place: int, finding: Finding) -> Section:
    blocks = [Text(finding.message), *map(Text, _places(finding)), Text(finding.advice)]
    return Section(f"{place}. {name(finding)}: saves {format_value(finding.saving.value, 's')}", blocks)


def _places(finding: Finding) -> Iterator[str]:
    files = printable(finding.files[0])
    if finding.file_count > 1:
        folder = f" in {printable(finding.folder)}" * (finding.folder not in ("", "/"))
        example = files.removeprefix(f"{finding.folder}/") if folder else files
        files = f"{counted(finding.file_count, 'file')}{folder}, such as {example}"
    more = f" and {finding.rank_count - _NAMED:,} more" * (finding.rank_count > _NAMED)
    yield f"Where: {files}, from {', '.join(finding.ranks[:_NAMED])}{more}."
