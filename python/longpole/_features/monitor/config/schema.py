"""The file's keys. They are a stored format: a key is never removed, and never changes its meaning."""

from longpole._features.kernels.request import Custom
from longpole._features.monitor.alerts.channels import Channel
from longpole._features.monitor.config.resource import Count, Resource, Table, Words

VERSION = 1


class Kernel(Table, frozen=True, kw_only=True):
    """A ``[[kernel]]`` table. None leaves a setting to the resource."""

    name: str
    every: str = "1d"
    nodes: Count | tuple[Count, ...] = 1
    resources: tuple[str, ...] | None = None
    directories: tuple[str, ...] | None = None
    targets: tuple[str, ...] = ()
    osts: str | tuple[int, ...] | None = None
    parameters: dict[str, str | int] = {}  # noqa: RUF012, since msgspec copies it
    quick: bool = False
    program: str | None = None
    launcher: Words | None = None
    ranks_per_node: Count | None = None
    time_limit: str | None = None
    max_bytes: str | int | None = None
    modules: tuple[str, ...] = ()
    setup: tuple[str, ...] = ()
    sbatch_options: tuple[str, ...] = ()
    """These three are added to the resource's."""

    def runs_on(self, resource: Resource) -> bool:
        return self.resources is None or resource.name in self.resources


class Config(Table, frozen=True, kw_only=True):
    version: int = VERSION
    store: str | None = None
    resource: tuple[Resource, ...] = ()
    kernel: tuple[Kernel, ...] = ()
    custom: dict[str, Custom] = {}  # noqa: RUF012
    alert: tuple[Channel, ...] = ()
