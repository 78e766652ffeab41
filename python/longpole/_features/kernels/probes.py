"""The kernels that need nothing installed: longpole's own probe, of data and of metadata."""

import os
import resource
import tempfile
from abc import abstractmethod
from dataclasses import replace
from itertools import product
from pathlib import Path

import msgspec

from longpole._base.errors import InputError, LongpoleError
from longpole._base.runs import COST_QUESTION, CostQuestion, Entry
from longpole._base.units import format_value, parse_time
from longpole._features.kernels.kernel import LONGEST_HANG_TIMEOUT, Case, Kernel, time_metrics
from longpole._features.kernels.launchers import launcher_for
from longpole._features.kernels.parameters import Parameter, choice, count, listed, size, takes
from longpole._features.probe.arguments import parse_sizes
from longpole._features.probe.layouts.osts import OstChoice, ranges
from longpole._features.probe.options import CACHES, DATA_OPS, ParsedOptions, Step
from longpole._features.probe.record import entry_of
from longpole._features.probe.result import ProbeError, ProbeInterrupted
from longpole._features.probe.run import run_cycle
from longpole._worker.choice import LOCAL
from longpole._worker.failure import JobFailed

_AUTO, _NONE = "auto", "none"
# A share of the OSTs is as large as gives each about so many requests in a run, within these bounds.
_REQUESTS_PER_OST, _SHARE = 30, (4, 64)


def _read_targets(text: str) -> str:
    names = [name.strip() for name in text.split(",")]
    if not all(names):
        raise InputError("a target is empty. Is a shell variable unset?")
    return ",".join(sorted(set(map(os.path.normpath, names))))


def _read_osts(text: str) -> str:
    if text in (_AUTO, _NONE):
        return text
    return ranges(sorted(OstChoice.parse(text).indices)) or "".join(text.split())


_SHARED = {
    "targets": Parameter("", _read_targets),
    "slowest_of": Parameter("", count(1).read, changes_work=False),
}


class _Probe(Kernel):
    """The work is fixed, and not the time, so that a slower file system shows in the wall time as well."""

    storage = True

    @abstractmethod
    def steps(self, case: Case) -> list[Step]: ...

    def options(self, case: Case) -> ParsedOptions:
        return ParsedOptions(targets=tuple(filter(None, case.settings["targets"].split(","))))

    def check_request(self, case: Case) -> None:
        self.steps(case)
        self.options(case)

    def run(self, case: Case) -> Entry:
        # On one node the ranks are threads, which need no MPI.
        launcher = launcher_for(case) if case.nodes > 1 else None
        steps, rounds = self.steps(case), case.number("rounds")
        options = replace(
            self.options(case),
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
        question = CostQuestion(
            int(case.settings["slowest_of"] or 0) or None, case.settings.get("trace") or None
        )
        if question != CostQuestion():
            entry = replace(entry, files={**entry.files, COST_QUESTION: msgspec.json.encode(question)})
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
    parameters = takes(
        size=listed(size("1MiB")),
        rounds=count(1000, quick=50),
        cache=listed(choice(*CACHES)),
        interval=Parameter("0s", lambda text: f"{parse_time(text):g}s"),
        osts=Parameter(_AUTO, _read_osts),
        trace=Parameter("", str, changes_work=False),
        **_SHARED,
    )

    def steps(self, case: Case) -> list[Step]:
        kinds = product(parse_sizes(case.settings["size"]), case.settings["cache"].split(","), DATA_OPS)
        stripes = None if case.settings["osts"] in (_AUTO, _NONE) else 1
        return [
            Step(op, length, case.ranks, cache=cache).striped(stripes, None) for length, cache, op in kinds
        ]

    def options(self, case: Case) -> ParsedOptions:
        osts, options = case.settings["osts"], super().options(case)
        options = replace(options, interval=parse_time(case.settings["interval"]))
        if osts not in (_AUTO, _NONE):
            return replace(options, osts=OstChoice.parse(osts))
        if osts == _NONE or options.targets:
            return options
        requests = len(DATA_OPS) * case.number("rounds") * case.ranks
        share = OstChoice(
            most=min(max(requests // _REQUESTS_PER_OST, _SHARE[0]), _SHARE[1]),
            turn=case.request.turn,
            recheck=tuple(int(name) for name in case.request.recheck if name.isdecimal()),
        )
        return replace(options, osts=share, pins_if_possible=True)

    def check_request(self, case: Case) -> None:
        super().check_request(case)
        pauses = self.options(case).interval * case.number("rounds") * len(self.steps(case))
        if pauses >= case.time_limit:
            raise InputError(
                f"at that interval the rounds take {format_value(pauses, 's')}. Raise --time-limit."
            )


class MetadataProbe(_Probe):
    name = "metadata"
    summary = "Times of create, stat, open and remove"
    parameters = takes(rounds=count(1000, quick=50), **_SHARED)

    def steps(self, case: Case) -> list[Step]:
        return [Step(op, 0, case.ranks) for op in ("create", "stat", "open", "remove")]
