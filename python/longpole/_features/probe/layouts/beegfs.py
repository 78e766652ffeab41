"""BeeGFS 7 and 8. Setting a layout there usually takes root, so it is only read."""

import re
import shutil
from pathlib import Path

from longpole._base.units import parse_size
from longpole._features.probe.layouts.striping import Extent, Striping
from longpole._features.probe.layouts.tools import ToolError, Tools


def read_file(tools: Tools, file: Path) -> Striping:
    """A host may have both versions' tools, of which only one can talk to this mount."""
    commands = (("beegfs", "entry", "info", "--retro", "--raw"), ("beegfs-ctl", "--getentryinfo"))
    failure = ToolError("neither `beegfs` nor `beegfs-ctl` is on the PATH.")
    for command in commands:
        if shutil.which(command[0]):
            try:
                return parse_entry_info(tools.run(*command, file).checked())
            except ToolError as error:
                failure = error
    raise failure


def parse_entry_info(text: str) -> Striping:
    pattern = re.search(r"\+ Type: (.*\S)", text)
    size = re.search(r"\+ Chunksize: (\d+(?:[KMG]i?)?)\s", text)
    count = re.search(r"\+ Number of storage targets: .*actual: (\d+)", text)
    if not (pattern and size and count):
        raise ToolError(f"BeeGFS printed no layout that longpole knows: {text.strip()[:200]!r}.")
    # A mirrored file lists groups, which have no "@".
    targets = tuple(map(int, re.findall(r"\+ (\d+) @ ", text)))
    return Striping((Extent(int(count[1]), parse_size(size[1]), targets, pattern=pattern[1].lower()),))
