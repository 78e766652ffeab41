"""What to run, in a form that can be written to a file and read back on a compute node."""

import msgspec

from longpole._base.runs import Better


class Pattern(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Where a metric is in a program's output."""

    pattern: str
    """A regular expression whose one group is the number. The last match counts."""
    unit: str | None = None
    better: Better | None = None


class Custom(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A site's own kernel, as it is written in TOML."""

    command: str | tuple[str, ...]
    """Split into words as a shell would, but run without one."""
    metrics: dict[str, Pattern] = {}
    valid: str | None = None
    """A regular expression that the output of a good run contains."""
    mpi: bool = False
    """Whether the launcher starts it on every rank."""
    world: str | None = None
    """A regular expression whose one group is the number of ranks that the program says it has."""
    storage: bool = False
    """Whether it measures its directory, so that each directory is a series."""
    inputs: tuple[str, ...] = ()
    """Files to copy into its working directory."""


class Request(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """None leaves a choice to the kernel. Paths should be absolute, since it may run somewhere else."""

    kernel: str
    custom: Custom | None = None
    """If given, ``kernel`` is only its name."""
    directory: str | None = None
    """Where its private directory goes. ``$NAME`` is looked up on the compute node."""
    nodes: int = 1
    ranks: int | None = None
    """On all nodes together."""
    launcher: str | tuple[str, ...] | None = None
    program: str | None = None
    """The executable, or a folder that holds it, if it is not on the PATH under a usual name."""
    quick: bool = False
    parameters: dict[str, str | int] = {}
    resource: str = ""
    time_limit: float | None = None
    max_bytes: int | None = None
    """The most that it may keep in its directory."""
    turn: int = 0
    """How many runs its subject has had. A probe of many OSTs takes the next share of them."""
    recheck: tuple[str, ...] = ()
    """The targets that have just looked slow, which a probe adds to its share."""
