"""A probe as a run for the store: a few metrics to watch, and all its samples to model later."""

import gzip
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

import numpy as np

from longpole._base.errors import InputError, LongpoleError
from longpole._base.runs import SAMPLES, Entry, Metric, Run, Subject
from longpole._base.samples import Label, Samples, partition
from longpole._base.units import format_size, parse_size
from longpole._features.blame.scores import target_scores
from longpole._features.probe.options import Recording
from longpole._features.probe.result import Probe, ProbeError
from longpole._inputs import read_samples
from longpole._store import Store, environment

_QUANTILES = {"median": (0.5, 1), "p90": (0.9, 10), "p99": (0.99, 100)}
"""Each with the fewest requests that can show it."""
_USUAL = {
    "bypass": ("direct", "none"),
    "files": ("kept",),
    "pattern": ("rounds",),
    "sharing": ("per-rank",),
    "hints": ("",),
}


def entry_of(
    probe: Probe, cause: str | None = None, kernel: str = "probe", resource: str | None = None
) -> Entry:
    """With a ``cause``, the run failed."""
    settings = probe.settings
    samples = _samples(probe)
    parameters = {name: settings[name] for name, usual in _USUAL.items() if settings[name] not in usual}
    parameters |= {"read_data": settings["read_data"]} if "read_data" in settings else {}
    targets = [text.rpartition(" (")[0] for name, text in settings.items() if name.startswith("target_")]
    relative = [target.removeprefix(f"{settings['directory']}/") for target in targets]
    run = Run(
        tool="probe",
        status="failed" if cause else "ok",
        cause=cause,
        metrics=tuple(_metrics(samples, settings["pattern"] == "rounds")) if samples else (),
        subject=Subject(
            kernel,
            resource or environment.default_resource(),
            settings["directory"],
            int(settings.get("hosts", 1)),
            int(settings.get("ranks", 1)),
            parameters | ({"targets": ",".join(relative)} if relative else {}),
        ),
        targets=target_scores(samples) if samples and not cause else (),
        time=datetime.fromisoformat(settings["started"]),
        version=settings["longpole"],
        node_list=tuple(map(str, samples.labels["host"].names)) if samples else (settings["host"],),
        environment=environment.capture()
        | environment.describe_mount(settings["filesystem"], settings["mount_options"])
        | {"linux": settings["kernel"]}
        | ({"mpi": settings["mpi"]} if "mpi" in settings else {}),
    )
    if not probe.n:
        return Entry(run)
    content = probe.out.read_bytes()
    return Entry(run, {SAMPLES: content if probe.out.suffix == ".gz" else gzip.compress(content, 6)})


def _samples(probe: Probe) -> Samples | None:
    try:
        return read_samples(
            probe.out, labels=["host", "target"], rounds=probe.settings["pattern"] == "rounds"
        )
    except InputError:
        return None  # no request succeeded


def _metrics(samples: Samples, in_rounds: bool) -> Iterator[Metric]:
    for key, rows in partition({kind: samples.labels[kind] for kind in samples.kinds}):
        name, seconds = _name(key), samples.values[rows]
        for statistic, (level, fewest) in _QUANTILES.items():
            if len(seconds) >= fewest:
                yield Metric(f"{name}_{statistic}", float(np.quantile(seconds, level)), "s", "smaller")
        if in_rounds and samples.rounds is not None:
            _, round_of = np.unique(samples.rounds[rows], return_inverse=True)
            slowest = np.zeros(round_of.max() + 1)
            np.maximum.at(slowest, round_of, seconds)
            busy = float(slowest.sum())
        else:
            busy = float(seconds.sum()) / int(key["concurrency"])
        if busy and (size := int(key["bytes"] or 0)):
            yield Metric(f"{name}_bandwidth", size * len(seconds) / busy, "B/s", "larger")
        elif busy:
            yield Metric(f"{name}_rate", len(seconds) / busy, "op/s", "larger")


def _name(key: Mapping[str, Label]) -> str:
    """Such as ``write_1MiB_x4``."""
    parts = [
        key["op"],
        key["bytes"] and _exact_size(int(key["bytes"])),
        f"x{key['concurrency']}",
        key["api"] != "posix" and str(key["api"]).replace("-", "_"),
        key["cache"] == "keep" and "cached",
        key.get("stripe_count") and f"stripes{key['stripe_count']}",
        key.get("stripe_size") and f"of{_exact_size(int(key['stripe_size']))}",
    ]
    return "_".join(str(part) for part in parts if part)


def _exact_size(size: int) -> str:
    text = format_size(size).replace(" ", "")
    return text if parse_size(text) == size else f"{size}B"


def recorded(measure: Callable[[], Probe], recording: Recording) -> Probe:
    """Measures and records, also if the probe fails. A store that cannot be written shows beforehand."""
    store, kernel, resource = Store(recording.store), recording.kernel, recording.resource
    store.create()
    try:
        probe = measure()
    except ProbeError as error:
        with suppress(LongpoleError):  # the probe's own failure is the one to report
            store.add(entry_of(error.result, error.cause, kernel, resource))
        raise
    try:
        return replace(probe, run=store.add(entry_of(probe, None, kernel, resource)).id)
    except LongpoleError as error:
        raise ProbeError(str(error), f"The samples are in {probe.out}.", probe) from error
