"""Whether another user could have written a file. Nothing that is run or unpickled may come from one."""

import grp
import os
import pwd
import stat
from contextlib import suppress
from pathlib import Path


def is_only_mine(found: os.stat_result) -> bool:
    return found.st_uid == os.getuid() and not found.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def has_trusted_owner(found: os.stat_result) -> bool:
    """This user or root, whom a container may show under another number."""
    return found.st_uid in (os.getuid(), Path("/").stat().st_uid)


def others_can_write(path: Path, found: os.stat_result) -> bool:
    """Allows for the umask of a user who has a group of their own."""
    by_group = found.st_mode & stat.S_IWGRP and (not _is_own_group(found.st_gid) or _has_access_list(path))
    return bool(by_group or found.st_mode & stat.S_IWOTH)


def stays_only_mine(folder: Path) -> bool:
    """Nor can another user put a different folder in its place. The path must hold no links."""
    above = ((parent, parent.lstat()) for parent in folder.parents)
    return is_only_mine(folder.lstat()) and all(
        has_trusted_owner(found) and (found.st_mode & stat.S_ISVTX or not others_can_write(parent, found))
        for parent, found in above
    )


def _has_access_list(path: Path) -> bool:
    """With one, the group's permissions stand for those of anyone on the list."""
    with suppress(OSError):
        return any("acl" in name for name in os.listxattr(path))
    return False


def _is_own_group(number: int) -> bool:
    """Many systems give each user a group of that one member, and a umask that lets it write."""
    with suppress(KeyError):
        user, group = pwd.getpwuid(os.getuid()), grp.getgrgid(number)
        is_alone = group.gr_name == user.pw_name and set(group.gr_mem) <= {user.pw_name}
        return is_alone and number == user.pw_gid != 0
    return False
