"""Runs a request here and now. Whatever goes wrong becomes a failed run with its cause."""

import os
import socket
import tempfile
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path

from longpole._base.errors import LongpoleError
from longpole._base.runs import Entry, Run
from longpole._features.kernels.catalogue import find_program, resolve
from longpole._features.kernels.request import Request
from longpole._process.hangs import require_answer, with_timeout
from longpole._store.environment import capture


def execute(request: Request) -> Entry:
    """Call it once, on the allocation's first node, and on the main thread so that it can catch signals.

    Raises ``InputError`` only for a request that ``subject_of`` refuses.
    """
    kernel, case = resolve(request)
    began = datetime.now(timezone.utc)
    environment: dict[str, str] = {}
    timeout = case.hang_timeout
    try:
        directory = _directory(request.directory, timeout)
        require_answer(directory, timeout)
        program = with_timeout(lambda: find_program(request), f"The program of {kernel.name}", timeout)
        environment = with_timeout(lambda: capture(program, directory), directory, timeout)
        entry = kernel.run(replace(case, program=program or Path(), directory=directory))
    except (LongpoleError, OSError, KeyboardInterrupt) as error:
        cause = str(error) or "Stopped by SIGINT."
        entry = Entry(Run(kernel.name, "failed", (), case.subject, cause=cause[0].upper() + cause[1:]))
    run = replace(
        entry.run,
        subject=case.subject,
        time=began,
        node_list=entry.run.node_list or ((socket.gethostname(),) if case.nodes == 1 else ()),
        environment={**environment, **entry.run.environment},
        source=None,
    )
    return Entry(run, entry.files)


def _directory(given: str | None, timeout: float) -> Path:
    """A dollar sign stands for a variable only if no directory has it in its name."""
    if given is None:
        return Path(tempfile.gettempdir())
    if "$" in given and not with_timeout(Path(given).exists, given, timeout):
        given = os.path.expandvars(given)
    return Path(given).expanduser().absolute()
