"""What the user should know about the place that was probed, and about the run."""

import shlex
from collections.abc import Iterator

from longpole._base.results import Caveat
from longpole._base.units import format_size, format_value
from longpole._features.probe.existing import FOLDER
from longpole._features.probe.plan import Plan
from longpole._worker.directory_jobs import Survey
from longpole._worker.probe_jobs import Outcome

# A run has overrun if it outlasts its duration by more than both of these.
_OVERRUN_SHARE = 0.5
_OVERRUN_SECONDS = 2.0


def about_places(survey: Survey) -> Iterator[Caveat]:
    if place := next((place for place in survey.targets if place.is_memory), None):
        yield Caveat(
            "memory_filesystem",
            f"{place.path} is on {place.mount.filesystem}, which is memory: no storage is measured.",
        )
    for leftover in dict.fromkeys(found for place in survey.places for found in place.leftovers):
        yield leftover.warning()


def about_run(plan: Plan, outcome: Outcome, seconds: float) -> Iterator[Caveat]:
    options = plan.options
    if outcome.stopped in ("duration", "max_bytes") and not options.climb:
        yield from _about_budget(plan, outcome)
    if outcome.stopped == "no_data" and not options.climb and (options.rounds or options.duration):
        message = f"every block of the files had been read once after {outcome.n:,} requests."
        yield Caveat("cut_short", message, "Give more data to read, or space the rounds with --interval.")
    if plan.existing.written:
        yield _about_data_set(plan)
    if outcome.stopped in ("rounds", "duration", "max_bytes", "no_data"):
        yield from _about_overrun(plan.limits.duration, seconds)
    yield from _about_cached_reads(plan, outcome)
    if outcome.ignored_hints:
        yield Caveat(
            "hints_ignored",
            f"{plan.settings['mpi']} seems to ignore these hints: {', '.join(outcome.ignored_hints)}.",
            "They may be misspelt, or belong to another MPI library or file system.",
        )
    yield from outcome.ending.warnings()


def _about_budget(plan: Plan, outcome: Outcome) -> Iterator[Caveat]:
    options, limits = plan.options, plan.limits
    if outcome.stopped == "duration":
        flag, budget, chosen = "--duration", format_value(limits.duration, "s"), options.duration
    else:
        flag, budget, chosen = "--max-bytes", format_size(limits.max_bytes), options.max_bytes
    advice = f"Raise {flag}."
    asked_for_more = options.rounds or (not chosen and (options.duration or options.max_bytes))
    if unmeasured := sum(tally.n == 0 for tally in outcome.tallies):
        message = (
            f"the budget of {budget} left no turn for {unmeasured} of the {len(outcome.tallies)} "
            "combinations of operation, size and concurrency."
        )
        yield Caveat("unmeasured", message, advice)
    elif asked_for_more and not options.budget_is_goal and not limits.paced:
        requests = sum(tally.n for tally in outcome.tallies)
        message = f"the budget of {budget} ended the run early, after {requests:,} requests."
        yield Caveat("cut_short", message, advice)


def _about_data_set(plan: Plan) -> Caveat:
    places = plan.survey.targets
    folders = " ".join(shlex.quote(f"{place.path}/{FOLDER}") for place in places)
    return Caveat(
        "data_set_written",
        f"{format_size(plan.existing.written)} {'would be' if plan.options.dry_run else 'were'} added to the "
        "data set, which stays. Until the servers have dropped it from their memory, its reads are warm.",
        f"When you no longer need it: rm -r {folders}",
    )


def _about_overrun(duration: float, seconds: float) -> Iterator[Caveat]:
    if seconds - duration > max(duration * _OVERRUN_SHARE, _OVERRUN_SECONDS):
        yield Caveat(
            "overran",
            f"the run took {format_value(seconds, 's')}, though its budget was "
            f"{format_value(duration, 's')}: a round, its set-up and the clean-up cannot be cut short.",
            "Try a smaller --size or a lower --concurrency, or raise --duration.",
        )


def _about_cached_reads(plan: Plan, outcome: Outcome) -> Iterator[Caveat]:
    pairs = zip(plan.steps, outcome.tallies, strict=False)
    reads = [(step, tally) for step, tally in pairs if step.op == "read" and step.needs_bypass]
    sizes = sorted({step.size for step, tally in reads if tally.at_memory_speed > tally.n / 2})
    if reads and any(place.is_memory for place in plan.survey.targets):
        yield Caveat("cached_reads", "reads are cached: a file system in memory has no cache to bypass.")
    elif sizes:
        yield Caveat(
            "cached_reads",
            f"reads of {', '.join(map(format_size, sizes))} look cached: most ran at the speed of memory.",
            "A server, controller or hypervisor may hold the data, and a client cannot clear those caches.",
        )
