"""Logs of single requests, each summed up as one run."""

import hashlib
from dataclasses import replace

import numpy as np

from longpole._base.read_options import ReadOptions
from longpole._base.results import Caveat
from longpole._base.samples import Samples, partition
from longpole._inputs.format import Input
from longpole._inputs.runs.draft import Draft
from longpole._inputs.runs.parsing import Found
from longpole._inputs.samples.reading import read_part
from longpole._inputs.samples.schema import Request

_EVERYTHING = Request(column=None, unit=None, labels=(), optional_labels=(), rounds=False, decimal=None)
# What samples with these warnings cannot tell.
_NOT_GIVEN = {"histogram": ("first",), "thinned": ("max", "rows")}


def read(tool: str, file: Input, options: ReadOptions) -> tuple[Found, tuple[Caveat, ...]]:
    text = file.head and file.text
    if file.format.summary:
        digest = hashlib.sha256("".join(text.split()).encode()).hexdigest()
        return Found(tool, file.format.summary(file), text, digest), ()
    part = read_part(file, replace(_EVERYTHING, unit=options.unit, decimal=options.decimal))
    samples = part.samples
    digest = hashlib.sha256(samples.values.tobytes()).hexdigest()
    draft = _summary(samples)
    # fio writes several logs of one run. Each is a series of its own.
    draft.describe(latency=(latency := part.traits.get("latency")) in ("lat", "slat") and latency)
    draft.describe(log=any(one.code == "histogram" for one in samples.warnings) and "histogram")
    may_be_rates = not options.unit and any(one.code == "fio_log_assumed" for one in samples.warnings)
    if may_be_rates:
        draft.metrics = {name: replace(metric, better=None) for name, metric in draft.metrics.items()}
    return Found(tool, draft, text, digest), samples.warnings


def _summary(samples: Samples) -> Draft:
    """Unlike requests are never pooled, so what tells them apart begins the names of their metrics."""
    draft = Draft()
    draft.describe(log="requests")
    unknown = {name for warning in samples.warnings for name in _NOT_GIVEN.get(warning.code, ())}
    for key, rows in partition({kind: samples.labels[kind] for kind in samples.kinds}):
        values = samples.values[rows]
        prefix = "".join(
            f"{label}_" for kind, label in key.items() if label != "" and samples.labels[kind].names[1:]
        )
        median, high = np.quantile(values, [0.5, 0.99])
        figures = {
            "median": median,
            "mean": values.mean(),
            "p99": high,
            "max": values.max(),
            "first": values[0],
        }
        for name in (name for name in figures if name not in unknown):
            draft.add(f"{prefix}{name}_latency", figures[name], samples.unit)
        draft.add(f"{prefix}rows", None if "rows" in unknown else len(values))
    return draft
