"""Why advice may not hold."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.samples import Samples
from longpole._base.units import format_number, format_size
from longpole._base.wording import printable
from longpole._features.advise.layouts import JobShape
from longpole._features.advise.result import Candidate
from longpole._features.advise.sweep import Sweep
from longpole._features.blame.options import Criteria
from longpole._features.blame.run import blame_samples
from longpole._models.method import Method


def of_ranking(
    best: Candidate, rivals: Sequence[int], sweep: Sweep, assumed: bool, job: JobShape
) -> Iterator[Caveat]:
    if len(rivals) > 1:
        cause = (
            "The client's limit holds them all to one speed."
            if best.client_limited
            else "A longer sweep may tell them apart."
        )
        counts = f"{', '.join(map(str, rivals[:-1]))} and {rivals[-1]}"
        yield Caveat("undecided", f"the samples cannot decide between {counts} stripes.", cause)
    if len(sweep.sizes) == 1 or best.basis == "extrapolated":
        measured = " to ".join(dict.fromkeys(map(format_size, (sweep.sizes[0], sweep.sizes[-1]))))
        yield Caveat(
            "narrow_sweep",
            f"only requests of {measured} were measured, so other stripe sizes are a guess.",
            "Probe a wider range, as with --size 128KiB..64MiB.",
        )
    elif best.stripe_size == sweep.sizes[-1] < job.file_bytes / best.stripe_count:
        largest, further = (format_size(times * best.stripe_size).replace(" ", "") for times in (1, 8))
        yield Caveat(
            "edge_of_sweep",
            f"the best stripe size, {largest}, is just the largest measured. A larger may be better.",
            f"Probe further, as with --size {largest}..{further}.",
        )
    if assumed:
        message = f"the samples name no targets, so {job.targets} alike were assumed."
        yield Caveat("targets_assumed", message, "Give their number with --targets.")


def of_client_limit(best: Candidate, job: JobShape, plateau: float | None) -> Iterator[Caveat]:
    if job.client_bandwidth is None and plateau:
        yield Caveat(
            "limit_not_applied",
            f"concurrent requests levelled off at {format_size(plateau)}/s. These times hold only "
            "if that was one target's limit, and there are more targets.",
            "If it is the client's, give it with --client-bandwidth.",
        )
    elif job.client_bandwidth is None and best.stripe_count > 1:
        yield Caveat(
            "client_limit_unknown",
            "the samples did not reach a limit of the client, so none was applied.",
            "Give one with --client-bandwidth, or probe more targets at once, with one request on each.",
        )


def of_stragglers(samples: Samples, method: Method) -> Iterator[Caveat]:
    with suppress(InputError):
        blame = blame_samples(samples, replace(method, replicates=0), Criteria(by="target"))
        if blame and blame.suspects:
            worst = blame.suspects[0]
            slower = f"is {format_number(worst.slowdown)} times slower than"
            yield Caveat(
                "unequal_targets",
                f"target {printable(worst.name)} {'times out more often than' if worst.failed else slower} "
                "the others. These times take all targets as alike, and a file on it will take longer.",
                "See longpole blame.",
            )
