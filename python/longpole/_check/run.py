"""``check``: from a directory to an answer."""

import math
import os
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from longpole._base.errors import InputError, LongpoleError
from longpole._base.files import StrPath
from longpole._base.outputs import REPORT, check_outputs
from longpole._base.results import Caveat
from longpole._base.units import parse_size, parse_time
from longpole._check.analysis import OPS, analysed
from longpole._check.page import page
from longpole._check.result import Check
from longpole._models.method import Method, whole_number
from longpole._models.predictor import MAX_REQUESTS
from longpole._probe import Options, Progress, Recording, Step, run_cycle

THREADS = 16
BYTES_PER_SECOND = 2**30


def check(
    directory: StrPath,
    *,
    duration: float | str = 30,
    slowest_of: int = 512,
    size: int | str = "1MiB",
    concurrency: int | None = None,
    targets: StrPath | Sequence[StrPath] = (),
    launcher: str | Sequence[str] | None = None,
    max_bytes: int | str | None = None,
    timeout: float | str | None = None,
    out: StrPath | None = None,
    report: StrPath | None = None,
    record: bool = False,
    store: StrPath | None = None,
    resource: str | None = None,
    force: bool = False,
    dry_run: bool = False,
    seed: int = 0,
    progress: Callable[[Progress], None] | None = None,
) -> Check:
    """Measures the file system that holds ``directory``, and predicts the slowest of ``slowest_of`` requests.

    It writes and reads past the caches for ``duration``, or until it has moved ``max_bytes`` (by default
    1 GiB for each second). The highest ``concurrency`` is 16, or all ranks under a ``launcher``; that and
    ``targets`` are as for ``probe``. The samples go to ``out`` and the page to ``report``. By default
    the samples get a new name in the current directory, and the page goes beside them.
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
        pins_if_possible=True,
        targets=tuple(
            str(name) for name in ([targets] if isinstance(targets, str | os.PathLike) else targets)
        ),
        launcher=launcher,
        recording=Recording.if_wanted("check", record, store, resource),
        force=force,
        dry_run=dry_run,
    )
    request_bytes = parse_size(size)
    highest = None if concurrency is None else whole_number("the concurrency", concurrency, 2, 2**20)

    samples, page_path = _names(out, report)

    def cycle(ranks: int | None) -> list[Step]:
        # Only by now has the probe made sure that the folder is not on a hung mount.
        if page_path.resolve() == samples.resolve():
            raise InputError(f"the samples and the report cannot both be {samples}.")
        check_outputs({REPORT: page_path}, force=force)
        return list(_cycle(request_bytes, highest or ranks or THREADS))

    probe = run_cycle(directory, cycle, samples, options, progress=progress)
    result = Check(
        n=probe.n,
        slowest_of=requests,
        samples=samples,
        report=page_path,
        probe=probe,
        warnings=probe.warnings,
    )
    if dry_run:
        return result
    result = analysed(result, method)
    try:
        page(result).write(page_path, [samples], force)
    except LongpoleError as error:
        return replace(result, report=None, warnings=(*result.warnings, Caveat("no_report", str(error))))
    return result


def _cycle(size: int, highest: int) -> Iterator[Step]:
    """The levels take turns, so that a change of load meets them all alike. Lower ones get more rounds."""
    middle = max(level for level in range(1, math.isqrt(highest) + 1) if highest % level == 0)
    for level, rounds in sorted({middle: 2, 1: 6, highest: 1}.items()):
        for op in OPS:
            yield from [Step(op, size, level)] * rounds


def _names(out: StrPath | None, report: StrPath | None) -> tuple[Path, Path]:
    """The random part keeps apart the runs of a job array, which start in the same second."""
    new_name = f"longpole-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}.csv"
    samples = Path(out or Path(report or "").parent / new_name).expanduser()
    beside = samples.parent / f"{samples.name.removesuffix('.gz').removesuffix('.csv')}.html"
    return samples, Path(report or beside).expanduser()
