"""What one invocation of a tool printed, and ways to search it."""

import math
import re
from collections.abc import Iterator
from datetime import datetime
from functools import cache

from longpole._base.wording import shorten

NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_KILLED = (
    r".*(?:CANCELLED AT|DUE TO TIME LIMIT|job killed|oom.kill|Segmentation fault|MPI_ABORT was invoked"
    r"|called MPI_Abort|BAD TERMINATION|exited on signal|Fatal error in|srun: error:).*"
)


class Printout:
    """Lines are trimmed, with single spaces inside. Every pattern is matched from the start of a line."""

    def __init__(self, text: str) -> None:
        self.text = text

    def matches(self, pattern: str) -> Iterator[re.Match[str]]:
        exact, line_end_before = _compiled(pattern)
        resume = 0
        if match := exact.match(self.text):
            yield match
            resume = max(match.end() - 1, 0)
        while (before := line_end_before.search(self.text, resume)) and (
            match := exact.match(self.text, before.end())
        ):
            yield match
            resume = max(match.end() - 1, before.end())

    def match(self, pattern: str) -> re.Match[str] | None:
        return next(self.matches(pattern), None)

    def all(self, pattern: str) -> list[str]:
        """The first group of every match."""
        return [match[1] for match in self.matches(pattern)]

    def first(self, pattern: str) -> str | None:
        match = self.match(pattern)
        return match[1] if match else None

    def last(self, pattern: str) -> str | None:
        return next(reversed(self.all(pattern)), None)

    def count(self, pattern: str) -> int | None:
        return whole(self.first(pattern))

    def sections(self, heading: str) -> list["Printout"]:
        """From each heading to the next."""
        starts = [match.start() for match in self.matches(heading)]
        ends = [*starts[1:], len(self.text)]
        return [Printout(self.text[start:end]) for start, end in zip(starts, ends, strict=False)]

    def abort_line(self, own_error: str | None = None) -> str | None:
        """The line in which the tool, or else MPI or the scheduler, says why the run ended."""
        found = (own_error and self.match(own_error)) or self.match(_KILLED)
        return quote(found[0]) if found else None

    def why_unfinished(self, own_error: str | None = None) -> str:
        last_line = self.text.rstrip().rpartition("\n")[2]
        return self.abort_line(own_error) or f'the output is cut short after "{shorten(last_line)}"'


@cache
def _compiled(pattern: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Python finds a line feed many times faster than it tries ^ at every character."""
    return re.compile(pattern, re.MULTILINE), re.compile(f"\n(?={pattern})", re.MULTILINE)


def quote(line: str) -> str:
    return "".join(char if char.isprintable() else " " for char in line[:200])


def number(text: object) -> float | None:
    """None for whatever is not a finite number, such as NA, - and inf."""
    try:
        value = float(str(text))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def whole(text: object) -> int | None:
    value = number(text)
    return None if value is None else int(value)


def clock(text: str | None, layout: str | None = None) -> datetime | None:
    """A time with no zone. The default layout is that of ctime, which is English in every locale."""
    try:
        if layout:
            moment = datetime.strptime(text or "", layout)
        else:
            _, month, day, time, *_, year = (text or "").split()
            hour, minute, second = map(int, time.split(":"))
            moment = datetime(int(year), _MONTHS.index(month.lower()) + 1, int(day), hour, minute, second)
    except (ValueError, OverflowError):
        return None
    # A year like 20 is one that was cut short.
    return moment if 1970 < moment.year < 2200 else None


def slug(text: str) -> str:
    return "_".join(re.findall(r"[a-z0-9]+", text.lower()))
