"""A file's layout, in terms that fit every file system."""

import os
from dataclasses import dataclass

from longpole._base.errors import InputError
from longpole._base.units import format_size

_OVERRIDE = "LONGPOLE_LAYOUTS"
_SYSTEMS = ("lustre", "beegfs", "cephfs", "glusterfs", "none")
_MOUNT_TYPES = {"ceph": "cephfs", "fuse.ceph-fuse": "cephfs", "fuse.glusterfs": "glusterfs"}


def system_of(mount_type: str) -> str:
    chosen = os.environ.get(_OVERRIDE)
    if chosen and chosen not in _SYSTEMS:
        raise InputError(f'{_OVERRIDE} cannot be "{chosen}". Choose from: {", ".join(_SYSTEMS)}.')
    return chosen or _MOUNT_TYPES.get(mount_type, mount_type)


@dataclass(frozen=True)
class Extent:
    """A range of a file, dealt out to ``count`` targets ``size`` bytes at a time."""

    count: int
    """On Lustre, 0 is the metadata server. In a range not yet written, it is a wish, and -1 is all OSTs."""
    size: int
    targets: tuple[int, ...] = ()
    """Empty if they are not known, or not yet chosen."""
    pool: str | None = None
    pattern: str = "raid0"
    start: int = 0
    end: int | None = None

    def __str__(self) -> str:
        words = [self.pattern]
        if self.count:
            words.append(f"{self.count if self.count > 0 else 'all'} x {format_size(self.size)}")
        if self.pool:
            words.append(f"in pool {self.pool}")
        if self.end is not None:
            words.append(f"up to {format_size(self.end)}")
        return " ".join(words)


@dataclass(frozen=True)
class Striping:
    extents: tuple[Extent, ...]
    """One, unless the layout is progressive or mirrored."""

    def uniform(self, file_bytes: int) -> Extent | None:
        """The extent that alone holds a file of this length, if one does and it is on storage targets."""
        first, *others = [extent for extent in self.extents if extent.start < file_bytes]
        return first if first.count > 0 and not others and file_bytes <= (first.end or file_bytes) else None

    @property
    def pool(self) -> str | None:
        """The pool that a file's first stripes go to."""
        return next((extent.pool for extent in self.extents if extent.count), None)

    def __str__(self) -> str:
        first, *others = self.extents
        return f"{first}" + "".join(f"; {'then' if each.start else 'mirror'} {each}" for each in others)
