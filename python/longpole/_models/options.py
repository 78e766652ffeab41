"""Which values of an input to take, and how to group them."""

from collections.abc import Sequence
from dataclasses import dataclass

from longpole._base.arguments import whole
from longpole._base.options import Options, option, repeatable, switch
from longpole._base.units import UNITS

MAX_REQUESTS = 10**12
MAX_NODES = 10**6
Names = str | Sequence[str] | None


@dataclass(frozen=True, kw_only=True)
class ValueOptions(Options):
    column: str | None = option("C", "The column of values, by name or by number from 1.")
    unit: str | None = option(
        "U", "The unit of the values, if the file does not say: ns, us, ms, s.", words=UNITS
    )
    decimal: str | None = option((".", ","), "The decimal mark, if it is ambiguous.")


@dataclass(frozen=True, kw_only=True)
class PoolOptions(ValueOptions):
    pool: Names = repeatable("C", "Ignore this column when grouping requests.")


@dataclass(frozen=True, kw_only=True)
class GroupOptions(PoolOptions):
    group_by: Names = repeatable("C", "Make a group for each value of this column.")
    per_round: bool = switch("Use the slowest request of each round.")
    block_size: int | None = option(
        "B", "Use the slowest of every B consecutive samples.", check=whole(1, 10**9)
    )
