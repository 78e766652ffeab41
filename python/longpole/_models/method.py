"""The choices that every fit and prediction shares."""

from dataclasses import dataclass, replace

import msgspec

from longpole._base.arguments import whole
from longpole._base.options import Options, option
from longpole._models.families import PIVOT_RULES

REPLICATES = 199


@dataclass(frozen=True, kw_only=True)
class Seeded(Options):
    seed: int = option("N", "Seed of the random numbers.", 0, check=whole(0, 2**63 - 1))


@dataclass(frozen=True, kw_only=True)
class Method(Seeded):
    pivot: str = option(
        PIVOT_RULES,
        "How head and tail are divided: by BIC with a guard on the tail, or by the least KS distances.",
        "bic",
    )
    replicates: int = option("N", "Bootstrap replicates; 0 skips them.", REPLICATES, check=whole(0, 100_000))

    def stream(self, index: int) -> "Method":
        """For the ``index``th of several samples that are resampled independently of each other."""
        return replace(self, seed=(self.seed + index) % 2**63)

    def encode(self, **more: object) -> bytes:
        """The native core's options."""
        shared = {"pivot": self.pivot, "replicates": self.replicates, "seed": self.seed}
        return msgspec.json.encode(shared | more)
