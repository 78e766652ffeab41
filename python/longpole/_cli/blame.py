import sys
from typing import Any

import click

from longpole._cli.flags import argument, flags
from longpole._cli.output import ReportOutput, with_report
from longpole._cli.stored_samples import Stored
from longpole._features.blame.options import BlameOptions

EXAMPLES = """\b
Examples:
  longpole blame samples.csv --report blame.html
  longpole blame job.darshan --by target"""


@click.command("blame", epilog=EXAMPLES)
@argument("files", "[FILE]...")
@flags(BlameOptions)
@click.option(
    "--fail-on-suspect", is_flag=True, help="Exit with 3 if there is a suspect, and 4 if it cannot tell."
)
@flags(Stored, into="stored")
@with_report
def command(
    files: tuple[str, ...], fail_on_suspect: bool, stored: Stored, output: ReportOutput, **options: Any
) -> None:
    """Name the targets and hosts in FILE that are slower than their peers, in the median or in the tail.

    FILE holds longpole's samples, a Darshan log, or any table with a column of targets or hosts.
    """
    from longpole._features.blame.run import blame
    from longpole._features.blame.text import summary

    output.check(files)
    result = blame(stored.or_files(files), **options)
    output.answer(result, summary)
    if fail_on_suspect:
        sys.exit(result.gate.exit_code)
