"""IOR: each rank writes a block and reads one back, through POSIX, MPI-IO or HDF5."""

import re

from longpole._base.errors import InputError
from longpole._features.kernels.benchmark import Benchmark, Recipe
from longpole._features.kernels.kernel import Case
from longpole._features.kernels.parameters import choice, size, takes


class Ior(Benchmark):
    name = "ior"
    summary = "IOR: parallel write and read bandwidth"
    source = "It is built from github.com/hpc/ior."
    storage = True
    executables = ("ior", "IOR")
    parameters = takes(
        api=choice("posix", "mpiio", "hdf5"),
        files=choice("per-rank", "shared"),
        block=size("512MiB", quick="8MiB"),
        transfer=size("4MiB", quick="1MiB"),
    )
    variants = tuple(
        {"api": api, "files": files} for api in ("posix", "mpiio", "hdf5") for files in ("per-rank", "shared")
    )
    watched = r"(write|read)_(bandwidth|time|open_time|close_time)"
    world = r"^\s*(?:tasks\s+:|clients\s+=) (\d+)"

    def check_request(self, case: Case) -> None:
        if case.number("block") % case.number("transfer"):
            raise InputError(
                f"IOR's block of {case.settings['block']} is no multiple of its transfer of "
                f"{case.settings['transfer']}."
            )

    def recipe(self, case: Case) -> Recipe:
        api, per_rank = case.settings["api"].upper(), case.settings["files"] == "per-rank"
        if not (case.shared or per_rank):
            raise InputError(f"each node has its own {case.directory}, so they cannot share a file there.")
        sizes = ["-b", case.number("block"), "-t", case.number("transfer")]
        # The write includes its fsync, and is checked in a pass that is not timed.
        options = ["-w", "-e", "-W", *["-F"] * per_rank]
        # It reads only where this node's cache cannot answer, or the bandwidth would be that of memory.
        if case.nodes > 1 and case.shared:
            options += ["-r", "-C"]  # Another node reads the block back.
        elif api == "POSIX" and case.direct:
            options += ["-r", "--posix.odirect"]
        # Some file systems fail an open with O_CREAT while another node is creating the same file.
        existing = {"data": ""} if api == "POSIX" and not per_rank else {}
        command = [case.program, "-a", api, *sizes, *options, *["-E"] * bool(existing), "-o", "data"]
        return Recipe(command, existing, disk_bytes=case.ranks * case.number("block"))

    def flaw(self, case: Case, output: str) -> str | None:
        if re.search(r"incorrect data|FAILED comparison", output, re.IGNORECASE):
            return "IOR did not read back what it had written."
        return None
