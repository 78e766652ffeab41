"""Advice in words and tables."""

from collections.abc import Iterator, Sequence

from longpole._base.units import format_size
from longpole._features.advise.result import Advice, Candidate, Collective
from longpole._render import phrases
from longpole._render.blocks import Block, Section, Table, Text


def summary(advice: Advice) -> list[Block]:
    return [Section(title(advice), list(_details(advice)))]


def title(advice: Advice) -> str:
    files = "one file" if advice.shared_file or advice.ranks == 1 else "a file each"
    ranks = f"{advice.ranks:,} rank{'s' * (advice.ranks > 1)}"
    return (
        f"To {advice.op} {format_size(advice.bytes)} with {ranks} and {files}, on {advice.targets:,} targets"
    )


def best_of_each_count(advice: Advice) -> list[Candidate]:
    firsts = {candidate.stripe_count: candidate for candidate in reversed(advice.candidates)}
    return [candidate for candidate in advice.candidates if firsts[candidate.stripe_count] is candidate]


def _details(advice: Advice) -> Iterator[Block]:
    best = advice.candidates[0]
    stripes = f"{best.stripe_count} stripe{'s' * (best.stripe_count > 1)} of {format_size(best.stripe_size)}"
    criterion = "median" if advice.ranked_by == "median" else "99th percentile"
    yield Text(
        f"The best {criterion} is with {stripes}{'' if advice.decided else ', but others are as good'}."
    )
    hints = " ".join(f"{name}={value}" for name, value in advice.hints.items())
    mixed = [["with smaller files too", advice.progressive_command]] if advice.progressive_command else []
    yield Table([["for", "use"], ["Lustre", advice.command], *mixed, ["MPI-IO", hints]], "<<")
    yield table(advice.candidates if len(advice.candidates) <= 8 else best_of_each_count(advice))
    if advice.client_bandwidth:
        yield Text(f"Each node is held to {format_size(advice.client_bandwidth)}/s.")
    if advice.collective:
        yield Text(_collective(advice.collective))


def table(candidates: Sequence[Candidate]) -> Table:
    rows = [["stripes", "size", "median", "99th percentile", ""]]
    for place, one in enumerate(candidates):
        notes = [
            one.basis * (one.basis != "predicted"),
            "client's limit" * one.client_limited,
            "tied" * (one.tied and place > 0),
        ]
        times = (phrases.with_interval(time, "s") for time in one.quantiles.values())
        rows.append(
            [str(one.stripe_count), format_size(one.stripe_size), *times, ", ".join(filter(None, notes))]
        )
    return Table(rows, ">><<<")


def _collective(trial: Collective) -> str:
    together, apart = (phrases.with_interval(time, "s") for time in (trial.collective, trial.independent))
    verdict = (
        f"{trial.faster.capitalize()} I/O was faster" if trial.faster else "Neither way was clearly faster"
    )
    return (
        f"{verdict} with {trial.concurrency} ranks of {format_size(trial.bytes)}: a round took {together} "
        f"collectively and {apart} independently."
    )
