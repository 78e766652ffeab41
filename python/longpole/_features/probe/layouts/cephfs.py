"""CephFS, whose layouts are extended attributes. They name a pool, but no server."""

import re
from pathlib import Path

from longpole._features.probe.layouts.striping import Extent, Striping
from longpole._features.probe.layouts.tools import ToolError, Tools


def read_file(tools: Tools, file: Path) -> Striping:
    return parse_layout(tools.attribute("ceph.file.layout", file)[0])


def parse_layout(text: str) -> Striping:
    fields = dict(re.findall(r"(\w+)=([\w.-]+)", text))
    try:
        extent = Extent(int(fields["stripe_count"]), int(fields["stripe_unit"]), pool=fields.get("pool"))
    except (KeyError, ValueError):
        raise ToolError(f"CephFS gave no layout that longpole knows: {text[:200]!r}.") from None
    return Striping((extent,))
