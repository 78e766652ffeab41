"""A probe from start to end: survey, plan, measure, report."""

import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import msgspec

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._launch import StopSignal, catch_stop_signals, run_worker
from longpole._probe.bypass import choose_bypass
from longpole._probe.caveats import about_places, about_run
from longpole._probe.header import describe_run
from longpole._probe.layout import lay_out
from longpole._probe.limits import BASE_TIMEOUT, choose_limits
from longpole._probe.options import Options, Step
from longpole._probe.outcome import Outcome, Tally
from longpole._probe.plan import Plan
from longpole._probe.result import Probe, ProbeError, ProbeInterrupted, Progress
from longpole._probe.survey import take_survey


def run_cycle(
    directory: str | os.PathLike[str],
    cycle: Sequence[Step],
    out: str | os.PathLike[str],
    options: Options,
    progress: Callable[[Progress], None] | None = None,
) -> Probe:
    """Repeats ``cycle`` in ``directory``, one round for each entry, and saves the samples in ``out``."""
    began = time.monotonic()
    with catch_stop_signals() as stop:
        plan, caveats = _make_plan(_absolute(directory), cycle, _absolute(out), options, stop)
        if options.dry_run:
            outcome = Outcome("dry_run", (Tally(),) * len(plan.steps))
        else:
            outcome = _measure(plan, began, stop, progress)
    result = Probe(
        n=outcome.n,
        out=plan.out,
        stopped=outcome.stopped,
        seconds=time.monotonic() - began,
        bytes_moved=outcome.bytes_moved,
        steps=tuple(tally.summary(step) for step, tally in zip(plan.steps, outcome.tallies, strict=True)),
        limits=plan.limits,
        settings=plan.settings,
        warnings=(*caveats, *about_run(plan, outcome)),
    )
    if outcome.failure and outcome.stopped != "interrupted":
        cause = outcome.failure.describe(plan.limits.timeout, plan.bypass)
    elif stop.name or outcome.stopped == "interrupted":
        cause = f"Interrupted by {stop.name or 'a signal'}."
    else:
        return result
    raise (ProbeInterrupted if stop.name else ProbeError)(f"{cause} {_aftermath(plan, outcome)}", result)


def _absolute(path: str | os.PathLike[str]) -> Path:
    """Not resolved, which would touch a file system that may be hung."""
    if not os.fspath(path):
        raise InputError("A path is empty. Is a shell variable unset?")
    return Path(path).expanduser().absolute()


def _make_plan(
    directory: Path, cycle: Sequence[Step], out: Path, options: Options, stop: StopSignal
) -> tuple[Plan, list[Caveat]]:
    if not cycle:
        raise InputError("There is nothing to measure: give at least one operation, size and concurrency.")
    if "" in options.targets:
        raise InputError("A --target is empty. Is a shell variable unset?")
    targets = [directory / name for name in options.targets]
    survey = take_survey(directory, targets, out, options, options.timeout or BASE_TIMEOUT, stop)
    bypass, caveats = choose_bypass(cycle, options, survey)
    layout = lay_out(cycle, options, survey)
    limits = choose_limits(cycle, options, layout)
    settings = describe_run(cycle, options, survey, limits, bypass)
    plan = Plan(cycle, options, targets or [directory], out, survey, layout, limits, bypass, settings)
    return plan, [*about_places(survey), *caveats]


def _measure(
    plan: Plan, began: float, stop: StopSignal, progress: Callable[[Progress], None] | None
) -> Outcome:
    def relay(report: dict[str, Any]) -> None:
        if progress:
            state = report["n"], report["bytes_moved"], time.monotonic() - began
            progress(Progress(plan.fraction_done(*state), *state))

    answer = run_worker("probe", plan.for_worker(time.monotonic() - began), stop, relay)
    return msgspec.convert(answer, Outcome)


def _aftermath(plan: Plan, outcome: Outcome) -> str:
    samples = f"Samples kept in {plan.out}: {outcome.n:,}." if outcome.n else "No sample was saved."
    files = "Some of the probe's files remain." if outcome.left_behind else "The probe's files are removed."
    return f"{samples} {files}"
