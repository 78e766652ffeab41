"""One run of a command, from checking the arguments to the saved trace."""

import os
import shlex
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from longpole._base.errors import InputError, LongpoleError
from longpole._base.files import StrPath
from longpole._features.trace import places
from longpole._features.trace.command import Command
from longpole._features.trace.head import TraceInterrupted, os_string, started_head
from longpole._worker.worker import WORKER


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
    keep_spool: bool = True,
) -> bool:
    """Returns whether a signal came meanwhile. ``throttle`` is the watchdog's plan.

    Unless ``keep_spool`` is off, records that were not packed stay for ``finish``.
    """
    if isinstance(command, str) or not command:
        raise InputError("the command must be a list of words, such as ['mpirun', '-n', '4', './app'].")
    argv = [os.fspath(word) for word in command]
    folder, prefix = Path(out).absolute(), places.spool_prefix(Path(spool).absolute())
    places.check_out(folder, force)
    own_spool = Path(f"{prefix}{os.uname().nodename}")
    advice = _how_to_finish(own_spool, folder, force)
    plan = {
        "spool": os_string(prefix),
        "beginning": _beginning(argv, only, anonymise),
        "throttle": throttle,
        "how_to_finish": advice if keep_spool else None,
    }
    running = Command(argv)
    with ExitStack() as stack:
        stack.enter_context(running.taking_our_signals())
        if not keep_spool:
            stack.callback(shutil.rmtree, own_spool, ignore_errors=True)
        library = stack.enter_context(places.interposer(prefix.parent))
        head = stack.enter_context(started_head("trace-head"))
        with _explaining("cannot start tracing"):
            to_reach_head = head.ask(plan)
        variables = _variables(os.environ if environment is None else environment, library, prefix)
        outcome = running.run(variables | to_reach_head, stdout)
        root = {"pid": outcome.pid, "start": outcome.start, "end": outcome.end}
        failure = f"the command ended with code {outcome.exit_code}, but its trace was not saved"
        with _explaining(failure, lambda: f" {advice}" if keep_spool and own_spool.exists() else ""):
            head.ask({"exit_code": outcome.exit_code, "root": root})
            with running.interruptible():
                head.save(folder, force)
    return running.was_signalled


def finish(spool: StrPath, out: StrPath, anonymise: bool, force: bool) -> None:
    if not Path(spool, "journal").is_file():
        raise InputError(f"{os.fspath(spool)} is no spool. Name the folder longpole-trace-* that trace left.")
    folder = Path(out).absolute()
    places.check_out(folder, force)
    with started_head("trace-recovery") as head, _explaining(f"cannot finish {os.fspath(spool)}"):
        head.save(folder, force, spool=os_string(Path(spool).resolve()), anonymise=anonymise)


def _beginning(argv: Sequence[str], only: Sequence[StrPath], anonymise: bool) -> dict[str, Any]:
    wanted = [only] if isinstance(only, str | os.PathLike) else only
    scope = {"only": [os_string(Path(path).resolve()) for path in wanted], "home": os_string(Path.cwd())}
    words = [_printable(word) for word in argv]
    run = {"command": words, "exit_code": None, "started": time.time(), "anonymised": False}
    return {"run": run, "scope": scope, "anonymise": anonymise}


@contextmanager
def _explaining(failure: str, advice: Callable[[], str] = str) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise TraceInterrupted(f"{failure}: interrupted.{advice()}") from None
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        raise LongpoleError(f"{failure}: {place}{error.strerror}.{advice()}") from error
    except LongpoleError as error:
        raise LongpoleError(f"{failure}: {str(error).removesuffix('.')}.{advice()}") from error


def _how_to_finish(spool: Path, out: Path, force: bool) -> str:
    words = ["longpole", "trace", "--finish", str(spool), "--out", str(out), *["--force"] * force]
    kept = f"Its records are kept on {os.uname().nodename}. To save them, as planned or with another --out:"
    return _printable(f"{kept}\n  {shlex.join(words)}")


def _printable(text: str) -> str:
    return os.fsencode(text).decode(errors="backslashreplace")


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
