"""The command itself."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from longpole._base.arguments import several
from longpole._base.errors import InputError
from longpole._base.files import StrPath
from longpole._base.gates import Gate, unread
from longpole._base.options import takes
from longpole._base.read_options import ReadOptions
from longpole._base.results import Caveat
from longpole._base.times import parse_moment
from longpole._base.units import parse_time
from longpole._base.wording import counted, listing
from longpole._features.watch.decisions import Decisions, is_chosen, period_of
from longpole._features.watch.events import events_of
from longpole._features.watch.files import blank_ends, histories_of
from longpole._features.watch.judge import judge
from longpole._features.watch.options import Rules, WatchOptions
from longpole._features.watch.result import Watch
from longpole._features.watch.series import FEWEST_RUNS, Judgement, Series
from longpole._features.watch.staleness import Staleness
from longpole._features.watch.stored import judge_store, retirements
from longpole._features.watch.unknowns import unknowns_of
from longpole._store import Selection, Store


@takes(WatchOptions)
def watch(options: WatchOptions) -> Watch:
    """Finds when each series changed, in ``files`` or else in the store.

    ``region`` is the period of the files that counts as normal. A ``max_age`` of "auto" goes by each series'
    own pauses, and is the default for a store. Files are otherwise judged as of their last run.
    """
    files, metrics = several(options.files), options.metrics
    rules, chosen, reading = options.part(Rules), options.part(Selection), options.part(ReadOptions)
    if files and options.store:
        raise InputError("watch takes files or a store, not both.")
    staleness = (
        _staleness(chosen, options.max_age) if options.max_age is not None or not files else Staleness(None)
    )
    if files:
        decisions = Decisions(periods=(period_of((), *options.region),) if options.region else ())
        return _watch_files(files, chosen, metrics, rules, decisions, reading, staleness)
    if options.region:
        raise InputError("region is for files. A store keeps the regions that set_region gives it.")
    if given := [name for name, value in vars(reading).items() if value and name != "better"]:
        raise InputError(f"{given[0].replace('_', ' ')} is for reading files, and none is given.")
    opened = Store.existing(options.store)
    result = _watch_store(opened, chosen, metrics, rules, staleness)
    if not result.subjects and not unread(result.warnings):
        raise InputError(f"no run in {opened.path} is selected. longpole runs lists them.")
    return result


def watch_store(store: Store, selection: Selection | None = None) -> Watch:
    """By the default rules. An empty store is no error."""
    selection = selection or Selection()
    return _watch_store(store, selection, (), Rules(), _staleness(selection, None))


def _staleness(selection: Selection, max_age: float | str | None) -> Staleness:
    until = parse_moment(selection.until).timestamp() if selection.until else math.inf
    seconds = None if max_age is None or max_age == "auto" else parse_time(max_age)
    if seconds == 0:
        raise InputError("--max-age is a length of time above zero, such as 3d.")
    return Staleness(min(time.time(), until), seconds)


def _watch_store(
    store: Store, selection: Selection, metrics: Sequence[str], rules: Rules, staleness: Staleness
) -> Watch:
    staleness = replace(staleness, retired=retirements(store))
    judgements = judge_store(store, selection, rules)
    result = _answer(judgements, metrics, rules, staleness, [store.path], store.warnings)
    if not any(event.slow_targets for event in result.events):
        return result
    from longpole._features.watch.suspects import explained  # it takes long to import

    return replace(result, events=tuple(explained(event, store) for event in result.events))


def _watch_files(
    files: Sequence[StrPath],
    selection: Selection,
    metrics: Sequence[str],
    rules: Rules,
    decisions: Decisions,
    options: ReadOptions,
    staleness: Staleness,
) -> Watch:
    from longpole._inputs import read_runs

    reading = read_runs(files, options)
    histories = histories_of(reading.runs, selection)
    if not histories:
        raise InputError("no run in the files is selected.")
    undated = [history.subject for history in histories if np.isnan(history.times).any()]
    if undated and decisions.periods:
        raise InputError(f"a region is a period, but not every run of {undated[0]} has a date.")
    judgements = [judge(history, rules, decisions, len(histories)) for history in histories]
    origins = {region.origin for whole in judgements for one in whole.series for region in one.regions}
    if decisions.periods and "user" not in origins:
        raise InputError("that period has too few runs for a control region. Choose a longer one.")
    sources = {run.source for run in reading.runs if run.source and Path(run.source).is_file()}
    written = max((Path(source).stat().st_mtime for source in sources), default=time.time())
    warnings = [*reading.warnings, *blank_ends(reading, selection, written)]
    return _answer(judgements, metrics, rules, replace(staleness, written=written), files, warnings)


def _answer(
    judgements: Iterable[Judgement],
    metrics: Sequence[str],
    rules: Rules,
    staleness: Staleness,
    sources: Sequence[StrPath],
    warnings: Sequence[Caveat],
) -> Watch:
    subjects = _with_only(list(judgements), metrics)
    series = tuple(one for judgement in subjects for one in judgement.series)
    events = events_of(subjects)
    regressions = sum(event.state == "open" for event in events)
    unknowns = [*unread(warnings), *unknowns_of(subjects, staleness, rules)]
    return Watch(
        gate=Gate.of(regressions > 0, unknowns),
        regressions=regressions,
        events=tuple(events),
        subjects=tuple(subjects),
        series=series,
        sources=tuple(map(str, sources)),
        settings={"rule": rules.rule, "min_change": f"{rules.min_change:g}%"},
        warnings=tuple(dict.fromkeys([*warnings, *_caveats(series, unknowns), *unknowns])),
    )


def _with_only(judgements: list[Judgement], metrics: Sequence[str]) -> list[Judgement]:
    if not metrics or not judgements:
        return judgements
    names = sorted({series.name for judgement in judgements for series in judgement.series})
    for pattern in metrics:
        if not any(is_chosen(name, [pattern]) for name in names):
            raise InputError(f'no metric is named "{pattern}". There are: {_quoted(names, 20)}.')
    kept = [tuple(one for one in whole.series if is_chosen(one.name, metrics)) for whole in judgements]
    return [
        replace(whole, series=series, slow_targets=())
        for whole, series in zip(judgements, kept, strict=True)
        if series
    ]


def _caveats(series: Sequence[Series], unknowns: Sequence[Caveat]) -> Iterator[Caveat]:
    if short := [one for one in series if one.n < FEWEST_RUNS]:
        how_many = counted(len(short), "series has", "series have")
        yield Caveat("few_runs", f"{how_many} fewer than {FEWEST_RUNS} good runs, too few to show a change.")
    names = sorted({one.name for one in series if not one.better and (one.changes or one.tails)})
    if names and not any(one.code == "unknown_direction" for one in unknowns):
        message = (
            f"which way is better is unknown for {_quoted(names, 3)}, so no change there is a regression."
        )
        yield Caveat("unknown_direction", message, "Say it with --better larger or --better smaller.")


def _quoted(names: Sequence[str], most: int) -> str:
    return listing([*map(repr, names)], most)
