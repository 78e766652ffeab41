"""A ``[[resource]]`` table: a machine, and how to start jobs on it."""

from typing import Annotated

import msgspec

from longpole._base.units import parse_time
from longpole._features.monitor.options import SchedulerName

Count = Annotated[int, msgspec.Meta(ge=1)]
Words = str | tuple[str, ...]


class Table(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Base of the configuration's tables."""


class Resource(Table, frozen=True, kw_only=True):
    name: str
    scheduler: SchedulerName = "local"
    partition: str | None = None
    account: str | None = None
    qos: str | None = None
    exclusive: bool = False
    sbatch_options: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()
    setup: tuple[str, ...] = ()
    """Lines of shell, run after the modules are loaded."""
    launcher: Words | None = None
    ranks_per_node: Count | None = None
    directories: tuple[str, ...] = ()
    max_queued: Count = 10
    max_node_hours_per_week: Annotated[float, msgspec.Meta(ge=0)] | None = None
    max_wait: str = "2d"

    @property
    def patience(self) -> float:
        return parse_time(self.max_wait)
