"""Makes the runs of a series, each only once, and merges them."""

import json
import os
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import msgspec

from longpole import _native
from longpole._base.errors import LongpoleError
from longpole._base.units import format_value
from longpole._base.wording import counted
from longpole._features.show.throttling import ThrottledRun
from longpole._features.trace.throttle.options import Throttle
from longpole._features.trace.throttle.series import Series
from longpole._features.trace.throttle.survey import Survey, Task
from longpole._worker.trace_jobs import ThrottledTask

_STDIN, _STDERR = 0, 2
_LOSSES = {"lost_hosts", "lost_records"}
_WHY_LOST = "Is a host down, or its spool full? --spool DIR names a folder with more room."


class Recorder(Protocol):
    def __call__(self, out: Path, *, throttle: ThrottledTask | None) -> bool: ...


class Merged(msgspec.Struct, frozen=True):
    barriers: int
    differences: int
    refuted: int
    contended: int
    unexplained: list[str]


class _Checked(msgspec.Struct, frozen=True):
    holds: int
    seconds: float
    exit_code: int
    gaps: list[str]


class Throttler:
    def __init__(
        self,
        series: Series,
        options: Throttle,
        record: Recorder,
        environment: Mapping[str, str] | None,
        say: Callable[[str], None],
    ) -> None:
        self._series, self._options, self._record = series, options, record
        self._environment, self._say = environment, say
        self._input_start: int | None = None
        with suppress(OSError):
            self._input_start = os.lseek(_STDIN, 0, os.SEEK_CUR)
        self.done: list[ThrottledRun] = []
        self.restless: list[str] = []
        """The tasks whose calls were let go while others were still busy."""
        self.survey = self._calibrate()

    def throttle(self, tasks: Sequence[Task], every: int) -> None:
        missing = [task for task in tasks if not self._series.place(task.label, every).exists()]
        if missing:
            least, most = self.survey.cost(missing, every, self._options.blocked_after)
            self._say(
                f"{counted(len(missing), 'throttled run')} to go, holding "
                f"{counted(sum(task.holds(every) for task in missing), 'call')}: "
                f"expect {format_value(least, 's')} to {format_value(most, 's')}."
            )
        if self._options.tasks == "all" and (alone := sum(task.is_alone for task in missing)):
            self._say(f"--throttle-nodes auto would spare at least {alone:,} of them.")
        spent = 0.0
        for number, task in enumerate(missing, 1):
            began = time.monotonic()
            self._throttle_one(task, every)
            spent += (took := time.monotonic() - began)
            left = spent / number * (len(missing) - number)
            outlook = f" About {format_value(left, 's')} to go." if left else ""
            self._say(
                f"Throttled {task.label} ({number} of {len(missing)}) in {format_value(took, 's')}.{outlook}"
            )
        for task in tasks:
            place = self._series.place(task.label, every)
            checked = _check(place)
            self.done.append(ThrottledRun(task.label, every, checked.holds, checked.seconds))
            self.restless += [task.label] * ("restless_nodes" in checked.gaps)

    def merge(self, anonymise: bool) -> Merged:
        series = self._series
        series.clear(series.merged)
        options = {
            "method": self._options.compute_from,
            "held_every_call": all(run.every == 1 for run in self.done[-1:]),
            "anonymise": anonymise,
        }
        throttled = [series.place(run.node, run.every) for run in self.done]
        merged = _native.merge_runs(series.base, throttled, series.merged, json.dumps(options))
        return msgspec.json.decode(merged, type=Merged)

    def _calibrate(self) -> Survey:
        if self._series.base.exists():
            self._say(f"Going on with the runs in {self._series.folder}.")
        else:
            trace = self._run(None)
            checked = _check(trace)
            # Later runs would differ from it, as if the program were not deterministic.
            if checked.exit_code == 0 and _LOSSES & set(checked.gaps):
                raise LongpoleError(f"records of the first run were lost. {_WHY_LOST}")
            trace.rename(self._series.base)
        return msgspec.json.decode(_native.survey_run(self._series.base), type=Survey)

    def _throttle_one(self, task: Task, every: int) -> None:
        limits = self.survey.limits(self._options.blocked_after)
        trace = self._run(ThrottledTask(task.name, every, limits))
        checked = _check(trace)
        if checked.exit_code != 0:
            advice = (
                f"If it timed out, hold fewer calls with --throttle-every. {self._resuming()}"
                if self._options.prepare
                else "Does it need its files reset, with --prepare?"
            )
            raise LongpoleError(
                f"with {task.label} throttled, the command ended with code {checked.exit_code}. {advice}"
            )
        if lost := {"lost_watchdog", *_LOSSES} & set(checked.gaps):
            what = "a watchdog stopped answering" if "lost_watchdog" in lost else "records were lost"
            raise LongpoleError(f"while {task.label} was throttled, {what}. {self._resuming()}")
        _native.compare_runs(self._series.base, trace)
        trace.rename(self._series.place(task.label, every))

    def _run(self, throttle: ThrottledTask | None) -> Path:
        self._series.clear(self._series.current)
        if prepare := self._options.prepare:
            nothing = subprocess.DEVNULL
            done = subprocess.run(prepare, shell=True, env=self._environment, stdin=nothing, stdout=_STDERR)
            if done.returncode != 0:
                raise LongpoleError(f"the --prepare command ended with code {done.returncode}.")
        if self._input_start is not None:
            os.lseek(_STDIN, self._input_start, os.SEEK_SET)
        if self._record(self._series.current, throttle=throttle):
            raise KeyboardInterrupt(f"interrupted. {self._resuming()}")
        return self._series.current

    def _resuming(self) -> str:
        return f"The same command goes on from the runs in {self._series.folder}."


def _check(trace: Path) -> _Checked:
    return msgspec.json.decode(_native.check_run(trace), type=_Checked)
