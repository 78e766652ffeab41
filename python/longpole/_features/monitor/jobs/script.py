"""The shell script of a job. Only the ``setup`` lines are code; all else that a user wrote stays text.

It goes to the scheduler through a pipe. As a file in the store it could be read, or replaced.
"""

import os
import shlex
import sys

from longpole._features.monitor.jobs.job import NOT_RUN, Job

_CHECK_FOLDER = f"""\
if [ -z "$(command -p find . -prune -user "$UID" ! -perm /022)" ]; then
    echo "{NOT_RUN}" >&2
    exit 1
fi"""
# cron starts no login shell, so the function is not there yet. The profile may reset the PATH.
_FIND_MODULE = """\
if ! type module >/dev/null 2>&1; then
    given_path=$PATH
    . /etc/profile
    PATH=$given_path:$PATH
fi"""


def script_of(job: Job) -> bytes:
    resource = job.spec.resource
    lines = ["#!/bin/bash", f"cd {shlex.quote(str(job.folder))} || exit", _CHECK_FOLDER]
    if resource.modules or any("module" in line for line in resource.setup):
        lines.append(_FIND_MODULE)
    lines += [f"module load {shlex.quote(name)} || exit" for name in resource.modules]
    lines += [f"{{ {line}\n}} || exit" for line in resource.setup if line.strip()]
    lines.append("cd /")
    lines.append(
        f"exec {shlex.join([*python(), 'longpole._features.monitor.jobs.on_node', str(job.folder)])}\n"
    )
    return os.fsencode("\n".join(lines))


def python() -> list[str]:
    """Runs a module with this Python. Start it in /, since it would import from its working directory.

    Unless it needs them too, it ignores the variables that modules set.
    """
    needs_variables = "PYTHONPATH" in os.environ or "PYTHONHOME" in os.environ
    return [sys.executable, *([] if needs_variables else ["-E"]), "-m"]
