"""Answers as lfs did on Lustre 2.17.0, for the few commands that the probe uses.

The JSON file named by LFS_SITE describes the site. Layouts are kept beside it, by path, and every call is
appended to a log there. A file that was not made by setstripe inherits from the nearest directory above.
"""

import errno
import getopt
import json
import os
import sys
import time
import zlib
from pathlib import Path

SITE_FILE = Path(os.environ["LFS_SITE"])
SITE = json.loads(SITE_FILE.read_text())
OSTS = {int(index): state for index, state in SITE["osts"].items()}
VERSION = SITE.get("version", "2.15.4")
USUAL_SIZE = 2**20 if VERSION < "2.16" else 2**22
OBJECTS_HEADER = "\tobdidx\t\t objid\t\t objid\t\t group"


def uuid(index):
    return f"testfs-OST{index:04x}_UUID"


def members(pool):
    return SITE["pools"][pool] if pool else list(OSTS)


def record_of(path):
    return SITE_FILE.with_name(f"layout-{zlib.crc32(os.fsencode(path))}")


def layout_of(path):
    for depth, record in enumerate(map(record_of, (path, *path.parents))):
        if record.exists():
            # Before 2.16 a subdirectory does not inherit a list of OSTs (LU-17703).
            return json.loads(record.read_text()) | ({"osts": []} if depth > 1 and VERSION < "2.16" else {})
    return SITE["default"]


def fail(code, complaint):
    print(complaint, file=sys.stderr)
    return code


def osts(_options, _path):
    print("OBDS:")
    for index, state in OSTS.items():
        print(f"{index}: {uuid(index)} {'INACTIVE' if state == 'inactive' else 'ACTIVE'}")


def df(options, path):
    if "dead" in OSTS.values() and "--lazy" not in options:
        time.sleep(600)
    print("UUID                   1K-blocks        Used   Available Use%  Mounted on")
    print(f"testfs-MDT0000_UUID      1000000      100000      900000  10%  {path}[MDT:0] ")
    for index in members(options.get("--pool")):
        state = OSTS[index]
        if state == "dead":
            print(f"{uuid(index)} : Resource temporarily unavailable")
        elif state != "inactive":
            percent, letters = (state, "") if isinstance(state, int) else (40, state)
            blocks = f"{10**9:11} {percent * 10**7:11} {(100 - percent) * 10**7:11}"
            print(f"{uuid(index)}  {blocks} {percent:3}%  {path}[OST:{index}] {letters}")
    print(f"\nfilesystem_summary:      9000000     3600000     5400000  40%  {path}\n")
    return 11 if "dead" in OSTS.values() else 0


def setstripe(options, path):
    if "-E" in options:  # Only the log of calls has the components before the last.
        options = {"-c": options["-c"], "-S": options["-S"]}
    count, size = int(options.get("-C") or options["-c"]), int(options.get("-S", USUAL_SIZE))
    listed = [int(index) for index in options["-o"].split(",")] if "-o" in options else []
    if size % 2**16:
        return fail(4, f"lfs setstripe setstripe: invalid stripe size '{size}'")
    if listed and len(listed) != count:
        return fail(4, f"stripe_count({count}) != nr_tgts({len(listed)})")
    if set(listed) & set(SITE.get("refused", ())):
        return fail(errno.EINVAL, f"lfs setstripe: setstripe error for '{path}': Invalid argument")
    if not path.is_dir():
        path.touch(exist_ok=False)
        if SITE.get("restricted"):
            reason = "Setstripe is restricted by your administrator, default striping applied"
            print(f"lfs setstripe: setstripe warning for '{path}': {reason}", file=sys.stderr)
            return 0
    listed = [SITE.get("diverted", {}).get(str(index), index) for index in listed]
    record_of(path).write_text(
        json.dumps({"count": count, "size": size, "osts": listed, "pool": options.get("-p")})
    )


def getstripe(options, path):
    layout = layout_of(path)
    if isinstance(layout, str):
        print(layout if "-d" in options else f"{path}\n{layout}")
    elif "-d" in options:
        print_directory(layout)
    else:
        print_file(path, layout)


def print_directory(layout):
    listed, pattern = layout.get("osts", []), "0" if layout is SITE["default"] else "raid0"
    pool = f" pool:          {layout['pool']}" if layout.get("pool") else ""
    print(
        f"stripe_count:  {layout['count']} stripe_size:   {layout['size']} "
        f"pattern:       {pattern} stripe_offset: {listed[0] if listed else -1}{pool}"
    )
    if listed:
        print(OBJECTS_HEADER)
    for index in listed:
        print(f"\t{index:6}\t{'N/A':>14}\t{'N/A':>13}\t{'N/A':>14}")
    print()


def print_file(path, layout):
    able = [index for index in members(layout.get("pool")) if OSTS[index] in ("", "D")]
    first = zlib.crc32(os.fsencode(path)) % len(able)
    count = len(able) if layout["count"] < 0 else min(layout["count"], SITE.get("max_stripecount", 2000))
    granted = layout.get("osts") or (able[first:] + able[:first])[:count]
    print(f"{path}\nlmm_stripe_count:  {len(granted)}\nlmm_stripe_size:   {layout['size']}")
    print(f"lmm_pattern:       raid0\nlmm_layout_gen:    0\nlmm_stripe_offset: {granted[0]}")
    if layout.get("pool"):
        print(f"lmm_pool:          {layout['pool']}")
    print(OBJECTS_HEADER)
    for index in granted:
        print(f"\t{index:6}\t{1234:14}\t{1234:#13x}\t{0x240000400 + index:#14x}")


def main(command, *arguments):
    with SITE_FILE.with_name("calls").open("a") as log:
        print(json.dumps([command, *arguments]), file=log)
    if command == SITE.get("hangs"):
        time.sleep(600)
    if command == "--version":
        return print(f"lfs {VERSION}")
    options, [name] = getopt.getopt(arguments, "c:C:S:o:p:dE:L:", ["lazy", "pool="])
    path = Path(name)
    if not (path.parent if command == "setstripe" else path).exists():
        return fail(errno.ENOENT, f"lfs: {command} for '{path}' failed: No such file or directory")
    return {each.__name__: each for each in (osts, df, setstripe, getstripe)}[command](dict(options), path)


sys.exit(main(*sys.argv[1:]))
