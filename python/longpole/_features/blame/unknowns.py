"""Why "no suspect" may not mean that all are alike."""

from collections.abc import Iterator, Sequence

from longpole._base.gates import LARGE
from longpole._base.results import Caveat
from longpole._base.units import format_number
from longpole._base.wording import counted, listing, printable
from longpole._features.blame.result import RankedMember

FEW_SAMPLES = 10
_MORE_SAMPLES = "Aim for 100 samples each to judge the median, and 1,000 for the tail."
_WHAT_DECIDES = {
    "time": "Measure them side by side, as longpole probe does.",
    "file": "Give each {by} several files, or spread each file over several {by}s.",
    "directory": "Let several {by}s use each directory.",
    "host": "Let every host use several targets, and every target serve several hosts.",
    "target": "Let every host use several targets, and every target serve several hosts.",
}


def names_of(ranked: Sequence[RankedMember]) -> str:
    return listing([f"{one.by} {printable(one.name)}" for one in ranked], 3)


def unknowns_of(ranking: Sequence[RankedMember], min_slowdown: float) -> Iterator[Caveat]:
    yield from _confounded([one for one in ranking if one.verdict == "undecided"])
    alike = [one for one in ranking if one.verdict == "alike"]
    for by in dict.fromkeys(one.by for one in alike):
        members = [one for one in alike if one.by == by]
        failing = [one for one in members if one.failed]
        if 0 < len(failing) <= len(members) / 2 and not any(
            one.failed for one in ranking if one.verdict == "suspect"
        ):
            requests = counted(sum(one.failed for one in failing), "request")
            message = f"{requests} of {names_of(failing)} failed or timed out, too few to rule out chance."
            yield Caveat("few_failures", message, "Measure again.")
        if fast := [one for one in members if (one.interval.high or 1) * max(LARGE, min_slowdown) < 1]:
            times = format_number(1 / fast[-1].slowdown)
            message = f"most {by}s take {times} times as long as {names_of(fast[::-1])}."
            yield Caveat(
                "most_are_slow", message, "Unless those are of a faster kind, all the others are slow."
            )
    if few := sum(one.n < FEW_SAMPLES for one in alike):
        message = (
            f"{few:,} of the {len(ranking):,} have fewer than {FEW_SAMPLES} samples, too few to show that "
            "they are slow."
        )
        yield Caveat("few_samples", message, _MORE_SAMPLES)
    if slow := [one for one in alike if one.n >= FEW_SAMPLES and one.slowdown >= max(LARGE, min_slowdown)]:
        yield Caveat(
            "may_be_slow", f"{names_of(slow)} may be slow, but chance could explain it.", _MORE_SAMPLES
        )


def _confounded(undecided: Sequence[RankedMember]) -> Iterator[Caveat]:
    for by, rival in dict.fromkeys((one.by, one.rival or "") for one in undecided):
        some = [one for one in undecided if (one.by, one.rival) == (by, rival)]
        trouble = (
            "failed more often"
            if some[0].statistic == "failures"
            else f"were {format_number(some[0].slowdown)} times slower"
        )
        cause = "the time at which they were made" if rival == "time" else f"their {rival}"
        message = f"the requests of {names_of(some)} {trouble}, but {cause} could explain that as well."
        yield Caveat("confounded", message, _WHAT_DECIDES[rival].format(by=by))
