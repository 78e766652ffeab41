"""``check``: from a directory to an answer."""

import secrets
import time
from dataclasses import replace
from pathlib import Path

from longpole._base.errors import InputError, LongpoleError
from longpole._base.files import StrPath
from longpole._base.options import takes
from longpole._base.outputs import REPORT, check_outputs
from longpole._base.results import Caveat
from longpole._base.units import parse_size, parse_time
from longpole._features.check.analysis import OPS, analysed
from longpole._features.check.options import CheckOptions
from longpole._features.check.page import page
from longpole._features.check.result import Check
from longpole._features.probe.options import Climb, Step
from longpole._features.probe.run import run_cycle
from longpole._models.method import Method

# Even for a small N, the answer says whether requests slow each other.
_LEAST_HIGHEST = 16


@takes(CheckOptions)
def check(options: CheckOptions) -> Check:
    """Measures the file system that holds ``directory``, and predicts the slowest of ``slowest_of`` requests.

    It writes and reads past the caches for ``duration``, with more and more requests at once: up to
    ``slowest_of`` or ``concurrency``, if the budgets allow. By default it writes at most 8 GiB.
    """
    requests = options.slowest_of
    highest = options.concurrency or max(requests, _LEAST_HIGHEST)
    parsed = options.parsed(
        duration=parse_time(options.duration),
        climb=Climb(min(requests, highest), highest),
        # Opening and closing would get in the way of the other requests of a round.
        files="open",
        pins_if_possible=not (options.read_from or options.data_set),
        recording=options.recording("check"),
    )
    request_bytes = parse_size(options.size)

    samples, page_path = _names(options.out, options.report)

    def cycle(_: int | None) -> list[Step]:
        # Only by now has the probe made sure that the folder is not on a hung mount.
        if page_path.resolve() == samples.resolve():
            raise InputError(f"the samples and the report cannot both be {samples}.")
        check_outputs({REPORT: page_path}, force=options.force)
        return [Step(op, request_bytes, 1) for op in OPS]

    probe = run_cycle(options.directory, cycle, samples, parsed, options.progress)
    result = Check(
        n=probe.n,
        slowest_of=requests,
        samples=samples,
        report=page_path,
        probe=probe,
        warnings=probe.warnings,
    )
    if options.dry_run:
        return result
    result = analysed(result, options.nodes, options.part(Method))
    try:
        page(result).write(result, page_path, options.force)
    except LongpoleError as error:
        return replace(result, report=None, warnings=(*result.warnings, Caveat("no_report", str(error))))
    return result


def _names(out: StrPath | None, report: StrPath | None) -> tuple[Path, Path]:
    """The random part keeps apart the runs of a job array, which start in the same second."""
    new_name = f"longpole-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}.csv"
    samples = Path(out or Path(report or "").parent / new_name).expanduser()
    beside = samples.parent / f"{samples.name.removesuffix('.gz').removesuffix('.csv')}.html"
    return samples, Path(report or beside).expanduser()
