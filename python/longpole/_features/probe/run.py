"""A probe from start to end: launch, survey, plan, measure, report."""

import os
import shlex
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from longpole._base.errors import InputError, LongpoleError
from longpole._base.results import Caveat
from longpole._features.probe.bypass import choose_bypass
from longpole._features.probe.caveats import about_places, about_run
from longpole._features.probe.climbing import with_levels
from longpole._features.probe.conflicts import refuse_conflicts
from longpole._features.probe.existing import find_data
from longpole._features.probe.footprint import size_up
from longpole._features.probe.header import describe_ranks, describe_run
from longpole._features.probe.layouts.placing import place_files
from longpole._features.probe.layouts.trials import Trials
from longpole._features.probe.limits import BASE_TIMEOUT, choose_limits, climb_max_written
from longpole._features.probe.options import Options, Step
from longpole._features.probe.outcome import Outcome, Tally
from longpole._features.probe.plan import Plan
from longpole._features.probe.relay import run_across_hosts
from longpole._features.probe.result import Probe, ProbeError, ProbeInterrupted, Progress
from longpole._features.probe.survey import look_at_out, take_survey
from longpole._process import StopSignal, catch_stop_signals
from longpole._worker import Ranks, Worker, choose_launcher

_MPIIO_HANGS = "MPI-IO can also hang on a lost host, a full disk or a quota."

Cycle = Sequence[Step] | Callable[[int | None], Sequence[Step]]
"""The steps, or a function that makes them from the number of ranks, which is None without a launcher."""


def run_cycle(
    directory: str | os.PathLike[str],
    cycle: Cycle,
    out: str | os.PathLike[str],
    options: Options,
    progress: Callable[[Progress], None] | None = None,
) -> Probe:
    """Repeats ``cycle`` in ``directory``, one round for each entry, and saves the samples in ``out``."""
    options = replace(options, read_from=tuple(map(_absolute, options.read_from)))
    measure = partial(_run, _absolute(directory), cycle, _absolute(out), options, progress)
    if options.recording is None or options.dry_run:
        return measure()
    from longpole._features.probe.recording import (
        recorded,  # it needs numpy, which a plain probe does without
    )

    return recorded(measure, options.recording)


def _run(
    directory: Path, cycle: Cycle, out: Path, options: Options, progress: Callable[[Progress], None] | None
) -> Probe:
    timeout = options.timeout or BASE_TIMEOUT
    launcher, chosen = choose_launcher(options.launcher)
    with catch_stop_signals() as stop, ExitStack() as workers:
        try:
            local = workers.enter_context(closing(Worker(stop)))
            trials = Trials(local, timeout)
            workers.callback(trials.remove)
            occupant = look_at_out(local, out, options, timeout)
            ranks = workers.enter_context(closing(Ranks(launcher, stop, timeout))) if launcher else None
            if ranks:
                ranks.meet()
            began = time.monotonic()  # A wait in the scheduler's queue uses up no budget.
            plan, caveats = _make_plan(directory, cycle, out, occupant, options, ranks or local, trials, stop)
        except LongpoleError:
            if not stop.name:
                raise
        if stop.name:
            raise ProbeInterrupted(f"stopped by {stop.name} before anything was measured.")
        if plan.existing.written:  # A data set may take far longer to write than the run was meant to last.
            began = time.monotonic()
        outcome = _measure(plan, began, local, ranks, progress)
        outcome = _without_trials(outcome, trials)
        result = _result(plan, outcome, time.monotonic() - began, (*chosen, *caveats))
    if outcome.failure and outcome.failure.is_unshared:
        raise InputError(outcome.failure.describe(timeout))
    if cause := _cause(plan, outcome, stop.name):
        raise (ProbeInterrupted if stop.name else ProbeError)(f"{cause} {_aftermath(plan, outcome)}", result)
    return result


def _absolute(path: str | os.PathLike[str]) -> Path:
    """Not resolved, which would touch a file system that may be hung."""
    if not os.fspath(path):
        raise InputError("a path is empty. Is a shell variable unset?")
    return Path(path).expanduser().absolute()


def _make_plan(
    directory: Path,
    cycle: Cycle,
    out: Path,
    occupant: str | None,
    options: Options,
    worker: Worker,
    trials: Trials,
    stop: StopSignal,
) -> tuple[Plan, list[Caveat]]:
    launcher, world = (worker.launcher, worker.world) if isinstance(worker, Ranks) else (None, None)
    steps = list(cycle(len(world.ranks) if world else None) if callable(cycle) else cycle)
    if any(step.api == "mpiio-collective" for step in steps):
        options = replace(options, shared_file=True)
    refuse_conflicts(steps, options, world)
    targets = [directory / name for name in options.targets]
    survey = take_survey(worker, directory, targets, options, trials.timeout)
    if options.climb:
        steps = with_levels(steps, options.climb, climb_max_written(options), survey, world)
    placement = place_files(directory, steps, options, survey, world, trials, stop)
    steps = placement.cycle
    bypass, caveats = choose_bypass(steps, options, survey)
    existing = find_data(worker, directory, placement, options, survey, trials.timeout)
    if options.max_bytes:
        options = replace(options, max_bytes=options.max_bytes - existing.written)
    footprint = size_up(placement, options, survey, world, bypass, existing)
    limits = choose_limits(steps, options, footprint)
    settings = describe_run(steps, options, survey, limits, bypass) | describe_ranks(launcher, world)
    replaces = occupant != "nothing"
    plan = Plan(
        steps,
        options,
        placement.targets,
        out,
        replaces,
        survey,
        world,
        footprint,
        existing,
        limits,
        bypass,
        settings | placement.settings | existing.settings,
    )
    return plan, [*about_places(survey), *placement.caveats, *caveats]


def _measure(
    plan: Plan, began: float, local: Worker, ranks: Ranks | None, progress: Callable[[Progress], None] | None
) -> Outcome:
    def relay(report: dict[str, Any]) -> None:
        if progress:
            state = report["requests"], report["bytes_moved"], time.monotonic() - began
            progress(Progress(plan.fraction_done(*state), *state))

    if plan.options.dry_run:
        return Outcome("dry_run", (Tally(),) * len(plan.steps))
    job = plan.for_worker(time.monotonic() - began)
    if ranks:
        return run_across_hosts(plan, job, ranks, local, relay)
    return msgspec.convert(local.run("probe", job, relay), Outcome)


def _without_trials(outcome: Outcome, trials: Trials) -> Outcome:
    """A run with layouts has its directories within those of the trials."""
    remaining = trials.remove()
    return outcome if remaining is None else msgspec.structs.replace(outcome, left_behind=remaining)


def _result(plan: Plan, outcome: Outcome, seconds: float, caveats: tuple[Caveat, ...]) -> Probe:
    steps = tuple(tally.summary(step) for step, tally in zip(plan.steps, outcome.tallies, strict=True))
    if plan.options.climb and not plan.options.dry_run:
        steps = tuple(step for step in steps if step.n)
    merges = [
        step.merge_overhead for step in steps if step.merge_overhead is not None and step.stripe_count != 1
    ]
    return Probe(
        n=outcome.n,
        out=plan.out,
        stopped=outcome.stopped,
        seconds=seconds,
        bytes_moved=outcome.bytes_moved + plan.existing.written * (not plan.options.dry_run),
        steps=steps,
        merge_overhead=sorted(merges)[len(merges) // 2] if merges else None,
        limits=plan.limits,
        settings=plan.settings,
        warnings=(*caveats, *about_run(plan, outcome, seconds)),
    )


def _cause(plan: Plan, outcome: Outcome, signal: str | None) -> str | None:
    """Why the run ended early, if it did."""
    interrupted = outcome.stopped == "interrupted"
    uses_mpiio = any(step.api != "posix" for step in plan.cycle)
    if outcome.failure and not interrupted:
        cause = outcome.failure.describe(plan.limits.timeout, plan.bypass, name_host=plan.world is not None)
        return f"{cause} {_MPIIO_HANGS}" if uses_mpiio and outcome.failure.errno is None else cause
    if signal or interrupted:
        return f"Interrupted by {signal or 'a signal'}."
    if plan.world and outcome.lost_ranks:
        return (
            f"Lost {plan.world.name_ranks(outcome.lost_ranks)}: no sign of life for longer than --timeout. "
            f"A host may be down or cut off{', or its MPI-IO hung' * uses_mpiio}."
        )
    return outcome.death


def _aftermath(plan: Plan, outcome: Outcome) -> str:
    samples = f"Samples kept in {plan.out}: {outcome.n:,}." if outcome.n else "No sample was saved."
    files = "Some of the probe's files remain." if outcome.left_behind else "The probe's files are removed."
    # After a death there are no tallies to tell whether any request succeeded.
    if outcome.n and (outcome.death or any(tally.n for tally in outcome.tallies)):
        return f"{samples} {files} To model the samples:\n  longpole fit {shlex.quote(str(plan.out))}"
    return f"{samples} {files}"
