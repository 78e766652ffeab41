"""The shell script of a job. Only the ``setup`` lines are code; all else that a user wrote stays text."""

import os
import shlex
import sys
from pathlib import Path

from longpole._monitor.jobs.job import SCRIPT, Job

# cron starts no login shell, so the function is not there yet. The profile may reset the PATH.
_FIND_MODULE = """\
if ! type module >/dev/null 2>&1; then
    given_path=$PATH
    . /etc/profile
    PATH=$given_path:$PATH
fi"""


def write_script(job: Job) -> Path:
    resource = job.plan.resource
    lines = ["#!/bin/bash", f"cd {shlex.quote(str(job.folder))} || exit"]
    if resource.modules or any("module" in line for line in resource.setup):
        lines.append(_FIND_MODULE)
    lines += [f"module load {shlex.quote(name)} || exit" for name in resource.modules]
    lines += [f"{{ {line}\n}} || exit" for line in resource.setup if line.strip()]
    lines.append(f"exec {shlex.join([*python(), 'longpole._monitor.jobs.on_node', str(job.folder)])}\n")
    path = job.folder / SCRIPT
    path.write_bytes(os.fsencode("\n".join(lines)))
    return path


def python() -> list[str]:
    """Runs a module with this Python. Unless it needs them too, it ignores the variables that modules set."""
    needs_variables = "PYTHONPATH" in os.environ or "PYTHONHOME" in os.environ
    return [sys.executable, *([] if needs_variables else ["-E"]), "-m"]
