"""One run of a command, from checking the arguments to the saved trace."""

import os
import shlex
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from longpole._base.errors import InputError, LongpoleError
from longpole._base.files import StrPath
from longpole._features.trace import places
from longpole._features.trace.command import Command
from longpole._process.signals import catch_stop_signals
from longpole._worker.protocol import Job
from longpole._worker.trace_jobs import RecoverTrace, RemoveSpools, SaveTrace, StartTrace, ThrottledTask
from longpole._worker.worker import WORKER, TraceWorker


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
    throttle: ThrottledTask | None = None,
    keep_spool: bool = True,
) -> bool:
    """Returns whether a signal came meanwhile.

    Unless ``keep_spool`` is off, records that were not packed stay for ``finish``.
    """
    if isinstance(command, str) or not command:
        raise InputError("the command must be a list of words, such as ['mpirun', '-n', '4', './app'].")
    argv = [os.fspath(word) for word in command]
    folder, prefix = Path(out).absolute(), places.spool_prefix(Path(spool).absolute())
    places.check_out(folder, force)
    own_spool = Path(f"{prefix}{os.uname().nodename}")
    advice = _how_to_finish(own_spool, folder, force)
    wanted = [Path(path).resolve() for path in ([only] if isinstance(only, str | os.PathLike) else only)]
    words, running = [_printable(word) for word in argv], Command(argv)
    start = StartTrace(prefix, words, wanted, Path.cwd(), anonymise, throttle, advice if keep_spool else None)
    with ExitStack() as stack:
        stop = stack.enter_context(catch_stop_signals(running.pass_on, even_if_ignored=()))
        if not keep_spool:
            stack.callback(shutil.rmtree, own_spool, ignore_errors=True)
        library = stack.enter_context(places.interposer(prefix.parent))
        worker = stack.enter_context(closing(TraceWorker()))
        with _explaining("cannot start tracing"):
            to_reach_head = worker.run(start)
        variables = _variables(os.environ if environment is None else environment, library, prefix)
        end = running.run(variables | to_reach_head, stdout)
        failure = f"the command ended with code {end.exit_code}, but its trace was not saved"
        with _explaining(failure, lambda: f" {advice}" if keep_spool and own_spool.exists() else ""):
            worker.run(end)
            with running.interruptible():
                _save(worker, SaveTrace, folder, force)
    return bool(stop.name)


def finish(spool: StrPath, out: StrPath, anonymise: bool, force: bool) -> None:
    if not Path(spool, "journal").is_file():
        raise InputError(f"{os.fspath(spool)} is no spool. Name the folder longpole-trace-* that trace left.")
    folder = Path(out).absolute()
    places.check_out(folder, force)
    with closing(TraceWorker()) as worker, _explaining(f"cannot finish {os.fspath(spool)}"):
        _save(worker, lambda into: RecoverTrace(into, Path(spool).resolve(), anonymise), folder, force)


def _save(worker: TraceWorker, job: Callable[[Path], Job[None]], out: Path, force: bool) -> None:
    try:
        with places.replacing_trace(out, force) as folder:
            worker.run(job(folder))
    except BaseException:
        worker.ask_to_stop()  # or it would take longpole for killed, and say so
        raise
    with suppress(LongpoleError):  # The trace is saved, even if its spools stay.
        worker.run(RemoveSpools())


@contextmanager
def _explaining(failure: str, advice: Callable[[], str] = str) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise KeyboardInterrupt(f"{failure}: interrupted.{advice()}") from None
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
