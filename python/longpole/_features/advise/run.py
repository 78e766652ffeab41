"""Ranks the layouts, and says what to type."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from longpole._base.arguments import whole_number
from longpole._base.errors import InputError
from longpole._base.options import takes
from longpole._base.results import Estimate
from longpole._base.samples import Floats
from longpole._base.units import parse_size, parse_time
from longpole._features.advise import caveats
from longpole._features.advise.capacity import Capacity
from longpole._features.advise.evidence import SortedSamples
from longpole._features.advise.layouts import STRIPE_UNIT, JobShape, Layout
from longpole._features.advise.options import RANKINGS, AdviseOptions
from longpole._features.advise.progressive import components
from longpole._features.advise.result import Advice, Candidate, Collective
from longpole._features.advise.sweep import Sweep
from longpole._models.groups import Grouping
from longpole._models.method import Method
from longpole._models.predictor import QUANTILES
from longpole._models.storage.burst import burst_quantiles
from longpole._models.storage.contention import Setup
from longpole._models.storage.curves import REPLICATES, curves_of
from longpole._models.storage.levels import LABELS

ASSUMED_TARGETS = 8
NEGLIGIBLE = 1.02


@takes(AdviseOptions)
def advise(options: AdviseOptions) -> Advice:
    """Ranks stripe counts and sizes for a job that moves ``bytes`` in all, from a size sweep in ``data``.

    ``targets``, ``client_bandwidth`` and ``overhead`` come from the samples unless they are given.
    """
    total = whole_number("the job's size in bytes", parse_size(options.bytes), 1, 2**62)
    ranks = whole_number("--ranks", options.ranks, 1, min(total, 10**8))
    nodes = ranks if options.nodes is None else whole_number("--nodes", options.nodes, 1, ranks)
    layouts, targets = options.layouts, options.targets
    described = sorted(
        {Layout.parse(layout) for layout in ([layouts] if isinstance(layouts, str) else layouts)}
    )
    method = Method(replicates=REPLICATES, seed=options.seed)
    samples = options.part(Grouping).read(options.data, optional_labels=LABELS, rounds=True)
    evidence = SortedSamples(samples, options.op)
    sweep = Sweep(evidence.sweep, method)

    seen = evidence.count("target")
    assumed = targets is None and seen < 2
    if targets is None:
        targets = max([ASSUMED_TARGETS, *(layout.count for layout in described)]) if assumed else seen
    if any(layout.count > targets for layout in described):
        raise InputError(
            f"a layout has more stripes than the {targets} targets. If there are more, use --targets."
        )
    files = 1 if options.shared_file else ranks
    capacity = Capacity(evidence.models(replace(method, replicates=0)))
    bandwidth = (
        _bandwidth(options.client_bandwidth)
        if options.client_bandwidth is not None
        else capacity.client
        if seen > 1
        else None
    )
    merge = evidence.overhead() if options.overhead is None else parse_time(options.overhead)
    job = JobShape(total / files, files, ranks, nodes, targets, merge, bandwidth)

    times = {layout: job.seconds(layout, sweep, capacity) for layout in described or job.layouts(sweep)}
    measured = {Layout(*layout): sample for layout, sample in evidence.layouts(total)} if ranks == 1 else {}
    for layout, sample in measured.items():
        if layout in times or not described:
            times[layout] = burst_quantiles(curves_of(sample, method)[:, None], Setup(), 1, QUANTILES).T
    candidates = _ranked(times, RANKINGS.index(options.rank_by), job, sweep, set(measured))
    best = candidates[0]
    rivals = sorted({other.stripe_count for other in candidates if other.tied})
    collective = evidence.collective(total / ranks, ranks) if ranks > 1 and options.shared_file else None
    return Advice(
        bytes=total,
        ranks=ranks,
        nodes=nodes,
        shared_file=options.shared_file,
        op=options.op,
        targets=job.targets,
        ranked_by=options.rank_by,
        candidates=candidates,
        decided=len(rivals) == 1,
        client_bandwidth=bandwidth,
        overhead=merge,
        collective=collective,
        command=f"lfs setstripe -c {best.stripe_count} -S {_lfs_size(_settable(best))} DIR",
        progressive_command=_progressive(Layout(best.stripe_count, _settable(best)), job, sweep, capacity),
        hints=_hints(best, collective, options.op),
        sources=samples.sources,
        settings=samples.settings,
        warnings=(
            *samples.warnings,
            *caveats.of_ranking(best, rivals, sweep, assumed, job),
            *caveats.of_client_limit(best, job, capacity.client),
            *caveats.of_stragglers(samples, method),
            *evidence.warnings,
        ),
    )


def _bandwidth(given: int | str) -> float:
    return whole_number("the client's bandwidth", parse_size(str(given).removesuffix("/s")), 1, 2**62)


def _ranked(
    times: Mapping[Layout, Floats], criterion: int, job: JobShape, sweep: Sweep, measured: set[Layout]
) -> tuple[Candidate, ...]:
    """Among equals, fewer and larger stripes come first: they burden the file system less."""
    order = sorted(
        times, key=lambda layout: (float(f"{times[layout][criterion, 0]:.9g}"), layout.count, -layout.size)
    )
    best = times[order[0]][criterion]

    def candidate(layout: Layout) -> Candidate:
        quantiles = {}
        for p, (value, *replicates) in zip(QUANTILES, times[layout].tolist(), strict=True):
            low, high = np.quantile(replicates, [0.025, 0.975]).tolist()
            quantiles[str(p)] = Estimate(value, min(low, value), max(high, value))
        inside = sweep.covers(job.request_size(layout))
        return Candidate(
            stripe_count=layout.count,
            stripe_size=layout.size,
            quantiles=quantiles,
            basis="measured" if layout in measured else "predicted" if inside else "extrapolated",
            client_limited=layout not in measured
            and quantiles["0.5"].value <= job.client_seconds() + job.overhead,
            tied=bool(np.mean(times[layout][criterion] <= NEGLIGIBLE * best) > 0.025),
        )

    return tuple(map(candidate, order))


def _settable(best: Candidate) -> int:
    return -(-best.stripe_size // STRIPE_UNIT) * STRIPE_UNIT


def _lfs_size(size: int) -> str:
    return next(
        f"{size >> shift}{suffix}"
        for shift, suffix in ((30, "G"), (20, "M"), (10, "K"))
        if size % (1 << shift) == 0
    )


def _progressive(best: Layout, job: JobShape, sweep: Sweep, capacity: Capacity) -> str | None:
    first = [(_lfs_size(end), count) for end, count in components(best, job, sweep, capacity)]
    parts = (f"-E {end} -c {count} -S {_lfs_size(best.size)}" for end, count in [*first, ("eof", best.count)])
    return f"lfs setstripe {' '.join(parts)} DIR" if first else None


def _hints(best: Candidate, collective: Collective | None, op: str) -> dict[str, str]:
    hints = {"striping_factor": str(best.stripe_count), "striping_unit": str(_settable(best))}
    if collective and collective.faster:
        hints[f"romio_cb_{op}"] = "enable" if collective.faster == "collective" else "disable"
    return hints
