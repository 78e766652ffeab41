"""``check``: from a directory to an answer."""

import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from longpole._base.errors import InputError, LongpoleError
from longpole._base.files import StrPath
from longpole._base.outputs import REPORT, check_outputs
from longpole._base.results import Caveat
from longpole._base.units import parse_size, parse_time
from longpole._features.check.analysis import OPS, analysed
from longpole._features.check.page import page
from longpole._features.check.result import Check
from longpole._features.predict.run import MAX_NODES
from longpole._features.probe import Climb, Options, Progress, Recording, Step, run_cycle
from longpole._features.probe.arguments import path_names
from longpole._models.method import Method, whole_number
from longpole._models.predictor import MAX_REQUESTS

# Even for a small N, the answer says whether requests slow each other.
_LEAST_HIGHEST = 16


def check(
    directory: StrPath,
    *,
    duration: float | str = 30,
    slowest_of: int = 512,
    nodes: int | None = None,
    size: int | str = "1MiB",
    concurrency: int | None = None,
    targets: StrPath | Sequence[StrPath] = (),
    read_from: StrPath | Sequence[StrPath] = (),
    data_set: int | str | None = None,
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

    It writes and reads past the caches for ``duration``, with more and more requests at once: up to
    ``slowest_of`` or ``concurrency``, if the budgets allow. It writes at most 8 GiB, or half of
    ``max_bytes``. The answer is for the hosts that measured, or for so many ``nodes``. ``targets``,
    ``launcher``, ``read_from`` and ``data_set`` are as for ``probe``. The samples go to ``out`` and the page
    to ``report``. By default the samples get a new name in the current directory, and the page goes beside.
    """
    requests = whole_number("the N of slowest of N", slowest_of, 1, MAX_REQUESTS)
    if nodes is not None:
        whole_number("the number of nodes", nodes, 1, MAX_NODES)
    method = Method(seed=seed)
    highest = (
        max(requests, _LEAST_HIGHEST)
        if concurrency is None
        else whole_number("the concurrency", concurrency, 2, 2**20)
    )
    options = Options(
        duration=parse_time(duration),
        max_bytes=None if max_bytes is None else parse_size(max_bytes),
        timeout=None if timeout is None else parse_time(timeout),
        climb=Climb(min(requests, highest), highest),
        # Opening and closing would get in the way of the other requests of a round.
        files="open",
        pins_if_possible=not (read_from or data_set),
        targets=path_names(targets),
        read_from=path_names(read_from),
        data_set=None if data_set is None else parse_size(data_set),
        launcher=launcher,
        recording=Recording.if_wanted("check", record, store, resource),
        force=force,
        dry_run=dry_run,
    )
    request_bytes = parse_size(size)

    samples, page_path = _names(out, report)

    def cycle(_: int | None) -> list[Step]:
        # Only by now has the probe made sure that the folder is not on a hung mount.
        if page_path.resolve() == samples.resolve():
            raise InputError(f"the samples and the report cannot both be {samples}.")
        check_outputs({REPORT: page_path}, force=force)
        return [Step(op, request_bytes, 1) for op in OPS]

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
    result = analysed(result, nodes, method)
    try:
        page(result).write(page_path, [samples], force)
    except LongpoleError as error:
        return replace(result, report=None, warnings=(*result.warnings, Caveat("no_report", str(error))))
    return result


def _names(out: StrPath | None, report: StrPath | None) -> tuple[Path, Path]:
    """The random part keeps apart the runs of a job array, which start in the same second."""
    new_name = f"longpole-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}.csv"
    samples = Path(out or Path(report or "").parent / new_name).expanduser()
    beside = samples.parent / f"{samples.name.removesuffix('.gz').removesuffix('.csv')}.html"
    return samples, Path(report or beside).expanduser()
