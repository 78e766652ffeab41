"""The command itself."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np

from longpole._base.arguments import several
from longpole._base.errors import InputError
from longpole._base.files import StrPath
from longpole._base.results import Caveat
from longpole._base.runs import Better
from longpole._base.wording import counted, listing
from longpole._history.store import Selection, Store
from longpole._history.watching.events import events_of
from longpole._history.watching.files import histories_of
from longpole._history.watching.judging import judge
from longpole._history.watching.result import Watch
from longpole._history.watching.rules import MIN_CHANGE, Decisions, Rule, Rules, is_chosen, period_of
from longpole._history.watching.series import Judgement, Series
from longpole._history.watching.stored import judge_store
from longpole._inputs.runs.options import DateOrder, ReadOptions

FEWEST_RUNS = 8


def watch(
    files: StrPath | Sequence[StrPath] = (),
    *,
    store: StrPath | None = None,
    metrics: str | Sequence[str] = (),
    better: Better | None = None,
    rule: Rule = "robust",
    min_change: float = MIN_CHANGE,
    region: tuple[datetime | str, datetime | str | None] | None = None,
    tool: str | None = None,
    time_zone: str | None = None,
    date_order: DateOrder | None = None,
    columns: Sequence[str] = (),
    time_column: str | None = None,
    unit: str | None = None,
    decimal: str | None = None,
    **selection: Any,
) -> Watch:
    """Finds when each series changed, in ``files`` or else in the store.

    ``metrics`` are names or patterns. A worsening by less than ``min_change`` percent is no regression.
    ``region`` is the period of the files that counts as normal. The ``selection`` is as for ``runs``,
    and the rest as for ``import_runs``.
    """
    files, metrics = several(files), several(metrics)
    rules, chosen = Rules(rule, min_change, better), Selection(**selection)
    reading = ReadOptions(tool, time_zone, date_order, several(columns), time_column, unit, better, decimal)
    if files and store:
        raise InputError("watch takes files or a store, not both.")
    if files:
        decisions = Decisions(periods=(period_of((), *region),) if region else ())
        return _watch_files(files, chosen, metrics, rules, decisions, reading)
    if region:
        raise InputError("region is for files. A store keeps the regions that set_region gives it.")
    if given := [name for name, value in vars(reading).items() if value and name != "better"]:
        raise InputError(f"{given[0].replace('_', ' ')} is for reading files, and none is given.")
    opened = Store.existing(store)
    result = _answer(judge_store(opened, chosen, rules), metrics, rules, [opened.path], opened.warnings)
    if not result.subjects:
        raise InputError(f"no run in {opened.path} is selected. longpole runs lists them.")
    return result


def watch_store(store: Store, selection: Selection | None = None) -> Watch:
    """By the default rules. An empty store is no error."""
    judgements = judge_store(store, selection or Selection(), Rules())
    return _answer(judgements, (), Rules(), [store.path], store.warnings)


def _watch_files(
    files: Sequence[StrPath],
    selection: Selection,
    metrics: Sequence[str],
    rules: Rules,
    decisions: Decisions,
    options: ReadOptions,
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
    origins = {region.origin for whole in judgements for one in whole._series for region in one.regions}
    if decisions.periods and "user" not in origins:
        raise InputError("that period has too few runs for a control region. Choose a longer one.")
    return _answer(judgements, metrics, rules, files, reading.warnings)


def _answer(
    judgements: Iterable[Judgement],
    metrics: Sequence[str],
    rules: Rules,
    sources: Sequence[StrPath],
    warnings: Sequence[Caveat],
) -> Watch:
    subjects = _with_only(list(judgements), metrics)
    series = tuple(one for judgement in subjects for one in judgement._series)
    events = events_of(subjects)
    return Watch(
        regressions=sum(event.state == "open" for event in events),
        events=tuple(events),
        subjects=tuple(subjects),
        series=series,
        sources=tuple(map(str, sources)),
        settings={"rule": rules.rule, "min_change": f"{rules.min_change:g}%"},
        warnings=(*warnings, *_caveats(series)),
    )


def _with_only(judgements: list[Judgement], metrics: Sequence[str]) -> list[Judgement]:
    if not metrics or not judgements:
        return judgements
    names = sorted({series.name for judgement in judgements for series in judgement._series})
    for pattern in metrics:
        if not any(is_chosen(name, [pattern]) for name in names):
            raise InputError(f'no metric is named "{pattern}". There are: {_quoted(names, 20)}.')
    kept = [tuple(one for one in whole._series if is_chosen(one.name, metrics)) for whole in judgements]
    return [replace(whole, _series=series) for whole, series in zip(judgements, kept, strict=True) if series]


def _caveats(series: Sequence[Series]) -> Iterator[Caveat]:
    if short := [one for one in series if one.n < FEWEST_RUNS]:
        how_many = counted(len(short), "series has", "series have")
        yield Caveat("few_runs", f"{how_many} fewer than {FEWEST_RUNS} good runs, too few to show a change.")
    if names := sorted({one.name for one in series if not one.better and (one.changes or one.tails)}):
        message = (
            f"which way is better is unknown for {_quoted(names, 3)}, so no change there is a regression."
        )
        yield Caveat("unknown_direction", message, "Say it with --better larger or --better smaller.")


def _quoted(names: Sequence[str], most: int) -> str:
    return listing([*map(repr, names)], most)
