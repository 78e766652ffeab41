"""Logs of single requests, each summed up as one run."""

import hashlib
from dataclasses import replace

import numpy as np

from longpole._base.results import Caveat
from longpole._base.samples import Samples, partition
from longpole._inputs.formats import fio_log, ior_log, own
from longpole._inputs.runs.draft import Draft
from longpole._inputs.runs.files import source_of
from longpole._inputs.runs.options import ReadOptions
from longpole._inputs.runs.parsing import Found
from longpole._inputs.samples.reading import read_source
from longpole._inputs.samples.recipe import Request
from longpole._inputs.tables.text import TextTable

_EVERYTHING = Request(column=None, unit=None, labels=(), optional_labels=(), rounds=False, decimal=None)


def tool_of(table: TextTable, head: str) -> str | None:
    """Who logged these requests, if that is what the table holds."""
    if fio_log.recognises(table, head):
        return "fio"
    if own.recognises(table):
        return "samples"
    recipe = ior_log.recipe(table, _EVERYTHING)
    return "ior" if recipe and recipe.traits["entries"] != "phases" else None


def read(tool: str, name: str, text: str, options: ReadOptions) -> tuple[Found, tuple[Caveat, ...]]:
    request = replace(_EVERYTHING, unit=options.unit, decimal=options.decimal)
    samples = read_source(source_of(name, text), request).samples
    return Found(
        tool, _summary(samples), text, hashlib.sha256(samples.values.tobytes()).hexdigest()
    ), samples.warnings


def _summary(samples: Samples) -> Draft:
    """Unlike requests are never pooled, so what tells them apart begins the names of their metrics."""
    draft = Draft()
    draft.describe(log="requests")
    for key, rows in partition({kind: samples.labels[kind] for kind in samples.kinds}):
        values = samples.values[rows]
        prefix = "".join(f"{label}_" for kind, label in key.items() if len(samples.labels[kind].names) > 1)
        median, high = np.quantile(values, [0.5, 0.99])
        figures = {
            "median": median,
            "mean": values.mean(),
            "p99": high,
            "max": values.max(),
            "first": values[0],
        }
        for name, value in figures.items():
            draft.add(f"{prefix}{name}_latency", value, samples.unit)
        draft.add(f"{prefix}rows", len(values))
    return draft
