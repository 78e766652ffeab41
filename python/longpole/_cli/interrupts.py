"""Makes Ctrl-C end a command promptly, wherever it is.

Python raises KeyboardInterrupt only between its own instructions, so never during a long native call. A
thread that hears of every SIGINT ends the process in that case. Code that must clean up first, as a probe
does, has a handler of its own meanwhile, and is left to it.
"""

import atexit
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

# Half a second in short waits, so that a pause of the whole process counts only once.
_WAITS = (0.05,) * 10
_SHOW_CURSOR = "\033[?25h"

_interrupted = threading.Event()
_main_answered = threading.Event()


@contextmanager
def ending_on_interrupt() -> Iterator[None]:
    """For the whole life of the process."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    signal.signal(signal.SIGURG, lambda *_: _main_answered.set())
    sys.unraisablehook = _on_unraisable
    with suppress(RuntimeError):  # Login nodes limit each user's threads.
        threading.Thread(target=_listen, args=(reader,), daemon=True).start()
    try:
        yield
    finally:
        if _raises():
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's own shutdown would print a traceback.


def was_interrupted() -> bool:
    """Libraries turn a KeyboardInterrupt into other errors, as numpy does while it loads."""
    return _interrupted.wait(0.05)  # The thread may not have had its turn yet.


def exit_interrupted(message: str = "") -> NoReturn:
    """Removes temporary files, but waits neither for native threads nor for memory to be freed."""
    try:
        # A progress bar hides the cursor.
        os.write(2, os.fsencode(f"{_SHOW_CURSOR * os.isatty(2)}error: {message or 'interrupted.'}\n"))
        atexit._run_exitfuncs()  # noqa: SLF001, since there is no public way
    finally:
        os._exit(1)


def _listen(reader: int) -> None:
    while number := os.read(reader, 1):
        if number[0] == signal.SIGINT and _raises():
            _interrupted.set()
            if not _main_answers() and _raises():
                exit_interrupted()


def _raises() -> bool:
    return signal.getsignal(signal.SIGINT) is signal.default_int_handler


def _main_answers() -> bool:
    """If it runs one signal's handler, it has run SIGINT's too, and may take its time to clean up."""
    _main_answered.clear()
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGURG)
    return any(map(_main_answered.wait, _WAITS))


def _on_unraisable(error: "sys.UnraisableHookArgs") -> None:
    """Python prints and drops what a destructor raises."""
    if isinstance(error.exc_value, KeyboardInterrupt):
        threading.Timer(0.01, os.kill, (os.getpid(), signal.SIGINT)).start()
    elif not was_interrupted():
        sys.__unraisablehook__(error)
