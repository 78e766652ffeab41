"""The part of ``longpole trace`` that concerns throttling."""

import click

from longpole._cli.analysis import options
from longpole._features.trace.throttle.options import METHODS

throttle_options = options(
    click.option(
        "--throttle",
        is_flag=True,
        help="Run it again for each thread with I/O, delaying that I/O to see who waits. This finds "
        "dependencies of any kind. Each of the next seven options implies it.",
    ),
    click.option("--throttle-every", type=int, metavar="K", help="Delay only one call in K.  [default: 1]"),
    click.option(
        "--throttle-nodes",
        metavar="WHICH",
        help="all, auto to choose by their roles, a number, or names such as rank0,rank3.  [default: all]",
    ),
    click.option(
        "--prepare", metavar="COMMAND", help="A shell command that resets the files before each run."
    ),
    click.option(
        "--validate-on",
        multiple=True,
        metavar="DIR",
        help="Lower K until replays on this other storage stop changing. Repeatable.",
    ),
    click.option("--budget", metavar="TIME", help="Lower K no further if that would end after this long."),
    click.option(
        "--compute-from",
        type=click.Choice(METHODS),
        help="Take computation from the throttled run, or subtract waits.  [default: auto]",
    ),
    click.option(
        "--blocked-after",
        metavar="TIME",
        help="How long a silent thread may be computing.  [default: twice the longest in the first run]",
    ),
)
