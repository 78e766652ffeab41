"""The kernels that need nothing installed: longpole's own probe, of data and of metadata."""

import resource
import tempfile
from abc import abstractmethod
from dataclasses import replace
from pathlib import Path

from longpole._base.errors import InputError, LongpoleError
from longpole._base.runs import Entry
from longpole._features.kernels.kernel import LONGEST_HANG_TIMEOUT, Case, Kernel, time_metrics
from longpole._features.kernels.launchers import launcher_for
from longpole._features.kernels.parameters import count, size, takes
from longpole._features.probe.options import ParsedOptions, Step
from longpole._features.probe.record import entry_of
from longpole._features.probe.result import ProbeError, ProbeInterrupted
from longpole._features.probe.run import run_cycle
from longpole._worker.choice import LOCAL
from longpole._worker.failure import JobFailed


class _Probe(Kernel):
    """The work is fixed, and not the time, so that a slower file system shows in the wall time as well."""

    storage = True

    @abstractmethod
    def steps(self, case: Case) -> list[Step]: ...

    def run(self, case: Case) -> Entry:
        # On one node the ranks are threads, which need no MPI.
        launcher = launcher_for(case) if case.nodes > 1 else None
        steps, rounds = self.steps(case), case.number("rounds")
        options = ParsedOptions(
            rounds=rounds,
            duration=case.time_limit,
            timeout=case.hang_timeout if case.hang_timeout < LONGEST_HANG_TIMEOUT else None,
            # Blocks must be written before they can be read.
            max_bytes=case.request.max_bytes or 2**30 + 2 * rounds * sum(step.round_bytes for step in steps),
            launcher=launcher.argv if launcher else LOCAL,
        )

        def cycle(ranks: int | None) -> list[Step]:
            if ranks not in (None, case.ranks):
                raise InputError(f'"{launcher}" was to start {case.ranks} ranks, and started {ranks}.')
            return steps

        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        with tempfile.TemporaryDirectory(prefix="longpole-") as folder:
            cause = None
            try:
                probe = run_cycle(case.directory, cycle, Path(folder, "samples.csv.gz"), options)
            except (ProbeError, ProbeInterrupted) as error:
                cause = error.cause.replace("--timeout", "--time-limit")
                if not error.result.n:
                    raise LongpoleError(cause) from error
                probe = error.result
            except JobFailed as error:
                raise LongpoleError(str(error).replace("--timeout", "--time-limit")) from error
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            entry = entry_of(probe, cause)
        if cause:
            return entry
        if probe.stopped != "rounds":
            budget = "time limit" if probe.stopped == "duration" else "--max-bytes"
            cause = f"It reached its {budget} before all {rounds:,} rounds were done."
            return Entry(replace(entry.run, status="suspect", cause=cause), entry.files)
        cpu = None if launcher else (after.ru_utime - before.ru_utime, after.ru_stime - before.ru_stime)
        return Entry(
            replace(entry.run, metrics=(*time_metrics(probe.seconds, cpu), *entry.run.metrics)), entry.files
        )


class DataProbe(_Probe):
    name = "probe"
    summary = "Bandwidth and tail of writes and reads that bypass the caches"
    parameters = takes(size=size("1MiB"), rounds=count(1000, quick=50))

    def steps(self, case: Case) -> list[Step]:
        return [Step(op, case.number("size"), case.ranks) for op in ("write", "read")]


class MetadataProbe(_Probe):
    name = "metadata"
    summary = "Times of create, stat, open and remove"
    parameters = takes(rounds=count(1000, quick=50))

    def steps(self, case: Case) -> list[Step]:
        return [Step(op, 0, case.ranks) for op in ("create", "stat", "open", "remove")]
