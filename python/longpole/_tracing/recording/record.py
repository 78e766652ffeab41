"""One run of a command, from checking the arguments to the saved trace."""

import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from longpole._base.errors import InputError
from longpole._base.files import StrPath
from longpole._launch.worker import WORKER
from longpole._tracing.recording import places
from longpole._tracing.recording.command import Command
from longpole._tracing.recording.head import os_string, started_head


def record(
    command: Sequence[StrPath],
    out: StrPath,
    *,
    only: Sequence[StrPath] = (),
    anonymise: bool = False,
    spool: StrPath = "/tmp",
    force: bool = False,
    environment: Mapping[str, str] | None = None,
    stdout: IO[Any] | None = None,
    throttle: Mapping[str, Any] | None = None,
) -> bool:
    """Returns whether a signal came meanwhile. ``throttle`` is the watchdog's plan."""
    if isinstance(command, str) or not command:
        raise InputError("the command must be a list of words, such as ['mpirun', '-n', '4', './app'].")
    argv = [os.fspath(word) for word in command]
    folder, prefix = Path(out).absolute(), places.spool_prefix(Path(spool).absolute())
    places.check_out(folder, force)
    wanted = [only] if isinstance(only, str | os.PathLike) else only
    scope = {"only": [os_string(Path(path).resolve()) for path in wanted], "home": os_string(Path.cwd())}
    plan = {"out": os_string(folder), "spool": os_string(prefix), "scope": scope, "anonymise": anonymise}
    running = Command(argv)
    with (
        running.taking_our_signals(),
        places.interposer(prefix.parent) as library,
        started_head({**plan, "throttle": throttle}) as head,
    ):
        variables = _variables(os.environ if environment is None else environment, library, prefix)
        started = time.time()
        outcome = running.run(variables | head.variables, stdout)
        places.clear_out(folder)
        words = [os.fsencode(word).decode(errors="backslashreplace") for word in argv]
        run = {"command": words, "exit_code": outcome.exit_code, "started": started, "anonymised": False}
        head.save({"run": run, "root": {"pid": outcome.pid, "start": outcome.start, "end": outcome.end}})
    return running.was_signalled


def _variables(given: Mapping[str, str], interposer: Path, spool: Path) -> dict[str, str]:
    def extended(name: str, addition: str) -> dict[str, str]:
        return {name: ":".join(filter(None, [given.get(name), addition]))}

    return {
        **{name: value for name, value in given.items() if not name.startswith("LONGPOLE_TRACE_")},
        # Last, so that the trace has what other preloaded tools really pass on.
        **extended("LD_PRELOAD", str(interposer)),
        # AddressSanitizer otherwise refuses to run behind any preloaded library.
        **extended("ASAN_OPTIONS", "verify_asan_link_order=0"),
        "LONGPOLE_TRACE_SPOOL": str(spool),
        "LONGPOLE_TRACE_WORKER": str(WORKER),
    }
