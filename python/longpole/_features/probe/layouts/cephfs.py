"""CephFS, whose layouts are extended attributes. They name a pool, but no server."""

import re
import sys
from pathlib import Path

from longpole._features.probe.layouts.striping import Extent, Striping
from longpole._features.probe.layouts.tools import ToolError, Tools

# The call can hang, so another process makes it. Many hosts have no getfattr.
_GET_LAYOUT = """
import os, sys
try:
    os.write(1, os.getxattr(sys.argv[1], "ceph.file.layout"))
except OSError as error:
    sys.exit(error.strerror)
"""


def read_file(tools: Tools, file: Path) -> Striping:
    answer = tools.run(sys.executable, "-I", "-S", "-c", _GET_LAYOUT, file, name="getxattr ceph.file.layout")
    return parse_layout(answer.checked())


def parse_layout(text: str) -> Striping:
    fields = dict(re.findall(r"(\w+)=([\w.-]+)", text))
    try:
        extent = Extent(int(fields["stripe_count"]), int(fields["stripe_unit"]), pool=fields.get("pool"))
    except (KeyError, ValueError):
        raise ToolError(f"CephFS gave no layout that longpole knows: {text[:200]!r}.") from None
    return Striping((extent,))
