"""What a Lustre client shows an ordinary user in sysfs: each OST's server, and tunables."""

import re
import socket
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from longpole._base.sample_file import OstFacts
from longpole._features.probe.layouts import lustre
from longpole._features.probe.layouts.lustre import Ost
from longpole._features.probe.layouts.tools import ToolError, ToolHung, Tools

_TUNABLES = ("max_pages_per_rpc", "max_rpcs_in_flight", "max_dirty_mb", "checksums", "short_io_bytes")
_LOOKUP_SECONDS = 5.0
_THIS_HOST = "0@lo"  # A client that is mounted on the server itself sees this.


def _parameter(device: str, name: str) -> str | None:
    """``device`` is a pattern: its name ends in a number that is the mount's own."""
    with suppress(OSError):
        for path in lustre.SYSFS.glob(f"{device}/{name}"):
            return path.read_text().strip()
    return None


def _of_ost(ost: Ost, name: str) -> str | None:
    return _parameter(f"osc/{ost.name}-osc-[!M]*", name)  # On a server, -osc-MDT0000 is not a client's.


def hybrid_thresholds(mount_source: str) -> dict[str, int]:
    """By operation, the size from which the client turns a buffered request into a direct one."""
    _, has_name, path = mount_source.rpartition(":/")
    device = f"llite/{path.partition('/')[0] if has_name else '*'}-*"
    if _parameter(device, "hybrid_io") != "1":
        return {}
    found = {op: _parameter(device, f"hybrid_io_{op}_threshold_bytes") for op in ("write", "read")}
    return {op: int(text) for op, text in found.items() if text and text.isdecimal()}


def ignores_advice(version: str) -> bool:
    """Whether it reads ahead in spite of POSIX_FADV_RANDOM (LU-18430)."""
    return (2,) < tuple(map(int, re.findall(r"\d+", version)[:3])) < (2, 16, 51)


def facts_of(osts: Mapping[int, Ost], tools: Tools) -> dict[int, OstFacts]:
    tunables = {name: {index: _of_ost(ost, name) for index, ost in osts.items()} for name in _TUNABLES}
    # The server is a network identifier, like 10.0.0.3@o2ib, or "<none>".
    nids = {index: _of_ost(ost, "ost_conn_uuid") or "" for index, ost in osts.items()}
    names = _host_names(sorted({nid for nid in nids.values() if "@" in nid}), tools)
    return {
        index: OstFacts(ost.name, names.get(nids[index]), tuple(_notes(index, ost, tunables)))
        for index, ost in osts.items()
    }


def _notes(index: int, ost: Ost, tunables: Mapping[str, Mapping[int, str | None]]) -> Iterator[str]:
    if ost.degraded:
        yield "marked degraded"
    if ost.percent_full is not None:
        yield f"{ost.percent_full}% full"
    for name, values in tunables.items():
        usual, count = Counter(values.values()).most_common(1)[0]
        if usual and values[index] not in (usual, None) and 2 * count > len(values):
            yield f"{name} is {values[index]} on this client, and {usual} for most OSTs"


def _host_names(nids: Sequence[str], tools: Tools) -> dict[str, str]:
    """One that has no name stands for itself. Unlike the resolver, ``getent`` can be given up."""
    addresses = {nid: nid.partition("@")[0] for nid in nids if nid != _THIS_HOST}
    names: dict[str, str] = {}
    with suppress(ToolError, ToolHung):
        if addresses:
            found = Tools(_LOOKUP_SECONDS, tools.stop).run("getent", "hosts", *addresses.values()).text
            rows = (line.split() for line in found.splitlines())
            names = {row[0]: row[1].partition(".")[0] for row in rows if len(row) > 1}
    named = {nid: names.get(address, nid) for nid, address in addresses.items()}
    return named | {_THIS_HOST: socket.gethostname().partition(".")[0]}
