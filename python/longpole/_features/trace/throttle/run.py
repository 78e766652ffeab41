"""A throttled trace from start to end: calibrate, throttle, merge, and refine."""

import json
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from longpole import _native
from longpole._base.errors import LongpoleError
from longpole._base.files import write_whole
from longpole._base.results import Caveat
from longpole._base.units import format_value
from longpole._base.wording import counted
from longpole._features.replay.run import replay
from longpole._features.show.result import TraceSummary
from longpole._features.show.run import show
from longpole._features.show.throttling import Throttling, Validation
from longpole._features.trace import places
from longpole._features.trace.throttle.options import Throttle
from longpole._features.trace.throttle.runs import Merged, Recorder, Throttler
from longpole._features.trace.throttle.series import Series

# Replays that differ by less than this share have stopped changing.
_SETTLED = 0.03
_REPLAYS = 3


def throttled_trace(
    record: Recorder,
    out: Path,
    options: Throttle,
    *,
    identity: Mapping[str, Any],
    anonymise: bool,
    force: bool,
    environment: Mapping[str, str] | None,
    say: Callable[[str], None],
) -> TraceSummary:
    """Runs are taken up again only by a series of the same ``identity``."""
    began = time.monotonic()
    places.check_out(out, force)
    series = Series(out.resolve(), {**identity, "prepare": options.prepare}, force)
    try:
        runs = Throttler(series, options, record, environment, say)
        if runs.survey.exit_code != 0:
            return _unthrottled(series, out, anonymise, force)
        merged, validations, validated = _refine(runs, series, options, anonymise, began, say)
    except _native.RunsDiffer as difference:
        series.remove()
        advice = (
            "" if options.prepare else " If it finds the files of its last run, remove them with --prepare."
        )
        raise LongpoleError(
            f"the program is not deterministic, so its runs cannot be merged. {difference}.{advice} "
            "If it hands work to whichever task is free, trace it without throttling."
        ) from None
    except _native.BadTrace as error:
        raise LongpoleError(f"{error}. To start again, remove {series.folder}.") from None
    finally:
        if not series.base.exists():
            series.remove()
    throttling = Throttling(
        every=min((run.every for run in runs.done), default=1),
        runs=tuple(runs.done),
        candidates=len(runs.survey.tasks),
        barriers=merged.barriers,
        differences=merged.differences,
        refuted=merged.refuted,
        validated=validated,
        validations=tuple(validations),
    )
    own = tuple(_warnings(throttling, merged, runs.restless))
    lasting = {
        "period_unvalidated": [str(throttling.every)],
        "nodes_not_throttled": merged.unexplained,
        "restless_nodes": runs.restless,
    }
    _add_gaps(series.merged, {one.code: lasting[one.code] for one in own if one.code in lasting})
    summary = _deliver(series, series.merged, out, force)
    warnings = (*(_after_throttling(one) for one in summary.warnings if one.code not in lasting), *own)
    return replace(summary, throttling=throttling, warnings=warnings)


def _refine(
    runs: Throttler,
    series: Series,
    options: Throttle,
    anonymise: bool,
    began: float,
    say: Callable[[str], None],
) -> tuple[Merged, list[Validation], bool]:
    survey, tasks = runs.survey, runs.survey.choose(options.tasks)
    validations: list[Validation] = []
    periods = survey.periods(options.every) if options.validate_on else [options.every or 1]
    while True:
        every = periods.pop(0)
        runs.throttle(tasks, every)
        merged = runs.merge(anonymise)
        rest = [task for task in survey.tasks if task.label in merged.unexplained and task not in tasks]
        if options.tasks == "auto" and rest:
            say(f"No barrier accounts for {counted(len(rest), 'other task')}.")
            runs.throttle(rest, every)
            tasks, merged = tasks + rest, runs.merge(anonymise)
        if not options.validate_on:
            return merged, validations, False
        validations.append(_validate(series.merged, every, options.validate_on, say))
        if not periods or _has_settled(validations):
            return merged, validations, True
        least, _ = survey.cost(tasks, periods[0], options.blocked_after)
        if options.budget and time.monotonic() - began + least > options.budget:
            return merged, validations, False


def _validate(trace: Path, every: int, folders: Sequence[str], say: Callable[[str], None]) -> Validation:
    seconds = {folder: replay(trace, folder, repeat=_REPLAYS).seconds or 0.0 for folder in folders}
    times = ", ".join(f"{format_value(time, 's')} on {folder}" for folder, time in seconds.items())
    say(f"With a period of {every}, a replay takes {times}.")
    return Validation(every, seconds)


def _has_settled(validations: Sequence[Validation]) -> bool:
    if len(validations) < 2:
        return False
    coarse, fine = (validation.seconds for validation in validations[-2:])
    return all(abs(coarse[folder] - time) <= _SETTLED * time for folder, time in fine.items())


def _unthrottled(series: Series, out: Path, anonymise: bool, force: bool) -> TraceSummary:
    if anonymise:
        _native.anonymise_run(series.base)
    summary = _deliver(series, series.base, out, force)
    failed = Caveat(
        "not_throttled", "the command failed, so this is the trace of one run, without throttling."
    )
    return replace(summary, warnings=(*summary.warnings, failed))


def _add_gaps(trace: Path, gaps: Mapping[str, Sequence[str]]) -> None:
    """So that whoever replays the trace later also learns that dependencies may be missing."""
    manifest = json.loads((trace / "trace.json").read_bytes())
    manifest["gaps"] += [{"code": code, "subjects": subjects} for code, subjects in gaps.items()]
    write_whole(trace / "trace.json", json.dumps(manifest, indent=2) + "\n")


def _deliver(series: Series, trace: Path, out: Path, force: bool) -> TraceSummary:
    try:
        with places.replacing_trace(out, force) as folder:
            for part in trace.iterdir():
                shutil.copyfile(part, folder / part.name)
    except OSError as error:
        resuming = f"The same command goes on from the runs in {series.folder}."
        raise LongpoleError(f"cannot write {out}: {error.strerror}. {resuming}") from error
    series.remove()
    return show(out)


def _after_throttling(caveat: Caveat) -> Caveat:
    if caveat.code != "unexplained_waiting":
        return caveat
    return replace(caveat, advice="Throttling found no cause either, so a replay takes that time as fixed.")


def _warnings(throttling: Throttling, merged: Merged, restless: Sequence[str]) -> Iterator[Caveat]:
    if throttling.every > 1 and not throttling.validated:
        yield Caveat(
            "period_unvalidated",
            f"the period of {throttling.every} is unvalidated: some dependencies may be missing.",
            "Allow more time with --budget."
            if throttling.validations
            else "Name other storage with --validate-on DIR, and it is refined until replays there agree.",
        )
    if merged.unexplained:
        yield Caveat(
            "nodes_not_throttled",
            f"nothing was held in {counted(len(merged.unexplained), 'task')} with I/O, such as "
            f"{merged.unexplained[0]}, and no barrier accounts for that, so waits for that I/O are missing.",
            "Use --throttle-nodes auto or all." if len(throttling.runs) < throttling.candidates else None,
        )
    if merged.contended:
        yield Caveat(
            "order_not_fixed",
            f"in {counted(merged.contended, 'wait')}, tasks took turns in no fixed order, as at a mutex or a "
            "semaphore. A replay keeps the order of the first run.",
        )
    if restless:
        yield Caveat(
            "restless_nodes",
            f"while {restless[0]} was held, another task neither blocked nor ended, so dependencies may be "
            "missing.",
            "A thread that keeps writing, or keeps sending messages, looks busy.",
        )
