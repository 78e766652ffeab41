"""A run, fully decided, and the form in which the worker takes it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from longpole._launch import nanoseconds, raw_path
from longpole._probe.header import cell, header_text
from longpole._probe.layout import Layout
from longpole._probe.options import Options, Step
from longpole._probe.result import Limits
from longpole._probe.survey import Survey

# Filling the read files beyond their first block takes at most this share of the duration.
_FILL_SHARE = 0.05
_LONGEST_FILL = 0.5

# A copy from memory is quicker than this; a device or a network hardly ever is.
_MEMORY_LATENCY = 8e-6
_MEMORY_BYTES_PER_SECOND = 5e9


@dataclass(frozen=True)
class Plan:
    cycle: Sequence[Step]
    options: Options
    targets: Sequence[Path]
    out: Path
    survey: Survey
    layout: Layout
    limits: Limits
    bypass: str
    settings: dict[str, str]

    @property
    def steps(self) -> list[Step]:
        """Each once, in the order of the worker's tallies."""
        return list(dict.fromkeys(self.cycle))

    def for_worker(self, seconds_spent: float) -> dict[str, Any]:
        options, limits, steps = self.options, self.limits, self.steps
        files = list(self.layout.kinds)
        reads = sum(step.op == "read" for step in steps)
        return {
            "targets": [
                {"directory": raw_path(path), "cells": f"{cell(self.survey.host)},{cell(name)}"}
                for path, name in zip(self.targets, options.targets or ["."], strict=True)
            ],
            "files": [asdict(kind) for kind in self.layout.kinds.values()],
            "steps": [
                {
                    "file": files.index((step.op, step.size)),
                    "concurrency": step.concurrency,
                    "memory_time": nanoseconds(_MEMORY_LATENCY + step.size / _MEMORY_BYTES_PER_SECOND),
                    "cells": f"{step.concurrency},{options.api},{options.cache},,",
                }
                for step in steps
            ],
            "cycle": [steps.index(step) for step in self.cycle],
            "cycles": limits.rounds,
            "bypass": self.bypass,
            "back_to_back": options.back_to_back,
            "interval": nanoseconds(options.interval),
            "duration": nanoseconds(max(limits.duration - seconds_spent, 0)),
            "max_bytes": limits.max_bytes,
            "timeout": nanoseconds(limits.timeout),
            "fill_time": nanoseconds(min(limits.duration * _FILL_SHARE / max(reads, 1), _LONGEST_FILL)),
            "output": {
                "path": raw_path(self.out),
                "replace": self.survey.out != "nothing",
                "gzip": self.out.suffix.lower() == ".gz",
                "header": header_text(self.settings),
            },
        }

    def fraction_done(self, n: int, bytes_moved: int, seconds: float) -> float:
        limits = self.limits
        requests = (limits.rounds or 0) * sum(step.concurrency for step in self.cycle)
        shares = (n / requests if requests else 0, bytes_moved / limits.max_bytes, seconds / limits.duration)
        return min(max(shares), 1.0)
