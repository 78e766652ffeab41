"""``serve``."""

import logging
import os
import re
import secrets
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from waitress import wasyncore
from waitress.server import create_server

from longpole._base.errors import InputError, LongpoleError
from longpole._base.options import takes
from longpole._base.results import Caveat, Result, internal
from longpole._dashboard.app import create_app
from longpole._dashboard.options import ServeOptions
from longpole._dashboard.site import Site
from longpole._dashboard.snapshot import open_store

HOST, USUAL_PORT = "127.0.0.1", 8737
KEEP_UP_SECONDS = 60


@dataclass(frozen=True, kw_only=True)
class Dashboard(Result):
    """A running server. ``close`` stops it, as does the end of a ``with`` block or of the process."""

    url: str
    """With the token."""
    port: int
    token: str
    store: str
    warnings: tuple[Caveat, ...]
    _thread: threading.Thread = internal()
    _stop: Callable[[], None] = internal()

    def wait(self) -> None:
        self._thread.join()

    def close(self) -> None:
        if self._thread.is_alive():
            self._stop()
            self.wait()

    def __enter__(self) -> "Dashboard":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@takes(ServeOptions)
def serve(options: ServeOptions) -> Dashboard:
    """Starts to serve the dashboard on this machine's loopback address, and returns.

    ``token`` defaults to LONGPOLE_TOKEN, or else to a new random one.
    """
    token = options.token or os.environ.get("LONGPOLE_TOKEN") or secrets.token_hex(24)
    if not re.fullmatch(r"[\w.~-]{8,}", token, re.ASCII):
        raise InputError("a token is at least 8 letters, digits or any of . _ ~ -. Check LONGPOLE_TOKEN.")
    opened = open_store(options.store)
    site = Site(opened)
    listener = _listen(options.port)
    port = listener.getsockname()[1]
    logging.getLogger("waitress.queue").setLevel(
        logging.ERROR
    )  # a browser's few requests at once are no news
    channels: dict[int, Any] = {}
    server: Any = create_server(
        create_app(site, token, port),
        channels,
        sockets=[listener],
        ident="longpole",
        max_request_body_size=1024,
    )

    stopped = threading.Event()

    def keep_up() -> None:
        """So that the first visitor of the day does not wait for a night's runs to be judged."""
        while not stopped.wait(KEEP_UP_SECONDS):
            with suppress(LongpoleError, OSError):  # the next page says why
                site.refresh()

    def stop() -> None:
        stopped.set()
        server.task_dispatcher.shutdown()
        server.trigger.pull_trigger(lambda: wasyncore.close_all(channels))

    thread = threading.Thread(target=server.run, name="longpole serve", daemon=True)
    thread.start()
    threading.Thread(target=keep_up, name="longpole judge", daemon=True).start()
    return Dashboard(
        url=f"http://{HOST}:{port}/?token={token}",
        port=port,
        token=token,
        store=str(opened.path),
        warnings=tuple(site.snapshot.warnings),
        _thread=thread,
        _stop=stop,
    )


def _listen(port: int | None) -> socket.socket:
    if port is not None and not 0 <= port < 2**16:
        raise InputError(f"a port is from 0 to 65535, not {port}.")
    try:
        return socket.create_server((HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        cause = os.strerror(error.errno or 0).lower()
        raise LongpoleError(f"cannot listen on port {port}: {cause}. --port 0 takes a free one.") from error
