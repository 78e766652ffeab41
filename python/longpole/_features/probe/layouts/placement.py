"""Where a run's files go."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Final

from longpole._base.results import Caveat
from longpole._features.probe.options import Step

SEVERAL: Final = None
"""The name of a target whose files each lie on several servers."""


@dataclass(frozen=True)
class Target:
    directory: Path
    name: str | None
    stripes: tuple[int, tuple[int, ...]] | None = None
    """How many each file must have, and on which OSTs if they are pinned."""


@dataclass(frozen=True)
class Placement:
    cycle: list[Step]
    """With the stripes that were granted, where those are known."""
    targets: list[Target]
    spans: dict[Step, range] = field(default_factory=dict)
    """The targets of each step that does not use them all."""
    settings: dict[str, str] = field(default_factory=dict)
    caveats: tuple[Caveat, ...] = ()
    reads_ahead: bool = False
    """Whether only O_DIRECT stops the client from reading ahead."""
    buffers_reads: bool = False
    """Whether not even O_DIRECT does, and the client keeps what it has read while the file is open."""
    longest_inline: int = 0
    """The client fetches a file up to this long with its attributes, and serves even O_DIRECT from that."""

    def span(self, step: Step) -> range:
        return self.spans.get(step, range(len(self.targets)))
