"""The worker that waits beside the command, and then gathers and packs the records of every host."""

import json
import os
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from longpole._base.errors import LongpoleError
from longpole._launch.worker import WORKER, raw_path


def os_string(path: Path) -> dict[str, list[int]]:
    """As serde reads Rust's OsString."""
    return {"Unix": raw_path(path)}


class Head:
    def __init__(self, process: "subprocess.Popen[str]", plan: Mapping[str, Any]) -> None:
        assert process.stdin and process.stdout
        self._process = process
        with suppress(BrokenPipeError):
            print(json.dumps(plan), file=process.stdin, flush=True)
        if not (answer := process.stdout.readline()):
            raise self._failure("cannot start tracing", process.communicate()[1])
        self.variables: dict[str, str] = json.loads(answer)
        """What tells other hosts how to reach it."""

    def save(self, ending: Mapping[str, Any]) -> None:
        _, errors = self._process.communicate(json.dumps(ending) + "\n")
        if self._process.returncode != 0:
            code = ending["run"]["exit_code"]
            raise self._failure(
                f"the command ended with code {code}, but its trace could not be saved", errors
            )

    def _failure(self, what: str, errors: str) -> LongpoleError:
        cause = errors.strip().removeprefix(f"{WORKER.name}: ") or "the worker was killed"
        return LongpoleError(f"{what}: {cause}.")


@contextmanager
def started_head(plan: Mapping[str, Any]) -> Iterator[Head]:
    """Leaving the block without saving removes the records."""
    pipe = subprocess.PIPE
    # Its own session spares it what is aimed at the command's process group.
    with subprocess.Popen(
        [os.fspath(WORKER), "trace-head"],
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        text=True,
        errors="replace",
        start_new_session=True,
    ) as process:
        yield Head(process, plan)
