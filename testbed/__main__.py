"""Starts, uses and stops a test bed that outlives the command."""

import argparse
import json
import os
import sys

from testbed import glusterfs, hosts, moosefs, mpi, slowfs, slurm
from testbed.sandbox import Sandbox, require_namespaces
from testbed.system import Failure, Unavailable

PARTS = ("hosts", "slowfs", "moosefs", "glusterfs", "openmpi", "mpich", "slurm")


def start_part(part: str, bed: hosts.Hosts) -> str:
    """Returns how to use the part."""
    match part:
        case "slowfs":
            return str(slowfs.start_on(bed, hosts.SWITCH, "slowfs", slowfs.build(bed.folder("bin"))).path)
        case "moosefs":
            return str(moosefs.start_moosefs(bed, slowfs.build(bed.folder("moosefs-state"))).path)
        case "glusterfs":
            return str(glusterfs.start_glusterfs(bed, slowfs.build(bed.folder("glusterfs-state"))).path)
        case "openmpi":
            return " ".join(mpi.configure_open_mpi(bed).launcher())
        case "mpich":
            return " ".join(mpi.configure_mpich(bed).launcher())
        case "slurm":
            return f"srun --nodes={len(slurm.start_slurm(bed).idle_nodes())}"
        case "hosts":
            return " ".join(hosts.ADDRESSES)
    raise Failure(f"there is no part {part!r}, only {', '.join(PARTS)}")


def up(sandbox: Sandbox, parts: list[str]) -> None:
    try:
        sandbox.start()
        bed = hosts.start_hosts(sandbox)
        for part in dict.fromkeys(parts):
            print(f"{part:8} {start_part(part, bed)}", flush=True)
    except BaseException:
        sandbox.stop()
        raise


def configure(bed: hosts.Hosts, disk: str, assignments: list[str]) -> None:
    fs = slowfs.find_on(bed, disk)
    try:
        pairs = (assignment.split("=") for assignment in assignments)
        fs.configure(**{name: json.loads(value) for name, value in pairs})
    except FileNotFoundError:
        raise Failure(f"the test bed has no disk {disk!r}") from None
    except (TypeError, ValueError) as error:
        raise Failure(f"cannot set {' '.join(assignments)}: {error}") from None
    print(fs.settings)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m testbed", description=__doc__)
    parser.add_argument("--name", default="default", help="tells several test beds apart")
    actions = parser.add_subparsers(dest="action", required=True)
    action = actions.add_parser("up", help="start afresh")
    action.add_argument("parts", nargs="*", default=PARTS, help=f"of {', '.join(PARTS)} (default: all)")
    actions.add_parser("down", help="stop, and remove all files")
    action = actions.add_parser("run", help="run a command on a host")
    action.add_argument("--host", default=hosts.HEAD, choices=hosts.ADDRESSES)
    action.add_argument("program")
    action.add_argument("arguments", nargs=argparse.REMAINDER)
    action = actions.add_parser("set", help="change a disk's delays or faults")
    action.add_argument("disk", choices=["slowfs", *moosefs.TARGETS, *glusterfs.BRICKS])
    action.add_argument("assignments", nargs="*", metavar="SETTING=VALUE")
    return parser.parse_args()


def main() -> None:
    options = parse_arguments()
    require_namespaces()
    sandbox = Sandbox(options.name)
    match options.action:
        case "up":
            up(sandbox, options.parts)
        case "down":
            sandbox.stop()
        case "set":
            configure(hosts.Hosts(sandbox), options.disk, options.assignments)
        case "run":
            argv = hosts.Hosts(sandbox).argv(options.program, *options.arguments, host=options.host)
            os.execvp(argv[0], argv)


if __name__ == "__main__":
    try:
        main()
    except (Failure, Unavailable) as error:
        sys.exit(f"error: {error}")
