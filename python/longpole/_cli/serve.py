import signal
import socket
import sys
from contextlib import suppress
from typing import Any

import click

from longpole._cli.flags import flags
from longpole._cli.output import Output, with_output
from longpole._dashboard.options import ServeOptions

EXAMPLES = """\b
Examples:
  longpole serve
  longpole serve --store /project/monitoring --port 9000"""


@click.command("serve", epilog=EXAMPLES)
@flags(ServeOptions)
@with_output
def command(output: Output, **options: Any) -> None:
    """Serve the dashboard on this machine's loopback address, until Ctrl-C.

    It only reads the store, and only for those who have the token in the address that it prints.
    To keep one token across restarts, set LONGPOLE_TOKEN.
    """
    from longpole._dashboard.server import serve

    if sys.stderr.isatty():
        click.echo("Reading the store...", err=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), serve(**options) as dashboard:
        tunnel = f"ssh -N -L {dashboard.port}:127.0.0.1:{dashboard.port} {socket.gethostname()}"
        text = (
            f"The dashboard of {dashboard.store} is at\n\n  {dashboard.url}\n\n"
            f"From another machine, first run: {tunnel}\nStop it with Ctrl-C."
        )
        output.answer(dashboard, lambda _: text)
        dashboard.wait()
