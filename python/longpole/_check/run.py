"""``check``: from a directory to an answer."""

import contextlib
import itertools
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from longpole._base.errors import InputError, LongpoleError
from longpole._base.files import StrPath, check_destination
from longpole._base.results import Caveat
from longpole._base.units import parse_size, parse_time
from longpole._check.page import page
from longpole._check.result import Answer, Check, GroupCheck
from longpole._check.self_test import self_test
from longpole._models.fitting import fit_group
from longpole._models.groups import Selection
from longpole._models.method import Method, whole_number
from longpole._models.predicting import MAX_REQUESTS, Question, predict_group
from longpole._models.summary import Prepared, merge_warnings, prepare
from longpole._probe import Options, Progress, Step, run_cycle

OPS = ("write", "read")
FAMILIES = ("gev", "splice")
BYTES_PER_SECOND = 2**30


def check(
    directory: StrPath,
    *,
    duration: float | str = 30,
    slowest_of: int = 512,
    size: int | str = "1MiB",
    concurrency: int = 16,
    max_bytes: int | str | None = None,
    timeout: float | str | None = None,
    out: StrPath | None = None,
    report: StrPath | None = None,
    force: bool = False,
    dry_run: bool = False,
    seed: int = 0,
    progress: Callable[[Progress], None] | None = None,
) -> Check:
    """Measures the file system that holds ``directory``, and predicts the slowest of ``slowest_of`` requests.

    It writes and reads past the caches, at up to ``concurrency`` requests at once, for ``duration`` or until
    it has moved ``max_bytes`` (by default 1 GiB for each second). The samples go to ``out`` and the page to
    ``report``; both default to new names in the current directory.
    """
    requests = whole_number("the N of slowest of N", slowest_of, 1, MAX_REQUESTS)
    method, seconds = Method(seed=seed), parse_time(duration)
    options = Options(
        duration=seconds,
        max_bytes=math.ceil(max(seconds, 1) * BYTES_PER_SECOND)
        if max_bytes is None
        else parse_size(max_bytes),
        timeout=None if timeout is None else parse_time(timeout),
        budget_is_goal=True,
        force=force,
        dry_run=dry_run,
    )
    cycle = list(_cycle(parse_size(size), whole_number("the concurrency", concurrency, 2, 4096)))
    out, report = _destinations(out, report)
    probe = run_cycle(directory, cycle, out, options, progress=progress)
    result = Check(
        n=probe.n, slowest_of=requests, samples=out, report=report, probe=probe, warnings=probe.warnings
    )
    if not dry_run:
        result = _analysed(result, method)
        page(result).write(report, [out])
    return result


def _cycle(size: int, highest: int) -> Iterator[Step]:
    """The levels take turns, so that a change of load meets them all alike. Lower ones get more rounds."""
    middle = max(level for level in range(1, math.isqrt(highest) + 1) if highest % level == 0)
    for level, rounds in sorted({middle: 2, 1: 6, highest: 1}.items()):
        for op in OPS:
            yield from [Step(op, size, level)] * rounds


def _destinations(out: StrPath | None, report: StrPath | None) -> tuple[Path, Path]:
    folder, stamp = Path(out or report or "").parent, time.strftime("longpole-%Y%m%d-%H%M%S")
    stems = (folder / (f"{stamp}-{attempt}" if attempt else stamp) for attempt in itertools.count())
    pairs = ((stem.with_suffix(".csv"), stem.with_suffix(".html")) for stem in stems)
    free_out, free_report = next(pair for pair in pairs if not any(path.exists() for path in pair))
    out, report = Path(out or free_out), check_destination(report or free_report)
    if out.resolve() == report.resolve():
        raise InputError(f"the samples and the report cannot both be {out}.")
    return out, report


def _analysed(result: Check, method: Method) -> Check:
    try:
        samples = Selection(per_round=True).read(result.samples)
        requests, skipped = prepare(Selection().split(samples), result.unit)
    except InputError as cause:
        raise LongpoleError(
            f"only {result.n} requests finished in time, which is too few to model. They are in "
            f"{result.samples}. Try a longer --duration, a larger --max-bytes or a smaller --size."
        ) from cause
    requests.sort(key=lambda sample: OPS.index(str(sample.group.key["op"])))
    groups = [_group(sample, Question(result.slowest_of), method) for sample in requests]
    maxima: list[Prepared] = []
    # With too few rounds there is no self-test, and the answer says so.
    with contextlib.suppress(InputError):
        maxima, _ = prepare(Selection(per_round=True).split(samples), result.unit)

    answers, leading = [], []
    for op in OPS:
        if by_level := {int(group.key["concurrency"]): group for group in groups if group.key["op"] == op}:
            level = max((level for level in by_level if level <= result.slowest_of), default=min(by_level))
            rounds = {
                int(sample.group.key["concurrency"]): sample
                for sample in maxima
                if sample.group.key["op"] == op
            }
            leading.append(group := by_level[level])
            test = self_test(rounds, method)
            answers.append(
                Answer(
                    op=op,
                    concurrency=level,
                    quantiles=group.quantiles,
                    extrapolated=group.extrapolated,
                    self_test=test,
                )
            )
    of_groups = merge_warnings(
        [(group.key, group.warnings) for group in leading], [group.key for group in groups]
    )
    warnings = (*result.warnings, *_independence(answers), *samples.warnings, *skipped, *of_groups)
    return replace(result, answers=tuple(answers), groups=tuple(groups), warnings=warnings)


def _group(sample: Prepared, question: Question, method: Method) -> GroupCheck:
    fitted = fit_group(sample, FAMILIES, method)
    predicted = predict_group(sample.group.key, [sample], question, None, method)
    warnings = tuple(dict.fromkeys((*fitted.warnings, *predicted.warnings)))
    return replace(GroupCheck(**vars(fitted) | vars(predicted)), warnings=warnings)


def _independence(answers: list[Answer]) -> Iterator[Caveat]:
    if failed := [f"{a.op}s" for a in answers if a.self_test and a.self_test.verdict == "failed"]:
        yield Caveat(
            "not_independent",
            f"concurrent {' and '.join(failed)} did not behave as independent requests, "
            "which the slowest of N assumes.",
            "A real job can wait far longer if its requests share a bottleneck.",
        )
