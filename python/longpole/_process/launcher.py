"""A command that starts ranks, and where its MPI library is likely to be."""

import ast
import os
import shlex
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from longpole._process import mpi_extra

LIBRARY_VARIABLE = "LONGPOLE_MPI_LIBRARY"


def _entries(macro: str) -> list[Any]:
    lines = Path(__file__).with_name("launchers.def").read_text().splitlines()
    return [ast.literal_eval(line.removeprefix(macro)) for line in lines if line.startswith(f"{macro}(")]


RANK_VARIABLES: list[tuple[str, str, str]] = _entries("RANK")
TAKE_A_COUNT = tuple(program for program, _, takes_count in _entries("LAUNCHER") if takes_count)
_MPI_LAUNCHERS = tuple(program for program, of_mpi, _ in _entries("LAUNCHER") if of_mpi)
_LIBRARY_FOLDERS = ("lib", "lib64", "lib/release", f"lib/{os.uname().machine}-linux-gnu")


@dataclass(frozen=True)
class Launcher:
    argv: tuple[str, ...]

    def __str__(self) -> str:
        return shlex.join(self.argv)

    @property
    def queues(self) -> bool:
        """Whether it may first wait for the scheduler, however long that takes."""
        programs = {Path(word).name for word in self.argv}
        return "salloc" in programs or ("srun" in programs and "SLURM_JOB_ID" not in os.environ)

    def library_search(self) -> list[str]:
        """The worker's arguments for finding MPI. They are not left to variables, which ssh would drop."""
        if library := os.environ.get(LIBRARY_VARIABLE):
            return [str(Path(library).expanduser().absolute()) if "/" in library else library]
        # srun belongs to no MPI, so there the user's modules decide.
        own = [word for word in self.argv if Path(word).name.startswith(_MPI_LAUNCHERS)][:1]
        loader_path = [Path(folder) for folder in os.environ.get("LD_LIBRARY_PATH", "").split(":") if folder]
        crays = [Path(folder, "lib") for folder in [os.environ.get("CRAY_MPICH_DIR")] if folder]
        sites = map(mpi_extra.sites_program, [] if own else ["mpicc", "mpiexec"])
        folders = [*_folders_of(map(shutil.which, own)), *loader_path, *crays, *_folders_of(sites)]
        last = [f"{library.parent}/" for library in [mpi_extra.library()] if library]
        return [*(f"{folder.absolute()}/" for folder in dict.fromkeys(folders)), "system", *last]


def rank_environment() -> dict[str, str]:
    """Left to itself, srun may label the ranks' lines, and lets the other ranks wait for a dead one."""
    kept = {name: value for name, value in os.environ.items() if name != "SLURM_LABELIO"}
    return {"SLURM_KILL_BAD_EXIT": "1"} | kept


def _folders_of(programs: Iterable[str | None]) -> list[Path]:
    prefixes = [Path(path).resolve().parent.parent for path in programs if path]
    return [prefix / name for prefix in prefixes for name in _LIBRARY_FOLDERS if (prefix / name).is_dir()]
