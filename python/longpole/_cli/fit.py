from typing import Any

import click

from longpole._cli import analysis
from longpole._cli.output import output_options
from longpole._cli.store_options import samples_of, selection_options, store_option
from longpole._models.families import NAMES

EXAMPLES = """\b
Examples:
  longpole fit samples.csv --report fit.html
  longpole fit job_clat.*.log --model splice
  longpole fit busy.csv --per-round --baseline quiet.csv
  longpole fit --file-system /scratch/me --since 30d"""


@click.command("fit", epilog=EXAMPLES)
@click.argument("files", metavar="[FILE]...", nargs=-1)
@click.option("--model", type=click.Choice(list(NAMES)), multiple=True, help="Fit only this one. Repeatable.")
@analysis.input_options
@analysis.model_options
@click.option(
    "--return-period",
    "return_periods",
    type=float,
    multiple=True,
    default=(10, 100, 1000),
    metavar="T",
    help="Give the GEV level that one sample in T exceeds. Repeatable.  [default: 10, 100, 1000]",
)
@click.option(
    "--baseline", metavar="FILE", multiple=True, help="A quiet run, for the congestion factor. Repeatable."
)
@click.option("--save", metavar="MODEL.json", help="Save the model, for longpole score.")
@store_option
@selection_options
@analysis.report_option
@output_options
def command(
    files: tuple[str, ...],
    baseline: tuple[str, ...],
    save: str | None,
    report: str | None,
    force: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Fit and rank models of the response times in FILE.

    FILE holds longpole's samples, an fio, IOR or Darshan log, or any table; - is standard input. Unlike
    requests, such as reads and writes, are fitted apart. Without FILE, the options from --store on choose
    recorded probes, whose samples are fitted together.
    """
    from longpole._base.outputs import MODEL, REPORT, check_outputs
    from longpole._features.fit.run import fit
    from longpole._features.fit.text import summary

    check_outputs({MODEL: save, REPORT: report}, files + baseline, force)
    data = samples_of(files, options.pop("store"), options.pop("selection"))
    result = fit(data, baseline=baseline or None, **options)
    analysis.answer(result, summary(result), report, as_json, force)
    if save:
        click.echo(f"Model: {result.save(save, force=force)}", err=True)
