"""Finds every invocation of a known tool in a text, and has it read."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise

from longpole._base.errors import InputError
from longpole._base.runs import Run
from longpole._inputs.formats import READERS, TOOLS
from longpole._inputs.runs.draft import Draft, Reader
from longpole._inputs.runs.printout import Printout
from longpole._inputs.runs.zones import chosen_zone

_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
# What srun --label, mpirun --tag-output and mpiexec -prepend-rank put before each line.
_RANK_LABEL = re.compile(r"^(?: *\d+:(?: |$)|\[\d+,\d+\]<std(?:out|err)>:|\[\d+\](?: |$))", re.MULTILINE)
# What the logs of CI services do.
_TIME_LABEL = re.compile(r"^\[?\d{4}-\d\d-\d\d[T ][\d:.,]+(?:Z|[-+]\d\d:?\d\d)?\]?(?: |$)", re.MULTILINE)


@dataclass(frozen=True)
class Found:
    tool: str
    draft: Draft
    output: str
    """The part of the text from which the run can be read again."""
    digest: str
    """The same for the same run, whatever its spacing and whatever was printed around it."""


def parse_output(text: str, tool: str | None = None, time_zone: str | None = None) -> list[Run]:
    """The runs in ``text``, in their order. One that was cut short or aborted is among them, as failed."""
    zone = chosen_zone(time_zone)
    return [found.draft.run(found.tool, zone) for found in find_runs(text, tool)]


def check_tool(tool: str | None) -> None:
    if tool is not None and tool not in TOOLS:
        raise InputError(f'there is no reader for "{tool}". The tools are {", ".join(TOOLS)} and table.')


def find_runs(text: str, tool: str | None = None) -> list[Found]:
    check_tool(tool)
    lines = re.split(r"\r\n?|\n", text.removeprefix("\ufeff"))
    plain = _plain_lines(lines)
    whole = Printout("\n".join(plain) + "\n")
    runs: dict[object, tuple[int, Found]] = {}
    for reader in READERS:
        if tool in (None, reader.tool):
            for start, end in pairwise([*_beginnings(reader, whole), len(lines)]):
                for found in _read(reader, lines[start:end], plain[start:end]):
                    if runs and found.draft.continues(next(reversed(runs.values()))[1].draft):
                        runs.popitem()
                    runs[found.draft.fingerprint or object()] = start, found
    return [found for _, found in sorted(runs.values(), key=lambda placed: placed[0])]


def _plain_lines(lines: list[str]) -> list[str]:
    text = _COLOUR.sub("", "\n".join(lines)).replace("\0", "")
    for label in (_TIME_LABEL, _RANK_LABEL):
        unlabelled, labels = label.subn("", text)
        if labels > sum(map(bool, lines)) / 2:
            text = unlabelled
    return [" ".join(line.split()) for line in text.split("\n")]


def _beginnings(reader: Reader, whole: Printout) -> list[int]:
    """The numbers of the lines."""
    offsets = [match.start() for match in whole.matches(reader.begin)] if reader.begin else []
    if not offsets:
        return [0] if reader.sign and whole.match(reader.sign) else []
    return list(accumulate(whole.text.count("\n", start, end) for start, end in pairwise([0, *offsets])))


def _read(reader: Reader, lines: list[str], plain: list[str]) -> Iterator[Found]:
    for draft in reader.read(Printout("\n".join(plain) + "\n")):
        own = draft.lines or range(len(lines))
        words = Printout("\n".join(plain[at] for at in own))
        end = max((match.end() for match in words.matches(f"(?:{reader.end}).*")), default=None)
        content = "".join(words.text[:end].split())
        digest = hashlib.sha256(f"{reader.tool} {content}".encode(errors="replace")).hexdigest()
        yield Found(reader.tool, draft, "\n".join(lines[at] for at in own).rstrip("\n") + "\n", digest)
