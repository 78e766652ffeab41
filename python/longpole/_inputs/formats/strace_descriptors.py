"""What was there before strace began, as with -p, or what -e hid: open files, and threads."""

import re
from collections import Counter
from collections.abc import Sequence

from longpole._inputs.formats.strace_lines import Call

SPAWNS = ("clone", "clone3", "fork", "vfork")

_FIRST_DESCRIPTOR = re.compile(r"(\d{1,9})(?:,|$)")
_CREATES = re.compile(r"open(?:at2?)?|creat|dup[23]?|socket|accept4?|\w+(?:fd\d?|_create1?|_init1?)")
_ON_FILES = re.compile(r"f(?:data)?sync|p(?:read|write)(?:64|v2?)|ftruncate|fallocate|lseek|sync_file_range")
_ON_CHANNELS = re.compile(r"(?:recv|send)(?:from|to|m?msg)|[gs]etsock\w+|getpeername|shutdown")
_WATCHED = re.compile(r"\{fd=(\d{1,9}),|EPOLL_CTL_\w+, (\d{1,9})")
_NO_FILE = re.compile(r"S_IF(?:IFO|SOCK|CHR)")


def open_files(calls: Sequence[Call]) -> dict[int, bool]:
    """The descriptors that were open as files and that -y does not name, and whether a call proves it.

    Without proof, one counts as a file if it moves what is asked for: pipes and sockets return less.
    """
    reused, proven, channels, votes = set[int](), set[int](), set[int](), Counter[int]()
    for call in calls:
        reused.update(_created(call))
        if "poll" in call.name:
            channels.update(int("".join(found)) for found in _WATCHED.findall(call.text))
        if (number := _descriptor(call)) is None or number in reused:
            continue
        is_stat = "stat" in call.name and (call.name == "fstat" or '""' in call.text)
        is_refused = call.error in ("ESPIPE", "EAGAIN")
        if is_refused or _ON_CHANNELS.fullmatch(call.name) or (is_stat and _NO_FILE.search(call.text)):
            channels.add(number)
        elif call.error:
            continue
        elif call.name == "close":
            reused.add(number)
        elif (is_stat and "S_IFREG" in call.text) or _ON_FILES.fullmatch(call.name):
            # Runtimes seek in their standard streams only to find out what those are.
            proven.update([number] if number > 2 or call.name != "lseek" else [])
        elif call.name in ("read", "write", "readv", "writev") and number > 2 and (moved := call.result):
            # Counters of events are written eight bytes at a time, and short messages are read exactly.
            is_full = moved > (8 if "write" in call.name else 511) and (
                "v" in call.name or call.text.endswith(f", {moved}")
            )
            votes[number] += 1 if is_full else -1
    likely = {number for number, count in votes.items() if count > 0}
    return {number: number in proven for number in sorted(proven | likely - channels)}


def are_threads(calls: Sequence[Call]) -> bool:
    """Whether the pids whose start is not recorded fit one table of descriptors, as those of -f -p do."""
    spawned = {call.result for call in calls if call.name in SPAWNS}
    owners: dict[int, int | None] = {}
    closed: set[int] = set()
    for call in (call for call in calls if call.pid not in spawned and not call.error):
        if call.name == "execve":
            return False
        if (number := _descriptor(call)) is not None and call.name in ("close", "read", "write"):
            if number in closed:
                return False
            if call.name == "close":
                closed.add(number)
                owners.pop(number, None)
        for number in _created(call):
            if owners.setdefault(number, call.pid) != call.pid and not call.name.startswith("dup"):
                return False
            closed.discard(number)
    return True


def _descriptor(call: Call) -> int | None:
    return int(found[1]) if (found := _FIRST_DESCRIPTOR.match(call.text)) else None


def _created(call: Call) -> list[int]:
    if call.error or call.result is None:
        return []
    if call.name in ("pipe", "pipe2", "socketpair"):
        return [
            int(number)
            for number in re.findall(r"[\[ ](\d{1,9})(?=[,\]<])", call.text[call.text.find("[") :])[:2]
        ]
    return [call.result] if _CREATES.fullmatch(call.name) or "F_DUPFD" in call.text else []
