from functools import partial
from typing import Any

import click

from longpole._cli.flags import flags
from longpole._cli.output import Output, with_output
from longpole._features.monitor.options import InitOptions

EXAMPLES = """\b
Examples:
  longpole init
  longpole init --dir /scratch/me --dir /projects/ours --partition batch --account ours"""


@click.command("init", epilog=EXAMPLES)
@flags(InitOptions)
@with_output
def command(output: Output, **options: Any) -> None:
    """Write a commented configuration from the scheduler, modules, directories and programs found here.

    It submits nothing. Load the modules of the benchmarks that you want first.
    """
    from longpole._features.monitor.init import init
    from longpole._features.monitor.text import of_init

    output.answer(init(**options), partial(of_init, named="config" in options))
