"""Which OSTs to use: ``all``, ``any:16``, or indices like ``0,3,7-9``."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from longpole._base.errors import InputError

_HIGHEST_INDEX = 0xFFFF


@dataclass(frozen=True)
class OstChoice:
    indices: tuple[int, ...] = ()
    most: int | None = None
    """Without indices: how many, or None for all."""
    turn: int | None = None
    """With this, runs whose turns follow on cover all OSTs between them."""
    recheck: tuple[int, ...] = ()
    """These are added out of their turn."""

    @classmethod
    def parse(cls, given: int | str | Iterable[int | str]) -> "OstChoice":
        text = "".join((str(given) if isinstance(given, int | str) else ",".join(map(str, given))).split())
        if text == "all":
            return cls()
        if match := re.fullmatch(r"any:([1-9]\d{0,5})", text):
            return cls(most=int(match[1]))
        indices: list[int] = []
        for word in text.split(","):
            match = re.fullmatch(r"(\d{1,5})(?:-(\d{1,5}))?", word)
            if not match or not int(match[1]) <= int(match[2] or match[1]) <= _HIGHEST_INDEX:
                raise InputError(f'--osts cannot be "{text}". Write all, any:16, or indices like 0,3,7-9.')
            indices += range(int(match[1]), int(match[2] or match[1]) + 1)
        return cls(tuple(dict.fromkeys(indices)))

    def candidates(self, obstacles: Mapping[int, str | None]) -> dict[int, str | None]:
        if unknown := [index for index in self.indices if index not in obstacles]:
            raise InputError(f"there is no OST {ranges(unknown)}. This file system has {ranges(obstacles)}.")
        return {index: obstacles[index] for index in self.indices or obstacles}

    def pick(self, usable: Sequence[int], first: int | None) -> list[int]:
        """Evenly spaced, since neighbours tend to share a server."""
        count = min(self.most or len(usable), len(usable))
        if count == len(usable):
            return list(usable)
        if self.turn is not None:
            # In a fixed order that has no pattern, since a regular stride might meet only one server.
            shuffled = sorted(usable, key=lambda index: hashlib.sha256(b"%d" % index).digest())
            shares = -(-len(usable) // count)
            added = [index for index in self.recheck if index in usable][: count // 2]
            return sorted({*shuffled[self.turn % shares :: shares], *added})
        start = usable.index(first) if first in usable else 0
        return sorted(usable[(start + turn * len(usable) // count) % len(usable)] for turn in range(count))


def ranges(indices: Iterable[int]) -> str:
    """As ``--osts`` takes them."""
    runs: list[list[int]] = []
    for index in indices:
        if runs and runs[-1][1] == index - 1:
            runs[-1][1] = index
        else:
            runs.append([index, index])
    return ",".join(str(low) if low == high else f"{low}-{high}" for low, high in runs)
