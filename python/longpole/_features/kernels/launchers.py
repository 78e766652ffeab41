"""The command that starts a kernel's ranks."""

import os
import re
import shutil
from pathlib import Path

from longpole._base.errors import InputError
from longpole._features.kernels.kernel import Case
from longpole._process import mpi_extra
from longpole._process.launcher import TAKE_A_COUNT, Launcher
from longpole._worker.choice import choose_launcher

_COUNT = re.compile(r"(?:^| )(?:--?np?|--ntasks)[ =]?(\d+)(?= |$)")


def ranks_named_by(launcher: str | tuple[str, ...] | None) -> int | None:
    found = _COUNT.search(launcher if isinstance(launcher, str) else " ".join(launcher or ()))
    return int(found[1]) if found else None


def fill_in(word: str, case: Case) -> str:
    """Other braces stay, since they may be meant for a shell or for awk."""
    values = {"nodes": case.nodes, "ranks": case.ranks, "ranks_per_node": case.ranks // case.nodes}
    return re.sub(r"(?<!\$)\{(\w+)\}", lambda match: str(values.get(match[1], match[0])), word)


def launcher_for(case: Case) -> Launcher | None:
    """None for one process on this host."""
    given = case.request.launcher
    if given is not None and (chosen := choose_launcher(given)[0]):
        return _sized(chosen.argv, case)
    if case.ranks == 1:
        return None
    if given is None and "SLURM_JOB_ID" in os.environ:
        return _sized((choose_launcher(None)[0] or Launcher(("srun",))).argv, case)
    if case.nodes > 1:
        raise InputError(
            f"{case.nodes} nodes need --scheduler slurm, or a launcher that reaches them, "
            'such as --launcher "mpirun --host a,b".'
        )
    return _sized((_mpirun_for(case.program),), case)


def _mpirun_for(program: Path) -> str:
    """The one installed with the program, which Debian marks by a suffix, is the likeliest to match it."""
    marked = [f"mpirun{program.suffix}"] if program.suffix in (".openmpi", ".mpich") else []
    beside = [] if program.parent in (Path("/usr/bin"), Path("/bin")) else [program.parent / "mpirun"]
    if found := next(filter(None, map(shutil.which, [*map(str, beside), *marked])), mpi_extra.mpirun()):
        return found
    raise InputError(f"several ranks need mpirun, which is not on the PATH. {mpi_extra.ADVICE}")


def _sized(argv: tuple[str, ...], case: Case) -> Launcher:
    words = [fill_in(word, case) for word in argv]
    # A site's own script may not know -n, and is left to start as many ranks as it will.
    known = any(Path(word).name.startswith(TAKE_A_COUNT) for word in words)
    if Path(words[0]).name == "srun":
        words.insert(1, f"--nodes={case.nodes}")
    if known and not any("{ranks}" in word for word in argv) and not ranks_named_by(tuple(words)):
        words += ["-n", str(case.ranks)]
    return Launcher(tuple(words))
