"""What every gate answers: it passes only when it has looked and found nothing."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from longpole._base.errors import HungError, LongpoleError
from longpole._base.results import Caveat, Result

Outcome = Literal["passed", "failed", "cannot_tell"]
EXIT_CODES: dict[Outcome, int] = {"passed": 0, "failed": 3, "cannot_tell": 4}
LARGE = 1.5
"""A gate that cannot rule out something so many times worse has not looked well enough to pass."""
_UNREAD = (
    *("damaged_file", "file_skipped", "cut_short", "partial_log", "shared_files"),
    *("failed_requests", "status_assumed", "latest_blank"),
)


class CannotTellError(LongpoleError):
    """A gate could not look at all, as when its store does not answer."""

    exit_code = EXIT_CODES["cannot_tell"]


@contextmanager
def hang_is_unknown(is_gate: bool) -> Iterator[None]:
    try:
        yield
    except HungError as error:
        if is_gate:
            raise CannotTellError(f"cannot tell: {error}") from error
        raise


@dataclass(frozen=True)
class Gate(Result):
    outcome: Outcome
    unknowns: tuple[Caveat, ...]
    """What could not be judged, and what would settle it. A gate that failed may have some too."""

    @classmethod
    def of(cls, found: bool, unknowns: Sequence[Caveat]) -> "Gate":
        """A finding stands, whatever else could not be judged."""
        return cls("failed" if found else "cannot_tell" if unknowns else "passed", tuple(unknowns))

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.outcome]

    def headline(self, findings: str) -> str:
        """``findings``, unless they would read as a pass that was not earned."""
        if self.outcome != "cannot_tell":
            return findings
        return f"Cannot tell: {self.unknowns[0].message.removesuffix('.')}"


def unread(warnings: Iterable[Caveat]) -> list[Caveat]:
    """The warnings that a part of the input was not read or understood. It may have held the answer."""
    return [one for one in warnings if one.code in _UNREAD]
