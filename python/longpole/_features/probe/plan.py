"""A run, fully decided, and the form in which the worker takes it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from longpole._features.probe import climbing
from longpole._features.probe.existing import ExistingData
from longpole._features.probe.footprint import FileKind, Footprint, files_of, threads_for
from longpole._features.probe.header import cell, header_text
from longpole._features.probe.layouts.placement import SEVERAL, Target
from longpole._features.probe.limits import UNLIMITED
from longpole._features.probe.options import Options, Step
from longpole._features.probe.result import Limits
from longpole._features.probe.survey import Survey
from longpole._models.memory import memory_time
from longpole._worker import World, nanoseconds, raw_path

# Filling the read files beyond their first block takes at most this share of the duration.
_FILL_SHARE = 0.05
_LONGEST_FILL = 0.5

# More requests than this, as small ones would make, slow the analysis and tell no more.
_MOST_IN_A_CLIMB = 300_000


@dataclass(frozen=True)
class Plan:
    cycle: Sequence[Step]
    options: Options
    targets: Sequence[Target]
    out: Path
    replaces_out: bool
    survey: Survey
    world: World | None
    footprint: Footprint
    existing: ExistingData
    limits: Limits
    bypass: str
    settings: dict[str, str]

    @property
    def steps(self) -> list[Step]:
        """Each once, in the order of the worker's tallies."""
        return list(dict.fromkeys(self.cycle))

    @property
    def output(self) -> dict[str, Any]:
        return {
            "path": raw_path(self.out),
            "replace": self.replaces_out,
            "gzip": self.out.suffix.lower() == ".gz",
            "header": header_text(self.settings),
        }

    def for_worker(self, seconds_spent: float) -> dict[str, Any]:
        options, limits = self.options, self.limits
        steps = {step: number for number, step in enumerate(self.steps)}
        files = {key: number for number, key in enumerate(self.footprint.kinds)}
        reads = sum(step.op == "read" for step in steps)
        return {
            **self._processes(),
            "threads": threads_for(self.cycle, self.world),
            "targets": [
                {
                    "directory": raw_path(each.directory),
                    "cell": "*" if each.name is SEVERAL else cell(each.name),
                }
                for each in self.targets
            ],
            "files": [_files_for_worker(kind) for kind in self.footprint.kinds.values()],
            "existing": [file.path for file in self.existing.files],
            "steps": [_for_worker(step, files[files_of(step)]) for step in steps],
            "cycle": [steps[step] for step in self.cycle],
            "cycles": limits.rounds,
            "climbs": climbing.for_worker(self.steps, options.climb, limits, self.footprint, self.world)
            if options.climb
            else [],
            "hints": options.hints,
            "back_to_back": options.back_to_back,
            "interval": nanoseconds(options.interval),
            "duration": nanoseconds(max(limits.duration - seconds_spent, 0)),
            "max_bytes": limits.max_bytes,
            "max_written": limits.max_written,
            "max_requests": _MOST_IN_A_CLIMB if options.climb and limits.paced else UNLIMITED,
            "paced": limits.paced,
            "timeout": nanoseconds(limits.timeout),
            "fill_time": nanoseconds(min(limits.duration * _FILL_SHARE / max(reads, 1), _LONGEST_FILL)),
            "output": self.output,
        }

    def _processes(self) -> dict[str, Any]:
        if not self.world:
            return {"hosts": [cell(self.survey.host)], "processes": [0], "scratch": None}
        hosts = {host: number for number, host in enumerate(self.world.hosts)}
        ranks = [hosts[rank.host] for rank in self.world.ranks]
        return {"hosts": [cell(host) for host in hosts], "processes": ranks, "scratch": self.world.scratch}

    def fraction_done(self, n: int, bytes_moved: int, seconds: float) -> float:
        limits = self.limits
        requests = (limits.rounds or 0) * sum(step.concurrency for step in self.cycle)
        shares = (
            n / requests if requests else 0,
            bytes_moved / max(limits.max_bytes, 1),
            seconds / limits.duration,
        )
        return min(shares[-1] if limits.paced else max(shares), 1.0)


def _files_for_worker(kind: FileKind) -> dict[str, Any]:
    return asdict(kind) | {"targets": {"start": kind.targets.start, "end": kind.targets.stop}}


def _for_worker(step: Step, file: int) -> dict[str, Any]:
    cells = (step.concurrency, step.api, step.cache, step.stripe_count or "", step.stripe_size or "")
    return {
        "file": file,
        "concurrency": step.concurrency,
        "one_host": step.one_host,
        "memory_time": nanoseconds(memory_time(step.shares[0], bypassed=True)),
        "op": step.op,
        "cells": ",".join(map(str, cells)),
    }
