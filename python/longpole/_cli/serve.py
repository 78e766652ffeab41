import signal
import socket
import sys
from contextlib import suppress

import click

from longpole._cli.output import output_options, print_json, print_warnings
from longpole._cli.store_options import store_option

EXAMPLES = """\b
Examples:
  longpole serve
  longpole serve --store /project/monitoring --port 9000"""


@click.command("serve", epilog=EXAMPLES)
@click.option("--port", type=int, metavar="N", help="0 is any free one.  [default: 8737, if it is free]")
@store_option
@output_options
def command(port: int | None, store: str | None, as_json: bool) -> None:
    """Serve the dashboard on this machine's loopback address, until Ctrl-C.

    It only reads the store, and only for those who have the token in the address that it prints.
    To keep one token across restarts, set LONGPOLE_TOKEN.
    """
    from longpole._dashboard.server import serve

    if sys.stderr.isatty():
        click.echo("Reading the store...", err=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), serve(store=store, port=port) as dashboard:
        if as_json:
            print_json(dashboard)
        else:
            tunnel = f"ssh -N -L {dashboard.port}:127.0.0.1:{dashboard.port} {socket.gethostname()}"
            click.echo(f"The dashboard of {dashboard.store} is at\n\n  {dashboard.url}\n")
            click.echo(f"From another machine, first run: {tunnel}\nStop it with Ctrl-C.")
        print_warnings(dashboard.warnings)
        dashboard.wait()
