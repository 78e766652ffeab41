"""A kernel that is an outside program. A subclass gives its input, its command and its check."""

import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from longpole._base.runs import OUTPUT, Entry, Run
from longpole._features.kernels.causes import failure_cause, wrong_mpi, wrong_placement
from longpole._features.kernels.kernel import Case, Kernel, time_metrics
from longpole._features.kernels.process import Finished
from longpole._features.kernels.session import KernelSession
from longpole._inputs import parse_output
from longpole._process.launcher import Launcher


@dataclass(frozen=True)
class Recipe:
    command: Sequence[object]
    """What is timed. Paths are relative to the private directory."""
    inputs: Mapping[str, str | Path] = field(default_factory=dict)
    preparation: Sequence[object] = ()
    """Runs first, on one rank."""
    report: str | None = None
    """The file that holds the results, if they are not printed."""
    disk_bytes: int | None = 2**20
    """The most that it writes. If that is unknown, the directory is watched while it runs."""


class Benchmark(Kernel):
    executables: tuple[str, ...] = ()
    world: str | None = None
    """A pattern whose group is the size of MPI_COMM_WORLD, as the program prints it."""
    watched = ".*"
    """A pattern for the metrics that are worth a series each. The others stay in the output."""
    single_threaded = True

    def programs(self, case: Case) -> tuple[str, ...]:
        return self.executables

    def is_launched(self, case: Case) -> bool:
        """Whether the launcher starts it on every rank. If not, it is started once, on this host."""
        return True

    @abstractmethod
    def recipe(self, case: Case) -> Recipe: ...

    @abstractmethod
    def flaw(self, case: Case, output: str) -> str | None:
        """What is wrong with the answer of a run that came to its end."""

    def tidy(self, stdout: str) -> str:
        """What it printed, as it is to be kept."""
        return stdout

    def parse(self, case: Case, output: str) -> Run | None:
        """The program's own wall time gives way to ours, which is finer and alike for all kernels."""
        for run in parse_output(output, self.name):
            kept = (m for m in run.metrics if m.name != "wall_time" and re.fullmatch(self.watched, m.name))
            return replace(run, metrics=tuple(kept))
        return None

    def run(self, case: Case) -> Entry:
        with KernelSession(case, self.is_launched(case), self.single_threaded) as session:
            case = session.open(ask_ranks=self.storage)
            recipe = self.recipe(case)
            session.prepare(recipe.inputs, recipe.disk_bytes)
            if recipe.preparation:
                prepared = session.run(recipe.preparation, alone=True)
                if cause := failure_cause(prepared, f"Preparing the input of {self.name}"):
                    output = _joined(prepared.stdout, prepared.stderr)
                    return Entry(self._failure(case, cause), {OUTPUT: output.encode()})
            finished = session.run(
                recipe.command, check_output=lambda head: wrong_mpi(self.world, head, case, session.launcher)
            )
            report = session.report(recipe.report) if recipe.report else ""
        output = _joined(report, self.tidy(finished.stdout), finished.stderr)
        run = self._judge(case, finished, output, session.launcher)
        if session.left_behind:
            cause = f"{run.cause or ''} Could not remove {session.left_behind}.".lstrip()
            run = replace(run, status="suspect" if run.status == "ok" else run.status, cause=cause)
        return Entry(run, {OUTPUT: output.encode()})

    def _judge(self, case: Case, finished: Finished, output: str, launcher: Launcher | None) -> Run:
        """The causes are tried from the most basic on, since each brings the later ones with it."""
        parsed = self.parse(case, output)
        what = (case.program.name or self.name) + (f' under "{launcher}"' if launcher else "")
        cause = (
            wrong_mpi(self.world, output, case, launcher)
            or failure_cause(finished, what, parsed.cause if parsed else None)
            or (wrong_placement(finished, case, launcher) if launcher else None)
            or (parsed.cause if parsed and parsed.status == "failed" else None)
            or self._flaw(case, output)
            or (None if parsed else f"The output of {self.name} holds no results.")
        )
        if cause or not parsed:
            return replace(self._failure(case, cause), node_list=finished.hosts)
        cpu = finished.cpu_seconds if self.is_launched(case) or case.nodes == 1 else None
        metrics = {metric.name: metric for metric in (*time_metrics(finished.seconds, cpu), *parsed.metrics)}
        hosts = finished.hosts if cpu else ()
        return replace(parsed, metrics=tuple(metrics.values()), subject=case.subject, node_list=hosts)

    def _flaw(self, case: Case, output: str) -> str | None:
        try:
            return self.flaw(case, output)
        except (ValueError, LookupError) as error:
            return f"The answer of {self.name} is garbled: {error}."

    def _failure(self, case: Case, cause: str | None) -> Run:
        return Run(self.name, "failed", (), case.subject, cause=cause)


def _joined(*outputs: str) -> str:
    return "\n".join(filter(None, outputs))
