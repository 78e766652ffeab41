"""A probe of just the operations, sizes and concurrency that a trace needs."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace

from longpole._base.arguments import several
from longpole._base.errors import InputError
from longpole._base.files import StrPath
from longpole._base.folders import selection_of
from longpole._base.options import takes
from longpole._base.outputs import refuse_input
from longpole._features.forecast.probe_steps import steps_for
from longpole._features.forecast.workload import Demand, Workload
from longpole._features.options import SelectionOptions
from longpole._features.probe.arguments import CycleOptions, parse_counts
from longpole._features.probe.layouts.of_jobs import JobLayouts, LayoutOptions
from longpole._features.probe.options import Step
from longpole._features.probe.result import Probe
from longpole._features.probe.run import run_cycle
from longpole._inputs.traces.opening import load_graph

_BYPASSES = {"direct": "auto", "synced": "sync", "cached": "fsync"}


@dataclass(frozen=True)
class ProbeForOptions(SelectionOptions, CycleOptions, LayoutOptions):
    trace: StrPath
    directory: StrPath
    _: KW_ONLY
    cache: str | None = None


@takes(ProbeForOptions)
def probe_for(options: ProbeForOptions) -> Probe:
    """Measures in ``directory`` what a forecast of ``trace`` needs. The rest is as for ``probe``.

    ``concurrency`` replaces the trace's own levels, as a forecast for more ranks needs. ``cache`` is keep or
    bypass for all requests; by default each kind uses the cache as the program's did.
    """
    trace, cache = options.trace, options.cache
    graph, caveats = load_graph(trace, selection := selection_of(options.only))
    outline = Workload.of(graph).outline
    del graph
    if not outline.demands:
        raise InputError(f"{os.fsdecode(trace)} has no I/O, so there is nothing to measure.")
    if options.stripe_count and several(options.targets):
        raise InputError("--stripe-count and --target both say where the files go. Leave one out.")
    chosen = None if options.concurrency is None else sorted({1, *parse_counts(options.concurrency)})
    parsed = options.parsed(
        budget_is_goal=options.rounds is None,
        shared_file=_mostly_shared(outline.demands) and len(several(options.targets)) < 2,
        bypass=_bypass(outline.demands, cache) if options.bypass == "auto" else options.bypass,
        files="open",
        rereads_own_files=True,
        back_to_back=True,
        job_layouts=JobLayouts.of(trace, selection, options),
    )

    def cycle(ranks: int | None) -> list[Step]:
        refuse_input(options.out, [trace])  # Only by now is ``out`` known not to be on a hung mount.
        return steps_for(outline, chosen, ranks, cache)

    steps_for(
        outline, chosen, None, cache
    )  # A slip shows now, and not after a wait in the scheduler's queue.
    result = run_cycle(options.directory, cycle, options.out, parsed, options.progress)
    steps = sorted(
        result.steps, key=lambda step: (not step.size, step.op, step.cache, step.size, step.concurrency)
    )
    return replace(result, steps=tuple(steps), warnings=(*caveats, *result.warnings))


def _mostly_shared(demands: Sequence[Demand]) -> bool:
    writes = [demand for demand in demands if demand.op == "write"]
    return 2 * sum(demand.count * demand.shared for demand in writes) > sum(demand.count for demand in writes)


def _bypass(demands: Sequence[Demand], cache: str | None) -> str:
    """The way in which the job most often gets its writes past the cache."""
    counts = Counter[str]()
    for demand in demands:
        is_measured = cache == "bypass" or not (cache or demand.flushes_cache)
        if demand.measured_as == "write" and not demand.cached and is_measured:
            counts[_BYPASSES[demand.way]] += demand.count
    return max(counts, key=counts.__getitem__, default="auto")
