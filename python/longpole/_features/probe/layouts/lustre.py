"""Lustre, through ``lfs``: which OSTs can take files, and setting and reading layouts."""

import errno
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from longpole._base.errors import InputError
from longpole._features.probe.layouts.striping import Extent, Striping
from longpole._features.probe.layouts.tools import ToolError, Tools

SYSFS = Path("/sys/fs/lustre")
_STRIPE_UNIT = 2**16
_STRIPE_LIMIT = 2**32
_FULL_PERCENT = 99
# A degraded OST ("D") stays: it takes files, and is just what a probe should find.
_UNUSABLE_STATES = {"R": "read-only", "N": "no-create", "S": "full", "I": "out of inodes"}
_REFUSALS = {
    errno.EREMOTEIO: "deactivated on the metadata server, or cut off from it",
    errno.ENOBUFS: "no-create",
}
_LISTED_OST = re.compile(r"^(\d+): (\S+) (ACTIVE|INACTIVE)", re.MULTILINE)
_DF_ROW = re.compile(r"^(\S+)(?: +\d+){3} +(\d+)% .*\[OST:\d+\](.*)", re.MULTILINE)
_FIELD = re.compile(r"(?:lmm_|lcme_extent\.|\b)(\w+):[ \t]*([^\s:]+)(?!\S)")
_OBJECT = re.compile(r"l_ost_idx:\s*(\d+)|^\s*(\d+)\s+\d+\s+(?:0x[0-9a-f]+|0)\s", re.MULTILINE)


class Forbidden(ToolError):
    """The site does not let this user set layouts."""


@dataclass(frozen=True)
class Ost:
    name: str
    obstacle: str | None
    """Why it can take no new file."""
    percent_full: int | None = None
    degraded: bool = False


@dataclass(frozen=True)
class WantedLayout:
    """A layout to ask for. What is left out is the server's choice."""

    count: int
    size: int | None = None
    osts: tuple[int, ...] = ()
    pool: str | None = None
    overstriped: bool = False

    def __post_init__(self) -> None:
        if self.size and (self.size % _STRIPE_UNIT or self.size >= _STRIPE_LIMIT):
            raise InputError(
                f"Lustre's stripe size is a multiple of 64 KiB, under 4 GiB. {self.size:,} is not."
            )

    def arguments(self) -> list[str]:
        # With -i the server would quietly take another OST if this one is busy or full. With -o it cannot.
        osts = ",".join(map(str, self.osts))
        count = "-C" if self.overstriped else "-c"
        options = {count: self.count, "-S": self.size, "-o": osts, "-p": None if osts else self.pool}
        return [word for flag, value in options.items() if value for word in (flag, str(value))]


def client_version(tools: Tools) -> str:
    """That of the kernel module, or else of the tools."""
    with suppress(OSError):
        return (SYSFS / "version").read_text().strip()
    match = re.search(r"\d+\.\d+\S*", tools.run("lfs", "--version").text)
    return match[0] if match else "unknown"


def list_osts(tools: Tools, directory: Path, pool: str | None = None) -> dict[int, Ost]:
    """By index, in order."""
    listed = _LISTED_OST.findall(tools.run("lfs", "osts", directory).checked())
    if not listed:
        raise ToolError(f"`lfs osts` lists no OST for {directory}.")
    # It exits with an error if any target does not answer, but still lists the others.
    space = tools.run("lfs", "df", "--lazy", *(("--pool", pool) if pool else ()), directory)
    answering = parse_df(space.text)
    if not answering:
        raise space.failure() if space.code else ToolError(f"`lfs df` lists no OST for {directory}.")
    return {
        int(index): answering.get(uuid, Ost(_name(uuid), "not answering"))
        if state == "ACTIVE"
        else Ost(_name(uuid), "inactive")
        for index, uuid, state in sorted(listed, key=lambda row: int(row[0]))
        if not pool or uuid in space.text
    }


def parse_df(text: str) -> dict[str, Ost]:
    """The OSTs that answered, by UUID, which tells file systems apart."""
    return {
        uuid: Ost(_name(uuid), _obstacle(int(percent), states), int(percent), "D" in states)
        for uuid, percent, states in _DF_ROW.findall(text)
    }


def _name(uuid: str) -> str:
    return uuid.removesuffix("_UUID")


def _obstacle(percent: int, states: str) -> str | None:
    reasons = (reason for letter, reason in _UNUSABLE_STATES.items() if letter in states)
    return next(reasons, "full" if percent >= _FULL_PERCENT else None)


def why_refused(refusal: ToolError) -> str:
    """That the metadata server has an OST switched off shows only when a file is made there."""
    known = (reason for code, reason in _REFUSALS.items() if os.strerror(code) in str(refusal))
    return next(known, str(refusal).rstrip("."))


def check_allowed(tools: Tools, new_file: Path) -> None:
    """A site's ban on choosing layouts shows only on files, but is meant for directories too."""
    answer = tools.run("lfs", "setstripe", "-c", "1", new_file)
    if "restricted" in answer.complaint:
        raise Forbidden("This site does not let users choose layouts.")
    answer.checked()


def set_default(tools: Tools, directory: Path, wish: WantedLayout) -> None:
    """Files and directories that are made in ``directory`` from now on inherit this."""
    tools.run("lfs", "setstripe", *wish.arguments(), directory).checked()


def set_components(tools: Tools, directory: Path, striping: Striping, pool: str | None) -> None:
    """As ``set_default``, for a layout that may be progressive or begin on the metadata server."""
    words = []
    for extent in striping.extents:
        if len(striping.extents) > 1 or extent.end:
            words += ["-E", str(extent.end or "eof")]
        wish = WantedLayout(extent.count, extent.size, pool=pool, overstriped="overstriped" in extent.pattern)
        words += wish.arguments() if extent.count else ["-L", "mdt"]
    tools.run("lfs", "setstripe", *words, directory).checked()


def read_file(tools: Tools, file: Path) -> Striping:
    return parse_getstripe(tools.run("lfs", "getstripe", file).checked().removeprefix(str(file)))


def read_default(tools: Tools, directory: Path) -> Striping:
    text = tools.run("lfs", "getstripe", "-d", directory).checked()
    return parse_getstripe(text.removeprefix(str(directory)))


def parse_getstripe(text: str) -> Striping:
    """Takes plain and composite layouts, of files and of directories."""
    extents: list[Extent] = []
    try:
        for part in text.split("lcme_id:")[1:] or [text]:
            if (
                "extension_size:" in part
            ):  # The component before it grows into this range, with its own stripes.
                extents[-1] = replace(extents[-1], end=_end(dict(_FIELD.findall(part))))
            else:
                extents.append(_extent(part))
    except (LookupError, ValueError):
        extents = []
    if not extents or extents[0].start:
        raise ToolError(f"`lfs getstripe` printed no layout that longpole knows: {text.strip()[:200]!r}.")
    return Striping(tuple(extents))


def _extent(text: str) -> Extent:
    fields = dict(_FIELD.findall(text))
    pattern = fields.get("pattern", "1")
    pattern = {"0": "raid0", "1": "raid0", "100": "mdt"}.get(pattern, pattern)  # Numbers before 2.11.
    return Extent(
        count=0 if pattern == "mdt" else int(fields["stripe_count"]) or 1,
        size=int(fields["stripe_size"]),
        targets=tuple(int(listed or tabled) for listed, tabled in _OBJECT.findall(text)),
        pool=fields.get("pool"),
        pattern=pattern,
        start=int(fields.get("e_start", 0)),
        end=_end(fields),
    )


def _end(fields: Mapping[str, str]) -> int | None:
    end = fields.get("e_end", "EOF")
    return None if end == "EOF" else int(end)
