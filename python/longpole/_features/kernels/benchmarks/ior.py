"""IOR: each rank writes a block and reads one back, through POSIX, MPI-IO or HDF5."""

import re

from longpole._base.errors import InputError
from longpole._features.kernels.benchmark import Benchmark, Recipe
from longpole._features.kernels.kernel import Job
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

    def check_request(self, job: Job) -> None:
        if job.number("block") % job.number("transfer"):
            raise InputError(
                f"IOR's block of {job.settings['block']} is no multiple of its transfer of "
                f"{job.settings['transfer']}."
            )

    def recipe(self, job: Job) -> Recipe:
        api, per_rank = job.settings["api"].upper(), job.settings["files"] == "per-rank"
        if not (job.shared or per_rank):
            raise InputError(f"each node has its own {job.directory}, so they cannot share a file there.")
        sizes = ["-b", job.number("block"), "-t", job.number("transfer")]
        # The write includes its fsync, and is checked in a pass that is not timed.
        options = ["-w", "-e", "-W", *["-F"] * per_rank]
        # It reads only where this node's cache cannot answer, or the bandwidth would be that of memory.
        if job.nodes > 1 and job.shared:
            options += ["-r", "-C"]  # Another node reads the block back.
        elif api == "POSIX" and job.direct:
            options += ["-r", "--posix.odirect"]
        # Some file systems fail an open with O_CREAT while another node is creating the same file.
        existing = {"data": ""} if api == "POSIX" and not per_rank else {}
        command = [job.program, "-a", api, *sizes, *options, *["-E"] * bool(existing), "-o", "data"]
        return Recipe(command, existing, disk_bytes=job.ranks * job.number("block"))

    def flaw(self, job: Job, output: str) -> str | None:
        if re.search(r"incorrect data|FAILED comparison", output, re.IGNORECASE):
            return "IOR did not read back what it had written."
        return None
