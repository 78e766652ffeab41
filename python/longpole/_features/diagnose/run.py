"""From a trace or a log to a diagnosis."""

import json
import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Literal

from longpole._base.errors import InputError
from longpole._base.folders import selection_of
from longpole._base.options import takes
from longpole._base.results import Caveat
from longpole._features.diagnose import overview
from longpole._features.diagnose.calls import Calls
from longpole._features.diagnose.findings import ranked
from longpole._features.diagnose.log_savings import LogSavings
from longpole._features.diagnose.options import DiagnoseOptions
from longpole._features.diagnose.prices import PriceRange, half_size_of, times_by_size
from longpole._features.diagnose.result import LEAST_SHARE, Diagnosis, Finding
from longpole._features.diagnose.trace_savings import TraceSavings
from longpole._inputs.darshan.counters import Counters
from longpole._inputs.traces.opening import folders_of, load_counters, load_graph
from longpole._render.phrases import percent

if TYPE_CHECKING:
    from longpole._features.diagnose.modelled import Modelled

_WIDE = 1.5
_OTHER_STORAGE = 1.25


@takes(DiagnoseOptions)
def diagnose(options: DiagnoseOptions) -> Diagnosis:
    """What slows the job in ``trace`` down, what to change, and how many seconds that would save.

    ``trace`` may be whatever ``show`` takes.
    """
    name = os.fsdecode(options.trace)
    given = [options.storage] if isinstance(options.storage, str | os.PathLike) else options.storage
    storage, log = tuple(map(os.fsdecode, given)), load_counters(name)
    model = _model(storage, options) if storage else None
    if not log:
        return _of_trace(name, storage, model, options)
    if options.only:
        if not log.has_all_requests:
            raise InputError(f"{name} does not hold each request, so --only has none to choose from.")
        return _of_trace(name, storage, model, options)
    if log.has_all_requests and (model or options.directory is not None):
        return _of_trace(name, storage, model, options, log)
    if options.directory is not None:
        raise InputError(
            f"{name} does not hold each request, so --dir has nothing to replay. Run the job under longpole "
            "trace, or with DXT_ENABLE_IO_TRACE=1 and enough MAX_RECORDS for DXT_POSIX."
        )
    return _of_log(name, storage, model, log)


def _model(storage: Sequence[str], options: DiagnoseOptions) -> "Modelled":
    # Most calls have no samples, and do without these imports.
    from longpole._features.diagnose.modelled import Modelled
    from longpole._features.forecast.measurements import read_system

    return Modelled(read_system(storage, options), options.seed)


def _of_log(name: str, storage: tuple[str, ...], model: "Modelled | None", log: Counters) -> Diagnosis:
    half_size = model.half_size if model else None
    savings = LogSavings(log, PriceRange.around(half_size))
    findings, minor = ranked(list(savings.findings()), log.running_time)
    blind = [*log.warnings, *savings.blind_spots()]
    bounds = Caveat(
        "counters_only",
        "counters do not say who waited for whom, so the intervals are bounds.",
        "For narrower ones, run the job under longpole trace.",
    )
    return Diagnosis(
        trace=name,
        storage=storage,
        basis="counters",
        verdict=_verdict(findings, blind),
        seconds=log.running_time,
        io_share=log.io_seconds / log.running_time,
        findings=tuple(findings),
        together=savings.together([finding.code for finding in findings]),
        minor=tuple(minor),
        warnings=(*blind, *[bounds] * bool(findings), *_about_prices(findings, half_size)),
        overview=log,
    )


def _of_trace(
    name: str,
    storage: tuple[str, ...],
    model: "Modelled | None",
    options: DiagnoseOptions,
    log: Counters | None = None,
) -> Diagnosis:
    is_elsewhere = model or options.directory is not None
    graph, lacks = load_graph(name, selection_of(options.only, "data" if is_elsewhere else "everything"))
    calls = Calls.of(graph)
    half_size = (model and model.half_size) or next(
        filter(None, map(half_size_of, times_by_size(calls))), None
    )
    savings, warnings = TraceSavings(calls, PriceRange.around(half_size)), list(lacks)
    if model:
        savings = TraceSavings(calls, model.prices(calls), model)
        warnings += [*model.warnings, *_about_samples(model, savings, name)]
    findings, minor = ranked(list(savings.findings()), savings.seconds)
    path = json.loads(graph.summary())["critical_path"]
    traced_share = min(path["io_seconds"] / max(savings.traced_seconds, 1e-9), 1.0)
    blind = list(savings.blind_spots())
    io_share = savings.modelled_io_share() if model else traced_share
    if log and (share := log.io_seconds / log.running_time) - traced_share > LEAST_SHARE:
        blind.append(_untraced(share, traced_share))
        io_share = max(io_share, share)
    result = Diagnosis(
        trace=name,
        storage=storage,
        basis="samples" if model else "trace",
        verdict=_verdict(findings, [*blind, *(one for one in lacks if not one.code.endswith("_lacks"))]),
        seconds=savings.seconds,
        io_share=io_share,
        findings=tuple(findings),
        together=savings.together([finding.code for finding in findings]),
        minor=tuple(minor),
        warnings=(*warnings, *blind, *_about_prices(findings, half_size)),
        folders=folders_of(graph),
        overview=overview.of_trace(calls),
    )
    if options.directory is None:
        return result
    from longpole._features.diagnose.replays import measured

    return measured(result, savings, options.directory, options)


def _untraced(share: float, traced_share: float) -> Caveat:
    """A DXT trace has only reads and writes, and the counters say how much else there was."""
    return Caveat(
        "untraced_io",
        f"I/O took {percent(share)} of the running time, and the DXT trace has {percent(traced_share)}.",
        "Without --storage and --dir, the counters are diagnosed, which have the rest.",
    )


def _verdict(
    findings: Sequence[Finding], blind: Sequence[Caveat]
) -> Literal["findings", "healthy", "cannot_tell"]:
    return "findings" if findings else "cannot_tell" if blind else "healthy"


def _about_samples(model: "Modelled", savings: TraceSavings, trace: str) -> Iterator[Caveat]:
    from longpole._features.forecast.caveats import advised_once

    yield from advised_once(model.caveats(savings.calls, savings.seconds), trace)
    if (
        not 1 / _OTHER_STORAGE
        < (ratio := savings.seconds / max(savings.traced_seconds, 1e-9))
        < _OTHER_STORAGE
    ):
        message = f"the savings are for the samples' storage, where the job takes {ratio:.2g} times as long."
        yield Caveat("other_storage", message)


def _about_prices(findings: Sequence[Finding], half_size: float | None) -> Iterator[Caveat]:
    if half_size is None and any(
        (one.saving.high or 0) > _WIDE * (one.saving.low or 0) for one in findings[:1]
    ):
        yield Caveat(
            "assumed_prices",
            "nothing shows how the storage serves larger or more requests, so the intervals are wide.",
            "Give --storage the samples of: longpole probe DIR --op write,read --size 4k,1MiB "
            "--cache bypass,keep --concurrency 1..16 --duration 1m --out FILE.csv",
        )
