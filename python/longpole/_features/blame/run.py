"""From samples to suspects."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from longpole._base.errors import InputError
from longpole._base.gates import Gate, unread
from longpole._base.options import takes
from longpole._base.results import Caveat
from longpole._base.samples import Samples
from longpole._base.units import format_value
from longpole._base.wording import counted, listing, printable
from longpole._features.blame import failures
from longpole._features.blame.comparison import STATISTICS, judge, take_turns
from longpole._features.blame.gain import gain
from longpole._features.blame.options import BlameOptions, Criteria
from longpole._features.blame.requests import answered_only, holds_rates, with_attempts
from longpole._features.blame.result import Blame, RankedMember
from longpole._features.blame.rivals import examined, rivals_of
from longpole._features.blame.rows import DIRECTORIES, FACTORS, FILES, Rows, meaning_of
from longpole._features.blame.site_names import slow_servers, with_site_names
from longpole._features.blame.slowdown import GroupedSamples
from longpole._features.blame.unknowns import names_of, unknowns_of
from longpole._models.groups import Grouping
from longpole._models.method import Method
from longpole._models.storage.levels import LABELS, NO_ONE

_USUAL = Criteria()


@takes(BlameOptions)
def blame(options: BlameOptions) -> Blame:
    """Names the targets and hosts in ``data`` that are slower than their peers, in the median or the tail.

    ``data`` is as for ``fit``.
    """
    by = options.by
    optional = [name for name in (*LABELS, *FILES, *DIRECTORIES) if name not in (by, by and meaning_of(by))]
    samples = options.part(Grouping).read(
        options.data, [by] if by else [], optional, attempts=True, rounds=True
    )
    if not options.unit and any(one.code == "fio_log_assumed" for one in samples.warnings):
        raise InputError(
            "only its name tells fio's log of latency from one of bandwidth. If it is latency, say --unit ns."
        )
    result = blame_samples(samples, options.part(Method), options)
    if result is None:
        raise InputError(f"there is nothing to compare: {_lack(samples, by)}")
    return result


def _lack(samples: Samples, by: str | None) -> str:
    who = by or "target or host"
    columns = [samples.labels[name] for name in ([by] if by else FACTORS) if name in samples.labels]
    if any(len(set(column.names) - set(NO_ONE)) > 1 for column in columns):
        return f"no like requests went to more than one {who}. --pool bytes takes all sizes together."
    return (
        f"the samples name no more than one {who}. Name another column with --by, such as rank or file, "
        "or probe with --osts all, several --target or a --launcher."
    )


def blame_samples(samples: Samples, method: Method, criteria: Criteria = _USUAL) -> Blame | None:
    """None if there is only one target and one host."""
    by, slowest_of, alpha, min_slowdown = (
        criteria.by,
        criteria.slowest_of,
        criteria.alpha,
        criteria.min_slowdown,
    )
    factors = [factor for factor in ([by] if by else FACTORS) if factor in samples.labels]
    everything = with_attempts(samples)
    answered = answered_only(everything)
    rows = Rows(answered)
    arranged = [rows.grouped(factor) for factor in factors]
    groupings = [grouped for grouped, _ in arranged if grouped]
    slow = [*_by_speed(rows, groupings, alpha, min_slowdown)]
    if {one.by for one in slow} != {grouped.by for grouped in groupings}:
        raise InputError(
            "most values are zero or negative, so none can be so many times slower than another."
        )
    assert everything.attempts
    failing, blank = (
        [*_by_failures(everything, marks, factors, alpha, min_slowdown)]
        for marks in (everything.attempts.failed, everything.attempts.blank)
    )
    if not (ranking := with_site_names(_ranked(slow, failing), samples.settings)):
        return None

    suspects = [one for one in ranking if one.verdict == "suspect"]
    timed = [one for one in slow if one.verdict == "suspect" and not holds_rates(samples)]
    gains = (
        gain(answered, grouped.by, [one for one in timed if one.by == grouped.by], slowest_of, method)
        for grouped in groupings
    )
    unknowns = [
        *unread(samples.warnings),
        *unknowns_of(ranking, min_slowdown),
        *_unjudged(rows, factors, [*slow, *(one for one in failing if one.verdict != "alike")], blank),
    ]
    are_crossed = all(
        crossed for factor, (_, crossed) in zip(factors, arranged, strict=True) if meaning_of(factor)
    )
    caveats = _caveats(ranking, groupings, rows, everything, are_crossed)
    return Blame(
        gate=Gate.of(bool(suspects), unknowns),
        n=len(samples.values),
        unit=samples.unit,
        alpha=alpha,
        min_slowdown=min_slowdown,
        suspects=tuple(suspects),
        servers=slow_servers(ranking),
        ranking=tuple(ranking),
        gains=tuple(filter(None, gains)),
        sources=samples.sources,
        settings=samples.settings,
        warnings=tuple(dict.fromkeys([*samples.warnings, *caveats, *unknowns])),
        heat_maps=tuple(rows.heat_maps([grouped.by for grouped in groupings], ranking)) if groupings else (),
    )


def _by_speed(
    rows: Rows, groupings: Sequence[GroupedSamples], alpha: float, min_slowdown: float
) -> Iterator[RankedMember]:
    tests = len(STATISTICS) * sum(int(np.count_nonzero(grouped.sizes)) for grouped in groupings)
    for grouped in groupings:
        suspects, others = judge(grouped, alpha, min_slowdown, tests)
        yield from _examined(rows, grouped, [*suspects, *others], alpha, min_slowdown)


def _by_failures(
    samples: Samples, marks: NDArray[np.bool_], factors: Sequence[str], alpha: float, min_slowdown: float
) -> Iterator[RankedMember]:
    if not marks.any():
        return
    # A failed request may have logged no size or layout.
    rows = Rows(replace(samples, kinds=tuple(kind for kind in samples.kinds if kind == "op")))
    for grouped in filter(None, (rows.grouped(factor)[0] for factor in factors)):
        marked = failures.as_values(grouped, rows.in_order(marks))
        found = [*failures.failing(marked, alpha / len(factors), min_slowdown)]
        yield from _examined(rows, marked, found, alpha, min_slowdown)


def _examined(
    rows: Rows, grouped: GroupedSamples, ranked: Sequence[RankedMember], alpha: float, min_slowdown: float
) -> Iterator[RankedMember]:
    suspects = {grouped.names.index(one.name) for one in ranked if one.verdict == "suspect"}
    rivals = [*rivals_of(grouped, rows.rivals(grouped.by), suspects)] if suspects else []
    for one in ranked:
        level = STATISTICS.get(one.statistic) or 1 - one.failed / one.n / 2
        yield examined(one, level, rivals, alpha, min_slowdown) if one.verdict == "suspect" else one


def _ranked(slow: Sequence[RankedMember], failing: Sequence[RankedMember]) -> list[RankedMember]:
    """Each member once, by the graver of its two verdicts."""
    gravity = {"suspect": 0, "undecided": 1, "cleared": 2, "alike": 2}
    members = {(one.by, one.name): one for one in slow}
    for one in failing:
        timed = members.get((one.by, one.name))
        if timed and gravity[timed.verdict] <= gravity[one.verdict]:
            members[one.by, one.name] = replace(timed, n=one.n, failed=one.failed)
        else:
            members[one.by, one.name] = replace(one, ratios=timed.ratios if timed else {})
    return sorted(members.values(), key=lambda one: (gravity[one.verdict], -one.slowdown))


def _unjudged(
    rows: Rows, factors: Sequence[str], compared: Sequence[RankedMember], blank: Sequence[RankedMember]
) -> Iterator[Caveat]:
    if silent := [one for one in blank if one.verdict in ("suspect", "undecided")]:
        message = f"more requests of {names_of(silent)} have no value than chance explains."
        yield Caveat("no_values", message, "If they failed, say so in a column named error.")
    for by in factors:
        judged = {one.name for one in (*compared, *silent) if one.by == by}
        names = [printable(name) for name in rows.members(by) if name not in judged]
        if names and len(rows.members(by)) > 1:
            message = f"no like requests of others compare with those of {by} {listing(names, 5)}."
            yield Caveat("not_compared", message, "Send like requests to all of them.")


def _caveats(
    ranking: Sequence[RankedMember],
    groupings: Sequence[GroupedSamples],
    rows: Rows,
    samples: Samples,
    are_crossed: bool,
) -> Iterator[Caveat]:
    if not are_crossed and not any(one.verdict in ("suspect", "undecided") for one in ranking):
        yield Caveat(
            "confounded",
            "hosts and targets were not crossed, so a slow client cannot be told from a slow target.",
            "Let every host use several targets, and every target serve several hosts.",
        )
    for rival in dict.fromkeys(one.rival for one in ranking if one.verdict == "cleared"):
        names = names_of([one for one in ranking if (one.verdict, one.rival) == ("cleared", rival)])
        yield Caveat(
            "cleared", f"{names} only seemed to stand out: others did as badly with the same {rival}."
        )
    for grouped in groupings:
        is_accused = any((one.by, one.verdict) == (grouped.by, "suspect") for one in ranking)
        if is_accused and samples.starts is None and not take_turns(grouped.members):
            yield Caveat(
                "one_after_another",
                f"the rows hold one {grouped.by} after another, and no times. If they were measured so, "
                "a change of load can pass for a straggler.",
                "Add a column named timestamp.",
            )
    assert samples.attempts
    if failed := samples.attempts.failed.sum():
        yield Caveat("failed_requests", f"{counted(failed, 'request')} failed or timed out.")
    if blank := samples.attempts.blank.sum():
        yield Caveat("empty_cells", f"left out {counted(blank, 'empty or NaN cell')}.")
    if rows.coarse_step and not holds_rates(samples):
        step = format_value(rows.coarse_step, samples.unit)
        yield Caveat(
            "coarse_timer", f"the values are rounded to steps of {step}, so the slowdowns are rough."
        )
