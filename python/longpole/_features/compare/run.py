"""``compare``."""

from collections.abc import Sequence
from dataclasses import replace

from longpole._base.errors import InputError
from longpole._base.gates import Gate, unread
from longpole._base.options import takes
from longpole._base.read_options import ReadOptions
from longpole._base.runs import Better
from longpole._base.wording import listing, shorten
from longpole._features.compare import failure_rates, files
from longpole._features.compare.caveats import caveats
from longpole._features.compare.control import controlled, controlled_samples
from longpole._features.compare.measurements import Evidence
from longpole._features.compare.options import CompareOptions, PercentOf
from longpole._features.compare.pairs import Pair, pair
from longpole._features.compare.result import Comparison, FailureComparison, MetricComparison
from longpole._features.compare.split import Part, parts_of, split
from longpole._features.compare.unknowns import unknowns_of
from longpole._features.compare.verdicts import Threshold, judge
from longpole._features.watch.decisions import is_chosen
from longpole._features.watch.environment import differences
from longpole._features.watch.series import Difference
from longpole._store import Selection, Store


@takes(CompareOptions)
def compare(options: CompareOptions) -> Comparison:
    """Tests every metric for a change between ``before`` and ``after``.

    Each side is a file, a folder, several files, what ``runs`` returned, or numbers: a list, an array, or a
    mapping or data frame of columns. Or else the runs of the store, or of ``before`` alone, are divided, by
    ``split_at`` or by ``before_runs`` and ``after_runs``.
    """
    before, after, reading = options.before, options.after, options.part(ReadOptions)
    parts, chosen = (
        parts_of(options.split_at, options.before_runs, options.after_runs),
        options.part(Selection),
    )
    if before is not None and options.store:
        raise InputError("compare takes files or a store, not both.")
    changed = [str(name) for name in options.changed_targets]
    if parts and before is None and after is None:
        sides = _stored(Store.existing(options.store), chosen, parts, changed)
    elif changed:
        if parts or before is None or after is None:
            raise InputError("--changed-target takes the store, or the samples of BEFORE and of AFTER.")
        sides = (controlled_samples(before, changed, reading), controlled_samples(after, changed, reading))
    elif parts and after is None:
        sides = files.read_split(before, *parts, reading, chosen)
    elif not parts and before is not None and after is not None:
        sides = (files.read_side(before, reading, chosen), files.read_side(after, reading, chosen))
    else:
        raise InputError("name BEFORE and AFTER, or else divide one history with --split-at TIME.")
    earlier, later = (_directed(side, options.better) for side in _only(options.metrics, sides))
    return compare_sides(
        earlier, later, Threshold(options.alpha, options.min_change), options.percent_of, loosely=not parts
    )


def compare_sides(
    before: Evidence,
    after: Evidence,
    threshold: Threshold,
    percent_of: PercentOf = "before",
    loosely: bool = False,
) -> Comparison:
    pairs, lost, pairing_warnings = pair(before, after, loosely)
    metrics, totals = judge(pairs, threshold), failure_rates.totals(before, after, loosely)
    failures = failure_rates.judge(totals, threshold)
    findings: list[MetricComparison | FailureComparison] = [*metrics, *failures]
    regressions = sum(each.verdict == "worse" for each in findings)
    of_reading = [*before.warnings, *after.warnings]
    unknowns = [
        *unread(of_reading),
        *failure_rates.unknowns(totals, failures),
        *unknowns_of(pairs, metrics, lost, threshold),
    ]
    warnings = [
        *of_reading,
        *failure_rates.caveats(before, after),
        *pairing_warnings,
        *caveats(pairs, metrics),
        *unknowns,
    ]
    return Comparison(
        before=before.name,
        after=after.name,
        alpha=threshold.alpha,
        percent_of=percent_of,
        gate=Gate.of(regressions > 0, list(dict.fromkeys(unknowns))),
        regressions=regressions,
        metrics=tuple(metrics),
        failures=tuple(failures),
        environment=_differences(before, after, pairs),
        sources=(*before.sources, *after.sources),
        warnings=tuple(dict.fromkeys(warnings)),
    )


def _stored(
    store: Store, selection: Selection, parts: tuple[Part, Part], changed: Sequence[str]
) -> tuple[Evidence, Evidence]:
    if not (listings := store.subjects(selection)):
        raise InputError(f"no run in {store.path} is among those chosen. longpole runs lists them.")
    histories = [store.history(each.subject, selection) for each in listings]
    before, after = split(controlled(histories, changed) if changed else histories, *parts)
    return replace(before, warnings=(*store.warnings, *before.warnings)), after


def _only(patterns: Sequence[str], sides: Sequence[Evidence]) -> Sequence[Evidence]:
    names = list(dict.fromkeys(each.name for side in sides for each in side.measurements))
    kept = set() if patterns else set(names)
    for pattern in patterns:
        if not (matching := {name for name in names if is_chosen(name, [pattern])}):
            raise InputError(f'no metric is named "{pattern}". There are: {listing([*map(shorten, names)])}.')
        kept |= matching
    return [replace(side, measurements=[m for m in side.measurements if m.name in kept]) for side in sides]


def _directed(side: Evidence, better: Better | None) -> Evidence:
    return replace(
        side, measurements=[replace(each, better=each.better or better) for each in side.measurements]
    )


def _differences(before: Evidence, after: Evidence, pairs: Sequence[Pair]) -> tuple[Difference, ...]:
    found: list[Difference] = []
    for earlier, later in dict.fromkeys((one.subject, other.subject) for one, other in pairs):
        old, new = before.environments.get(earlier), after.environments.get(later)
        if old and new:
            found += differences(old, new)
    return tuple(dict.fromkeys(found))
