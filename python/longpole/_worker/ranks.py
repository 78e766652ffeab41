"""The worker on every rank of a launcher. Rank 0 speaks for all."""

import re
import time
from collections import Counter
from typing import Any

import msgspec

from longpole._base.errors import InputError, LongpoleError
from longpole._base.units import format_value
from longpole._process import mpi_extra
from longpole._process.child import quote_output
from longpole._process.launcher import LIBRARY_VARIABLE, Launcher, rank_environment
from longpole._process.signals import StopSignal
from longpole._worker.failure import WorkerDied
from longpole._worker.protocol import Message
from longpole._worker.worker import WORKER, Worker

_START_SECONDS = 120.0
_LEAST_SILENCE = 6.0
_STOP_SECONDS = 15.0
_EXIT_SECONDS = 3.0
_QUOTED_CHARACTERS = 500

_MISMATCH = (
    "The launcher and the MPI library must belong together: load the site's MPI module, give srun the right "
    f"--mpi (pmix for Open MPI, pmi2 for MPICH), or name the library in {LIBRARY_VARIABLE}."
)
_NO_STDIN = (
    "rank 0 needs the launcher's stdin, and did not get it. "
    "Leave out any option that redirects it, such as --stdin none or --input none."
)
# How shells, Open MPI, MPICH and Slurm say that they could not run a program.
_EXEC_FAILURE = re.compile(r"execv|executable|no such file|not found|permission denied", re.IGNORECASE)
_EXEC_FAILURE_CODES = (126, 127)


class Library(Message, frozen=True):
    path: str
    version: str
    open_mpi: bool


class Rank(Message, frozen=True):
    host: str
    available_memory: int | None


class World(Message, frozen=True):
    library: Library
    ranks: tuple[Rank, ...]
    scratch: str
    """The name of the directories that these ranks work in."""

    @property
    def hosts(self) -> Counter[str]:
        """The number of ranks on each host, in the order of their first ranks."""
        return Counter(rank.host for rank in self.ranks)

    def name_ranks(self, ranks: tuple[int, ...]) -> str:
        hosts = list(dict.fromkeys(self.ranks[rank].host for rank in ranks))
        places = ", ".join(hosts[:8]) + (f" and {len(hosts) - 8} more hosts" if len(hosts) > 8 else "")
        return f"rank {ranks[0]} on {places}" if len(ranks) == 1 else f"{len(ranks):,} ranks on {places}"


class Ranks(Worker):
    """Call ``meet`` before any job. Rank 0's host counts as lost after ``timeout`` seconds of silence."""

    is_remote = True

    def __init__(self, launcher: Launcher, stop: StopSignal, timeout: float) -> None:
        self.launcher = launcher
        self.world: World | None = None
        self._timeout = max(timeout, _LEAST_SILENCE)
        self._library: str | None = None
        self._has_no_stdin = False
        self._silence, self._looked_at = 0.0, time.monotonic()
        argv = [*launcher.argv, str(WORKER), "mpi", *launcher.library_search()]
        # Ctrl-C must not reach the launcher, which would kill the ranks before they have cleaned up.
        # Cray MPICH aborts if it is to support GPUs in a program that lacks its library for them.
        environment = rank_environment() | {"MPICH_GPU_SUPPORT_ENABLED": "0"}
        super().__init__(stop, *argv, env=environment, start_new_session=True)

    def _cannot_start(self, cause: str | None) -> LongpoleError:
        advice = "Is its module loaded?" if mpi_extra.mpirun() else mpi_extra.ADVICE
        return InputError(f'cannot start the launcher "{self.launcher}": {cause}. {advice}')

    def meet(self) -> World:
        """Waits until all ranks have started."""
        self.world = msgspec.convert(self.await_event("hello")[1], World)
        return self.world

    def _next_event(self) -> tuple[str, Any]:
        name, content = super()._next_event()
        self._silence = 0.0
        if name == "labelled":
            raise self._mistake("it labels each line of output. Leave out that option.")
        if name == "no_library":
            raise self._mistake(f"{content}. {mpi_extra.ADVICE} {LIBRARY_VARIABLE} can name a library.")
        if name == "cannot_start":
            raise self._mistake(f"{content}. {_MISMATCH}")
        if (name, bool(self._library)) == ("starting", True) or (name == "hello" and self.world):
            raise self._mistake(f"its processes did not join in one world of {self._library}. {_MISMATCH}")
        if name == "starting":
            self._library = content
        self._has_no_stdin |= name == "stdin_closed"
        return name, content

    def _mistake(self, cause: str) -> InputError:
        return InputError(f'cannot use the launcher "{self.launcher}": {cause}')

    def _while_waiting(self) -> None:
        # A longer gap was spent on other work, or suspended.
        now = time.monotonic()
        self._silence += min(now - self._looked_at, 1.0)
        self._looked_at = now
        if self.world:
            if self._silence > (min(self._timeout, _STOP_SECONDS) if self._stopping else self._timeout):
                raise WorkerDied(
                    f"Lost {self.world.name_ranks((0,))}: nothing came from it for "
                    f"{format_value(self._silence, 's')}. Its host may be down or cut off."
                )
        elif self._stop.name:
            raise WorkerDied("The ranks had not started.")
        elif self._silence > max(self._timeout, _START_SECONDS) and (
            self._library or not self.launcher.queues
        ):
            raise WorkerDied(
                f'"{self.launcher}" did not start all ranks within {format_value(self._silence, "s")}. '
                f"A host may be down, or all of the allocation in use.{self._quote()}"
            )

    def _death(self) -> LongpoleError:
        if self._has_no_stdin:
            return self._mistake(_NO_STDIN)
        if self.world:
            return WorkerDied(f'A rank died, and "{self.launcher}" {self._exit_status()}.{self._quote()}')
        if self._library:
            return self._mistake(f"{self._library} did not start under it.{self._quote()} {_MISMATCH}")
        advice = f" Every host must see {WORKER}." if self._could_not_run_worker() else ""
        return self._mistake(f"it {self._exit_status()} before any rank had started.{self._quote()}{advice}")

    def _could_not_run_worker(self) -> bool:
        said = " ".join(self._remarks)
        if not said.strip():
            return self.child.process.returncode in _EXEC_FAILURE_CODES
        return WORKER.name in said and bool(_EXEC_FAILURE.search(said))

    def _quote(self) -> str:
        text = quote_output(self._remarks, _QUOTED_CHARACTERS)
        return text and f' It said: "{text}"'

    def _await_exit(self) -> None:
        if not self.child.wait(_EXIT_SECONDS if self.world else 0):
            self.child.terminate(_EXIT_SECONDS)
