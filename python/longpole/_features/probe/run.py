"""A probe from start to end: launch, survey, plan, measure, report."""

import shlex
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import repeat
from pathlib import Path

from longpole._base.errors import InputError
from longpole._base.files import StrPath, absolute
from longpole._base.results import Caveat
from longpole._features.probe.bypass import choose_bypass
from longpole._features.probe.caveats import about_places, about_run
from longpole._features.probe.climb import with_levels
from longpole._features.probe.conflicts import refuse_conflicts
from longpole._features.probe.execute import measure
from longpole._features.probe.existing import find_data
from longpole._features.probe.footprint import size_up
from longpole._features.probe.header import describe_ranks, describe_run
from longpole._features.probe.layouts.choose import place_files
from longpole._features.probe.limits import BASE_TIMEOUT, choose_limits, climb_max_written
from longpole._features.probe.options import ParsedOptions, Step
from longpole._features.probe.plan import Plan
from longpole._features.probe.result import Probe, ProbeError, ProbeInterrupted, Progress, StepSummary
from longpole._process.signals import catch_stop_signals
from longpole._worker.choice import choose_launcher
from longpole._worker.directory_jobs import InspectOutput, TakeSurvey
from longpole._worker.probe_jobs import Outcome, Tally
from longpole._worker.session import WorkerSession

Cycle = Sequence[Step] | Callable[[int | None], Sequence[Step]]
"""The steps, or a function that makes them from the number of ranks, which is None without a launcher."""


def run_cycle(
    directory: StrPath,
    cycle: Cycle,
    out: StrPath,
    options: ParsedOptions,
    progress: Callable[[Progress], None] | None = None,
) -> Probe:
    """Repeats ``cycle`` in ``directory``, one round for each entry, and saves the samples in ``out``."""
    options = replace(options, read_from=tuple(map(absolute, options.read_from)))
    run = partial(_run, absolute(directory), cycle, absolute(out), options, progress)
    if options.recording is None or options.dry_run:
        return run()
    from longpole._features.probe.record import recorded  # a plain probe does without numpy

    return recorded(run, options.recording)


def _run(
    directory: Path,
    cycle: Cycle,
    out: Path,
    options: ParsedOptions,
    progress: Callable[[Progress], None] | None,
) -> Probe:
    launcher, chosen = choose_launcher(options.launcher)
    with catch_stop_signals() as stop, WorkerSession(stop, options.timeout or BASE_TIMEOUT) as session:
        replaces = _may_replace(session, out, options.force)
        session.launch(launcher, session.timeout)
        began = time.monotonic()  # A wait in the scheduler's queue uses up no budget.
        plan, caveats = _make_plan(directory, cycle, out, replaces, options, session)
        if plan.existing.written:  # A data set may take far longer to write than the run was meant to last.
            began = time.monotonic()
        outcome, cause = measure(plan, began, session, progress)
        result = _result(plan, outcome, time.monotonic() - began, (*chosen, *caveats))
    if cause:
        raise (ProbeInterrupted if stop.name else ProbeError)(cause, _aftermath(plan, outcome), result)
    return result


def _may_replace(session: WorkerSession, out: Path, force: bool) -> bool:
    """Whether a file is there. Samples are saved on this host, wherever the ranks are."""
    found = session.run_here(InspectOutput(out))
    if found == "not_a_file":
        raise InputError(f"{out} is not a file, so the samples cannot be saved there.")
    if found == "file" and not force:
        raise InputError(f"{out} exists. Name another file, or replace it with --force.")
    return found != "nothing"


def _make_plan(
    directory: Path, cycle: Cycle, out: Path, replaces: bool, options: ParsedOptions, session: WorkerSession
) -> tuple[Plan, list[Caveat]]:
    launcher, world = session.ranks.launcher if session.ranks else None, session.world
    steps = list(cycle(len(world.ranks) if world else None) if callable(cycle) else cycle)
    if any(step.api == "mpiio-collective" for step in steps):
        options = replace(options, shared_file=True)
    refuse_conflicts(steps, options, world)
    survey = session.run(
        TakeSurvey(directory, [directory / name for name in options.targets], options.dry_run)
    )
    paths = [place.path for place in survey.targets]
    if repeated := next((path for path in paths if paths.count(path) > 1), None):
        raise InputError(f"two targets are the same directory, {repeated}. Raise --concurrency instead.")
    if options.climb:
        steps = with_levels(steps, options.climb, climb_max_written(options), survey, world)
    placement = place_files(directory, steps, options, survey, session)
    steps = placement.cycle
    bypass, caveats = choose_bypass(steps, options, survey)
    existing = find_data(session, directory, placement, options, survey)
    if options.max_bytes:
        options = replace(options, max_bytes=options.max_bytes - existing.written)
    footprint = size_up(placement, options, survey, world, bypass, existing)
    limits = choose_limits(steps, options, footprint)
    settings = describe_run(steps, options, survey, limits, bypass) | describe_ranks(launcher, world)
    settings |= {**placement.settings, **existing.settings}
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
        settings,
    )
    return plan, [*about_places(survey), *placement.caveats, *caveats]


def _result(plan: Plan, outcome: Outcome, seconds: float, caveats: tuple[Caveat, ...]) -> Probe:
    steps = tuple(map(_summary, plan.steps, outcome.tallies or repeat(Tally())))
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


def _summary(step: Step, tally: Tally) -> StepSummary:
    mean, slowest = (tally.total / tally.n / 1e9, tally.slowest / 1e9) if tally.n else (None, None)
    overhead = None if tally.merge_overhead is None else tally.merge_overhead / 1e9
    kind = step.label, step.size, step.concurrency, step.api, step.cache, step.stripe_count, step.stripe_size
    return StepSummary(*kind, tally.n, mean, slowest, overhead)


def _aftermath(plan: Plan, outcome: Outcome) -> str:
    samples = f"Samples kept in {plan.out}: {outcome.n:,}." if outcome.n else "No sample was saved."
    remain = outcome.ending.left_behind
    files = "Some of the probe's files remain." if remain else "The probe's files are removed."
    # After a death there are no tallies to tell whether any request succeeded.
    if outcome.n and (not outcome.tallies or any(tally.n for tally in outcome.tallies)):
        return f"{samples} {files} To model the samples:\n  longpole fit {shlex.quote(str(plan.out))}"
    return f"{samples} {files}"
