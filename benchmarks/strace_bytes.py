"""Bytes per file as strace counts them, to hold a trace against."""

import re
from collections import Counter
from pathlib import Path

_READS = ("read", "pread64", "readv", "preadv", "preadv2")
_WRITES = ("write", "pwrite64", "writev", "pwritev", "pwritev2")
_COPIES = ("copy_file_range", "splice", "sendfile")

STRACE = ["strace", "-ff", "-y", "-qq", "-s0", f"--trace={','.join(_READS + _WRITES + _COPIES)}", "-o"]
"""The name of the logs comes next, and then the command."""


def bytes_by_file(logs: Path, folder: Path) -> tuple[Counter[str], Counter[str]]:
    """What was read and written below ``folder``, by the path from there."""
    read, written = Counter[str](), Counter[str]()
    for log in logs.iterdir():
        for call, arguments, moved in re.findall(r"^(\w+)\((.*)\) += (\d+)$", log.read_text(), re.MULTILINE):
            sides = [read] if call in _READS else [written] if call in _WRITES else [read, written]
            paths = re.findall(r"\d<(.*?)>", arguments)
            for side, path in zip(sides[::-1] if call == "sendfile" else sides, paths, strict=False):
                if path.startswith(f"{folder}/"):
                    side[path.removeprefix(f"{folder}/")] += int(moved)
    return +read, +written
