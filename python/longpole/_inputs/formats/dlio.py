"""DLIO's summary.json and the end of its log, and the results.json in which MLPerf Storage collects them.

Their MB and GB are 2^20 and 2^30 bytes.
"""

import json
import math
import re
from collections.abc import Hashable, Iterator, Mapping
from datetime import datetime
from typing import Any

from longpole._base.runs import Run
from longpole._inputs.runs.draft import Draft, Reader
from longpole._inputs.runs.measures import measure
from longpole._inputs.runs.printout import NUMBER, Printout, clock, number, whole

_SUMMARY = r'\{\s*(?:"start": ?"[^"\n]*",\s*)?"num_accelerators"'
_COLLECTION = r'\[\s*\{\s*"run_id": ?"[^"\n]*",\s*"benchmark_type"'
_LOG = r"(?:.*Running DLIO .*with \d+ process)"
_METRIC = r"\[METRIC\] "
_STAMP = "%Y-%m-%dT%H:%M:%S"

# Each metric's key in the JSON, its words in the log, and its unit.
_FIGURES = {
    name: figure
    for key, words in (("train", "Training"), ("eval", "Eval"))
    for name, figure in {
        f"{key}_bandwidth": (
            f"{key}_io_mean_Mi?B_per_second",
            rf"{words} (?:I/O )?Throughput \(Mi?B",
            "MiB/s",
        ),
        f"{key}_samples_per_second": (
            f"{key}_throughput_mean_samples_per_second",
            rf"{words} Throughput \(samples",
            "1/s",
        ),
        f"{key}_utilization": (f"{key}_au_mean_percentage", f"{words} Accelerator Utilization", "%"),
    }.items()
} | {
    f"checkpoint_{way}_{name}": (f"{way}_checkpoint_{key}", f"Checkpoint {way} {words}", unit)
    for way in ("save", "load")
    for name, key, words, unit in (
        ("bandwidth", "io_mean_Gi?B_per_second", "I/O Throughput", "GiB/s"),
        ("time", "duration_mean_seconds", "duration", "s"),
    )
}


def _read_json(printout: Printout) -> Iterator[Draft]:
    try:
        content, _ = json.JSONDecoder().raw_decode(printout.text.lstrip())
        drafts = list(map(_collected, content)) if isinstance(content, list) else [_summary(content)]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        drafts = [Draft(failure=printout.why_unfinished())]
    # A run that only generated the data measures nothing.
    return (draft for draft in drafts if draft.metrics or draft.failure)


def _summary(summary: Mapping[str, Any]) -> Draft:
    draft = Draft(
        began=_time(summary.get("start")),
        nodes=whole(summary.get("num_hosts")),
        ranks=whole(summary["num_accelerators"]),
    )
    _add_figures(draft, summary["metric"])
    if "train_utilization" in draft.metrics:
        draft.describe(files=summary.get("num_files_train"), file_samples=summary.get("num_samples_per_file"))
    draft.describe(model=summary.get("model"))
    if draft.metrics:
        draft.add_wall_time(_time(summary.get("end")))
    return draft


def _collected(result: Mapping[str, Any]) -> Draft:
    began = clock(str(result["run_id"])[-15:], "%Y%m%d_%H%M%S")
    draft = Draft(began=began, ranks=whole(result.get("num_processes")))
    _add_figures(draft, result.get("metrics") or {})
    draft.describe(model=result.get("model"), accelerator=result.get("accelerator"))
    if result.get("command") != "datagen" and not draft.metrics:
        draft.failure = f"{result['run_id']} has no results"
    return draft


def _add_figures(draft: Draft, figures: Mapping[str, Any]) -> None:
    for name, (pattern, _, unit) in _FIGURES.items():
        value = next((value for key, value in figures.items() if re.fullmatch(pattern, key)), None)
        draft.add(name, value, unit, "smaller" if unit == "s" else "larger")
    size = number(figures.get("checkpoint_size_GB"))
    draft.describe(checkpoint_size=size and _rough_size(size * 2**30))
    _finish(draft)


def _read_log(printout: Printout) -> Iterator[Draft]:
    draft = Draft(
        began=_time(printout.first(r".*?(\d{4}-\d\d-\d\dT[\d:]{8}).* Running DLIO")),
        ranks=printout.count(rf"{_METRIC}Number of Simulated Accelerators: (\d+)")
        or printout.count(r".*Running DLIO .*with (\d+) process"),
    )
    for name, (_, words, unit) in _FIGURES.items():
        value = printout.first(rf"{_METRIC}{words}.*: ({NUMBER}) \(")
        draft.add(name, value, unit, "smaller" if unit == "s" else "larger")
    _finish(draft)
    if printout.match(rf"{_METRIC}(?!=).*\n{_METRIC}=") or printout.match(".*(?i:outputs saved in)"):
        if draft.metrics:
            yield draft
    elif not printout.match(".*Generation done") or printout.match(".*Starting (?:epoch|saving|loading)"):
        draft.failure = printout.why_unfinished(r"\w*(?:Error|Exception): .*")
        yield draft


def _finish(draft: Draft) -> None:
    """Nothing names the workload, but the size of its samples tells one from another."""
    figures = {name: metric.value for name, metric in draft.metrics.items()}
    if (rate := figures.get("train_samples_per_second")) and (bandwidth := figures.get("train_bandwidth")):
        draft.describe(sample_size=_rough_size(bandwidth / rate))
    if any(value > 100.5 for name, value in figures.items() if name.endswith("utilization")):
        draft.doubt = "its accelerators were busy more than all of the time"


def _identify(run: Run) -> tuple[Hashable, tuple[bool, bool]]:
    """The log has four decimals. summary.json alone gives the nodes, and results.json the model."""
    figures = (
        (metric.name, f"{metric.value / measure(_FIGURES[metric.name][2]).factor:.4f}")
        for metric in run.metrics
        if metric.name.startswith(("train", "checkpoint"))
    )
    return frozenset(figures) or run.source, (bool(run.subject.nodes), "model" in run.subject.parameters)


def _rough_size(size: float) -> str:
    """To three digits, which the rounded figures of the log still give."""
    power = min(max(int(math.log2(max(size, 1)) + 0.001) // 10, 0), 4)
    return f"{float(f'{size / 1024**power:.3g}'):g}{('B', 'KiB', 'MiB', 'GiB', 'TiB')[power]}"


def _time(text: object) -> datetime | None:
    return clock(str(text)[:19], _STAMP)


JSON_READER = Reader("dlio", _read_json, begin=f"{_SUMMARY}|{_COLLECTION}", end=r"[\]}]", identify=_identify)
LOG_READER = Reader(
    "dlio", _read_log, begin=_LOG, end=_METRIC, sign=rf"{_METRIC}(?:Training|Number of Simulated)"
)
