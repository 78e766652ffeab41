"""From samples to suspects."""

from collections.abc import Iterator, Sequence

import numpy as np

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.samples import Samples
from longpole._base.units import format_value
from longpole._models.blame.comparison import STATISTICS, judge, take_turns
from longpole._models.blame.result import Blame, Standing
from longpole._models.blame.rows import FACTORS, NO_ONE, Rows
from longpole._models.blame.slowdown import Contest
from longpole._models.groups import Selection, as_tuple
from longpole._models.method import Method, probability, whole_number
from longpole._models.predictor import MAX_REQUESTS

FEW_SAMPLES = 10


def blame(
    data: object,
    *,
    by: str | None = None,
    slowest_of: int | None = None,
    alpha: float = 0.01,
    min_slowdown: float = 1.25,
    pool: str | Sequence[str] | None = None,
    column: str | None = None,
    unit: str | None = None,
    decimal: str | None = None,
    seed: int = 0,
) -> Blame:
    """Names the targets and hosts in ``data`` that are slower than their peers, in the median or the tail.

    ``data`` is as for ``fit``. ``by`` names one column to judge; the default is ``target`` and ``host``.
    ``alpha`` is the chance of accusing anyone when all are alike. A suspect is at least ``min_slowdown``
    times slower. The gain is given for the slowest of ``slowest_of``, by default one request for each.
    """
    optional = [name for name in FACTORS if name != by]
    samples = Selection(column, unit, decimal, pool=as_tuple(pool)).read(data, [by] if by else [], optional)
    result = blame_samples(samples, Method(seed=seed), by, slowest_of, alpha, min_slowdown)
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
        "or probe with several --target or a --launcher."
    )


def blame_samples(
    samples: Samples,
    method: Method,
    by: str | None = None,
    slowest_of: int | None = None,
    alpha: float = 0.01,
    min_slowdown: float = 1.25,
) -> Blame | None:
    """None if there is only one target and one host."""
    alpha = probability("alpha", alpha)
    if not 1 <= min_slowdown < np.inf:
        raise InputError(f"the least slowdown is a ratio of 1 or more, not {min_slowdown}.")
    if slowest_of is not None:
        whole_number("the N of slowest of N", slowest_of, 1, MAX_REQUESTS)
    rows = Rows(samples)
    arranged = [rows.contest(factor) for factor in ([by] if by else FACTORS) if factor in samples.labels]
    contests = [contest for contest, _ in arranged if contest]
    if not contests:
        return None

    tests = len(STATISTICS) * sum(len(np.unique(contest.members)) for contest in contests)
    verdicts = [judge(contest, alpha, min_slowdown, tests) for contest in contests]
    suspects = sorted((one for found, _ in verdicts for one in found), key=lambda one: -one.slowdown)
    ranking = (
        *suspects,
        *sorted((one for _, rest in verdicts for one in rest), key=lambda one: -one.slowdown),
    )
    if {one.by for one in ranking} != {contest.by for contest in contests}:
        raise InputError(
            "most values are zero or negative, so none can be so many times slower than another."
        )
    gains = (
        rows.gain(contest.by, found, slowest_of, method)
        for contest, (found, _) in zip(contests, verdicts, strict=True)
    )
    caveats = dict.fromkeys(caveat for _, caveat in arranged if caveat)
    return Blame(
        n=len(samples.values),
        unit=samples.unit,
        alpha=alpha,
        min_slowdown=min_slowdown,
        suspects=tuple(suspects),
        ranking=ranking,
        gains=tuple(filter(None, gains)),
        sources=samples.sources,
        settings=samples.settings,
        warnings=(*samples.warnings, *caveats, *_limits(ranking, suspects, contests, rows, samples.unit)),
        _heat_maps=tuple(rows.heat_maps([contest.by for contest in contests], ranking)),
    )


def _limits(
    ranking: Sequence[Standing],
    suspects: Sequence[Standing],
    contests: Sequence[Contest],
    rows: Rows,
    unit: str | None,
) -> Iterator[Caveat]:
    for contest in contests:
        if any(suspect.by == contest.by for suspect in suspects) and not take_turns(contest.members):
            yield Caveat(
                "one_after_another",
                f"the rows hold one {contest.by} after another. If they were measured so, a change of load "
                "can pass for a straggler.",
            )
    if rows.coarse_step:
        step = format_value(rows.coarse_step, unit)
        yield Caveat(
            "coarse_timer", f"the values are rounded to steps of {step}, so the slowdowns are rough."
        )
    if few := sum(standing.n < FEW_SAMPLES for standing in ranking):
        yield Caveat(
            "few_samples",
            f"{few:,} of the {len(ranking):,} have fewer than {FEW_SAMPLES} samples, too few to show that "
            "they are slow.",
            "Aim for 100 each to judge the median, and 1,000 for the tail.",
        )
