"""The reports of MinIO's warp, as text and as the JSON that it saves from version 1.1 on."""

import json
import re
from collections.abc import Iterator, Mapping
from statistics import fmean
from typing import Any

from longpole._base.wording import counted
from longpole._inputs.runs.command_line import one_spelling
from longpole._inputs.runs.draft import Draft, Reader
from longpole._inputs.runs.measures import measure
from longpole._inputs.runs.printout import NUMBER, Printout, clock, quote, slug

_OPERATION = r"(?:Report|Operation): ([A-Z_]+|Total)\b"
_RATE = rf"\* (?:Average: |Throughput: )?(?:({NUMBER}) ?(\w+/s), )?({NUMBER}) o(?:bj|ps)/s"
_SKIPPED = "Skipping .* too few samples.*"
_JSON = r'\{\s*"v": ?\d+,\s*"commandline"'
_IN_TEXT = {"Avg": "mean", "50%": "median", "Median": "median", "99%": "p99", "99th": "p99"} | dict.fromkeys(
    ("Slowest", "Worst"), "max"
)
_IN_JSON = {"mean": "avg", "median": "median", "p99": "99"}


def _read_text(printout: Printout) -> Iterator[Draft]:
    """The operations of one run are parted by rules or follow "Mixed operations", and none comes twice."""
    sections = printout.sections(_OPERATION)
    line = printout.text.count("\n") - sum(section.text.count("\n") for section in sections)
    runs: list[dict[str, tuple[range, Printout]]] = []
    goes_on = False
    for section in sections:
        name = slug(section.first(_OPERATION) or "")
        if not goes_on or name in runs[-1]:
            runs.append({})
        runs[-1][name] = range(line, line := line + section.text.count("\n")), section
        is_mixed = section.match(r"Operation: .*%|\* .*% of operations")
        goes_on = bool(is_mixed or section.match("[-─]{20}")) and not section.match(
            "warp: |Cluster Total|Reqs:"
        )
    for run in runs:
        draft = Draft(lines=[at for lines, _ in run.values() for at in lines])
        for name, (_, section) in run.items():
            _add_section(draft, name, section)
        draft.describe(operations="+".join(sorted(run.keys() - {"total"})))
        yield draft


def _add_section(draft: Draft, name: str, section: Printout) -> None:
    if name != "total":
        size = section.count(r".*Size: (\d+) bytes")
        draft.describe(concurrency=section.first(r".*Concurrency: (\d+)"))
        draft.describe(object_size=size and one_spelling(str(size)))
    if rate := section.match(_RATE):
        draft.add(f"{name}_bandwidth", rate[1], rate[2])
        draft.add(f"{name}_object_rate", rate[3], "op/s")
    elif not section.match(_SKIPPED):
        draft.failure = section.why_unfinished()
    # With objects of many sizes, there is a line for each range of sizes and none for all.
    for kind, line in (("latency", r"\* (?:Reqs: )?(Avg: .*)"), ("first_byte", r"\* TTFB: (.*)")):
        figures = "" if section.match("Request size") else section.first(line) or ""
        for key, text in re.findall(r"([\w%]+): ((?:[\d.]+[a-zµ]+)+)(?![\w.])", figures):
            if key in _IN_TEXT and (seconds := _seconds(text)):
                draft.add(f"{name}_{_IN_TEXT[key]}_{kind}", f"{seconds:.9g}", "s")
    if flagged := section.match(rf"(?:\* )?Errors: ?[1-9].*|{_SKIPPED}"):
        draft.doubt = f"{name}: {quote(flagged[0])}"


def _seconds(duration: str) -> float:
    """As Go prints it: 1m2.5s."""
    parts = re.findall(r"(\d+(?:\.\d+)?)([a-zµ]+)", duration)
    return sum(measure("min" if unit == "m" else unit).of(float(value)) for value, unit in parts)


def _read_json(printout: Printout) -> Iterator[Draft]:
    draft = Draft()
    try:
        report, _ = json.JSONDecoder().raw_decode(printout.text.lstrip())
        _add_report(draft, report)
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
        draft.failure = printout.why_unfinished()
    yield draft


def _add_report(draft: Draft, report: Mapping[str, Any]) -> None:
    total, operations = report["total"], report["by_op_type"]
    draft.version = report.get("warp_version")
    draft.began = clock(re.sub(r"\.\d+", "", total["start_time"]), "%Y-%m-%dT%H:%M:%S%z")
    draft.describe(
        operations="+".join(sorted(map(slug, operations))),
        concurrency=total["concurrency"],
        object_size=one_spelling(next(iter(re.findall(r"--obj\.size=(\S+)", report["commandline"])), None)),
    )
    for operation, figures in operations.items():
        name, done = slug(operation), figures["throughput"]
        if seconds := done["measure_duration_millis"] / 1000:
            draft.add(f"{name}_bandwidth", done["bytes"] / seconds or None, "B/s")
            draft.add(f"{name}_object_rate", (done["objects"] or done["ops"]) / seconds, "op/s")
        # As in warp's own report, a percentile is the mean of those of its windows of time.
        clients = (figures.get("requests_by_client") or {}).values()
        windows = [window.get("single_sized_requests") for client in clients for window in client]
        if windows := [window for window in windows if window and not window.get("skipped")]:
            for figure, key in _IN_JSON.items():
                draft.add(f"{name}_{figure}_latency", fmean(w[f"dur_{key}_millis"] for w in windows), "ms")
            draft.add(f"{name}_max_latency", max(window["slowest_millis"] for window in windows), "ms")
            if first_bytes := [w["first_byte"]["average_millis"] for w in windows if w.get("first_byte")]:
                draft.add(f"{name}_mean_first_byte", fmean(first_bytes), "ms")
    if errors := total["total_errors"]:
        draft.doubt = f"{counted(errors, 'request')} failed"
    elif report.get("final") is False:
        draft.doubt = "it was saved before the run ended"


TEXT_READER = Reader(
    "warp", _read_text, begin=None, end=r"\* ", sign=rf"{_OPERATION}.*\n(?:.*\n){{0,30}}?{_RATE}"
)
JSON_READER = Reader("warp", _read_json, begin=_JSON, end=r"\}")
