from typing import Any

import click

from longpole._base.outputs import MODEL
from longpole._cli.completing import completer
from longpole._cli.flags import argument, flags
from longpole._cli.output import ReportOutput, with_report
from longpole._cli.stored_samples import Stored
from longpole._features.fit.options import FitOptions

EXAMPLES = """\b
Examples:
  longpole fit samples.csv --report fit.html
  longpole fit job_clat.*.log --model splice
  longpole fit busy.csv --per-round --baseline quiet.csv
  longpole fit --file-system /scratch/me --since 30d"""


@click.command("fit", epilog=EXAMPLES)
@argument("files", "[FILE]...")
@flags(FitOptions)
@click.option(
    "--save",
    metavar="MODEL.json",
    shell_complete=completer("FILE"),
    help="Save the model, for longpole score.",
)
@flags(Stored, into="stored")
@with_report
def command(
    files: tuple[str, ...], save: str | None, stored: Stored, output: ReportOutput, **options: Any
) -> None:
    """Fit and rank models of the response times in FILE.

    FILE holds longpole's samples, an fio, IOR or Darshan log, or any table; - is standard input. Unlike
    requests, such as reads and writes, are fitted apart. Without FILE, the options from --store on choose
    recorded probes, whose samples are fitted together.
    """
    from longpole._features.fit.run import fit
    from longpole._features.fit.text import summary

    output.check([*files, *options.get("baseline", ())], {MODEL: save})
    result = fit(stored.or_files(files), **options)
    output.answer(result, summary)
    if save:
        click.echo(f"Model: {result.save(save, force=output.force)}", err=True)
