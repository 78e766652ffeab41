"""Chooses between this host alone, the user's launcher, and the Slurm allocation that we are in."""

import os
import shlex
import shutil
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._process import mpi_extra
from longpole._process.child import run
from longpole._process.launcher import RANK_VARIABLES, Launcher
from longpole._process.signals import StopSignal
from longpole._worker.failure import WorkerDied
from longpole._worker.ranks import Library
from longpole._worker.worker import WORKER, Worker

LOCAL = "local"

# Slurm numbers its batch, external and interactive steps from here on.
_SPECIAL_STEPS = 0xFFFFFFF0
_ANSWER_SECONDS = 30
# Every Slurm has this plugin, and the extra's MPICH works with no other.
_EXTRAS_PLUGIN = "--mpi=pmi2"


class OneOfMany(InputError):
    """A launcher started longpole itself. Rank 0 alone needs to say so."""

    def __init__(self, message: str, rank: int) -> None:
        super().__init__(message)
        self.rank = rank


def choose_launcher(given: str | Sequence[str] | None) -> tuple[Launcher | None, list[Caveat]]:
    """None means threads on this host. A choice that the user did not make comes with a warning."""
    argv = None if given is None else _split(given)
    if argv == (LOCAL,):
        return None, []
    _refuse_to_be_one_of_many()
    if argv:
        return _completed(Launcher(argv)), []
    return _for_allocation() if _has_allocation() else (None, [])


def _split(given: str | Sequence[str]) -> tuple[str, ...]:
    try:
        argv = shlex.split(given) if isinstance(given, str) else [str(word) for word in given]
    except ValueError as error:
        raise InputError(f"--launcher cannot be read as a command: {error}.") from None
    if not argv:
        raise InputError(f'--launcher is empty. Give a command like "mpirun -np 4", or "{LOCAL}".')
    return (os.path.expanduser(argv[0]), *argv[1:])  # noqa: PTH111, since a Path would drop a leading "./"


def _completed(launcher: Launcher) -> Launcher:
    """A site's default plugin was chosen for the site's MPI, if any, and not for the extra's."""
    program, *words = launcher.argv
    if Path(program).name != "srun" or any(word.startswith("--mpi") for word in words):
        return launcher
    needs_plugin = mpi_extra.library() and _is_extras(_find_library(launcher))
    return Launcher((program, _EXTRAS_PLUGIN, *words)) if needs_plugin else launcher


def _number(variable: str) -> int:
    text = os.environ.get(variable, "")
    return int(text) if text.isdecimal() else 0


def _is_interactive_step() -> bool:
    """Under srun --pty only the first task has the terminal, so it alone runs what is typed."""
    return "SLURM_PTY_PORT" in os.environ


def _is_step() -> bool:
    return "SLURM_STEP_ID" in os.environ and _number("SLURM_STEP_ID") < _SPECIAL_STEPS


def _refuse_to_be_one_of_many() -> None:
    rank, size, command = next((names for names in RANK_VARIABLES if names[1] in os.environ), ("", "", ""))
    if _number(size) > 1 and not _is_interactive_step():
        command = "srun -n" if _number("SLURM_STEP_NUM_TASKS") == _number(size) else command
        raise OneOfMany(
            f"longpole was started {_number(size)} times by a launcher, but it starts its own ranks. Run it "
            f'once, with --launcher "{command} {_number(size)}". For a separate run on each rank, say '
            f"--launcher {LOCAL}.",
            _number(rank),
        )


def _has_allocation() -> bool:
    several = max(_number("SLURM_NTASKS"), _number("SLURM_JOB_NUM_NODES")) > 1
    # A step that the user started with one task was meant to have one.
    return "SLURM_JOB_ID" in os.environ and several and (not _is_step() or _is_interactive_step())


def _for_allocation() -> tuple[Launcher | None, list[Caveat]]:
    argv = ("srun", *(["--overlap"] if _is_step() else []))
    library = _find_library(Launcher(argv))
    if not library or not shutil.which("srun"):
        message = f"only this host of the Slurm allocation is used: found no {'srun' if library else 'MPI'}."
        advice = "Put it on the PATH." if library else mpi_extra.ADVICE
        advice += f" To use this host alone: --launcher {LOCAL}"
        return None, [Caveat("one_host_only", message, advice)]
    launcher = Launcher((*argv, *_plugin_for(library)))
    message = f'The ranks were started by "{launcher}", in Slurm job {os.environ["SLURM_JOB_ID"]}.'
    return launcher, [Caveat("launcher_chosen", message, f"To use this host alone: --launcher {LOCAL}")]


def _find_library(launcher: Launcher) -> Library | None:
    worker = Worker(StopSignal(), str(WORKER), "find-mpi", *launcher.library_search())
    with closing(worker), suppress(WorkerDied):
        return msgspec.convert(worker.await_event("finished")[1], Library)
    return None


def _is_extras(library: Library | None) -> bool:
    return library is not None and Path(library.path).resolve() == mpi_extra.library()


def _plugin_for(library: Library) -> list[str]:
    """For a site's MPI the user's choice stands, and so does a Cray's own plugin."""
    if _is_extras(library):
        return [_EXTRAS_PLUGIN]
    if "SLURM_MPI_TYPE" in os.environ or "CRAY" in library.version:
        return []
    plugin = "pmix" if library.open_mpi else "pmi2"
    with suppress(OSError):
        listed = run(["srun", "--mpi=list"], _ANSWER_SECONDS)
        if plugin.encode() in listed.stdout + listed.stderr:
            return [f"--mpi={plugin}"]
    return []
