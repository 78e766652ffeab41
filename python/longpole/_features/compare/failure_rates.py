"""Whether more runs or requests fail than before. A failure has no value, so no metric would show it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from longpole._base.results import Caveat
from longpole._base.runs import Subject
from longpole._base.wording import counted, shorten
from longpole._features.compare.measurements import Evidence, Tally
from longpole._features.compare.pairs import kernel_of
from longpole._features.compare.result import FailureComparison, Share, Verdict
from longpole._features.compare.verdicts import Threshold
from longpole._models.rank_tests import fisher, holm

NOTABLE_RISE = 0.1
"""In the share of runs with no good result. Less is everyday trouble, unless it is beyond chance."""
Totals = Sequence[tuple[Tally, Tally]]


def totals(before: Evidence, after: Evidence, loosely: bool) -> Totals:
    """For each kernel and place on both sides. A run that fails early may not have printed its parameters."""
    sides: list[dict[Subject, list[Tally]]] = [defaultdict(list), defaultdict(list)]
    for groups, evidence in zip(sides, (before, after), strict=True):
        for tally in evidence.tallies:
            place = () if loosely else (tally.subject.resource, tally.subject.file_system)
            groups[Subject(kernel_of(tally.subject), *place)].append(tally)
    both = [
        (_sum(key, earlier), _sum(key, sides[1][key])) for key, earlier in sides[0].items() if key in sides[1]
    ]
    return [(old, new) for old, new in both if old.n and new.n]


def _sum(subject: Subject, tallies: Sequence[Tally]) -> Tally:
    counts = ("n", "failed", "suspect", "blank", "bursts")
    return Tally(
        subject, tallies[0].noun, **{name: sum(getattr(t, name) for t in tallies) for name in counts}
    )


def judge(totals: Totals, threshold: Threshold) -> list[FailureComparison]:
    failing = [(old, new) for old, new in totals if old.failed or new.failed]
    # Failures come in spells, each of which is one piece of bad luck. Those before show how long.
    tests = [
        fisher(
            (old.failed, old.n),
            (new.failed, new.n),
            old.failed / old.bursts if old.failed and new.failed else 1,
        )
        for old, new in failing
    ]

    def verdict(excess: float, p: float) -> Verdict:
        return "no_evidence" if p > threshold.alpha else "worse" if excess > 0 else "better"

    return [
        FailureComparison(
            subject=old.subject,
            of=new.noun,
            before=Share(old.failed, old.n),
            after=Share(new.failed, new.n),
            p=p,
            p_corrected=corrected,
            verdict=verdict(excess, corrected),
        )
        for (old, new), (excess, p), corrected in zip(
            failing, tests, holm([p for _, p in tests]), strict=True
        )
    ]


def unknowns(totals: Totals, failures: Sequence[FailureComparison]) -> Iterator[Caveat]:
    worse = {one.subject for one in failures if one.verdict == "worse"}
    for old, new in totals:
        earlier, later = (tally.failed + tally.suspect + tally.blank for tally in (old, new))
        # A request that fails is never everyday trouble.
        is_new = new.noun == "request" and new.failed and not old.failed
        if old.subject not in worse and (is_new or later / new.n - earlier / old.n > NOTABLE_RISE):
            counts = {"failed": new.failed, "were suspect": new.suspect, "left no value": new.blank}
            how = " or ".join(words for words, count in counts.items() if count)
            whose = f" of {shorten(str(new.subject))}" * (len(totals) > 1)
            now = f"{later:,} of {counted(new.n, new.noun)}{whose} {how} after"
            message = f"{now}, and {earlier:,} of {old.n:,} before."
            yield Caveat("more_failures", message, "Find out why, and repeat them.")


def caveats(before: Evidence, after: Evidence) -> Iterator[Caveat]:
    for side, evidence in (("before", before), ("after", after)):
        if not evidence.tallies:
            continue
        whole = _sum(Subject(""), evidence.tallies)
        of_all = f"of {counted(whole.n, whole.noun)} {side}"
        if whole.failed:
            yield Caveat(f"failed_{whole.noun}s", f"{whole.failed:,} {of_all} failed.")
        if whole.suspect:
            verb = "is" if whole.suspect == 1 else "are"
            yield Caveat("suspect_runs", f"{whole.suspect:,} {of_all} {verb} marked suspect, and counted.")
        if whole.blank and not any(one.code in ("empty_rows", "files_unknown") for one in evidence.warnings):
            yield Caveat("empty_cells", f"left out {whole.blank:,} {of_all}, which had no value.")
