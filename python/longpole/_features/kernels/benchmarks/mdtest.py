"""mdtest: each rank creates, stats, reads and removes files and directories."""

import re

from longpole._base.errors import InputError
from longpole._features.kernels.benchmark import Benchmark, Recipe
from longpole._features.kernels.kernel import Job
from longpole._features.kernels.parameters import choice, count, takes

_BYTES_PER_ITEM = 4096


class Mdtest(Benchmark):
    name = "mdtest"
    summary = "mdtest: parallel metadata rates"
    source = "It is built with IOR, from github.com/hpc/ior."
    storage = True
    executables = ("mdtest",)
    parameters = takes(directories=choice("per-rank", "shared"), items=count(2000, quick=100))
    variants = ({"directories": "per-rank"}, {"directories": "shared"})
    world = r"was launched with (\d+) total task"

    def recipe(self, job: Job) -> Recipe:
        if not job.shared:
            raise InputError(f"each node has its own {job.directory}, so mdtest can use only one node there.")
        options = ["-u"] * (job.settings["directories"] == "per-rank")
        if job.nodes > 1:
            options += ["-N", str(job.ranks // job.nodes)]  # Each phase on another node, past the caches.
        command = [job.program, "-n", job.number("items"), *options, "-d", "tree"]
        return Recipe(command, disk_bytes=job.ranks * job.number("items") * _BYTES_PER_ITEM)

    def flaw(self, job: Job, output: str) -> str | None:
        # mdtest only warns of an operation that failed, and counts it in the rate.
        if failure := re.search(r"WARNING: (.*(?:unable to|failed).*)", output, re.IGNORECASE):
            return f"Not all of mdtest's operations succeeded: {failure[1].strip()}"
        return None
