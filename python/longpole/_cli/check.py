import sys
from typing import Any

import click

from longpole._cli.flags import argument, flags
from longpole._cli.output import Output, with_output
from longpole._cli.progress import probe_progress
from longpole._features.check.options import CheckOptions

EXAMPLES = """\b
Examples:
  longpole check /scratch/$USER
  longpole check /scratch/$USER --duration 5m --slowest-of 4096 --report scratch.html
  longpole check /scratch/$USER --launcher "srun -N2 -n2" --slowest-of 2048 --nodes 16
  longpole check /scratch/$USER --read-from /scratch/$USER/inputs"""


@click.command("check", epilog=EXAMPLES)
@argument("directory", "DIR")
@flags(CheckOptions)
@with_output
def command(output: Output, **options: Any) -> None:
    """Measure the file system that holds DIR, and predict the slowest of N requests.

    It times writes and reads past the caches, with more and more at once. It measures N itself if the
    budgets allow, and otherwise finds the storage's limit and predicts from that. It works in a directory
    of its own, and removes that afterwards.
    """
    from longpole._features.check.run import check
    from longpole._features.check.text import summary

    with probe_progress("Checking") as progress:
        result = check(progress=progress, **options)
    output.answer(result, summary)
    if not result.report:
        sys.exit(1)
