from dataclasses import fields
from functools import partial
from typing import Any

import click

from longpole._cli.completing import completer
from longpole._cli.flags import argument, flags
from longpole._cli.output import Output, with_output
from longpole._cli.progress import probe_progress
from longpole._features.options import SelectionOptions
from longpole._features.probe.arguments import ProbeOptions, probe
from longpole._features.probe.result import Probe
from longpole._features.probe.text import summary

EXAMPLES = """\b
Examples:
  longpole probe /scratch/me --out lat.csv --size 1MiB --concurrency 8 --rounds 400
  longpole probe /scratch/me --out sweep.csv.gz --op write,read --size 512KiB..1GiB \\
      --interval 30s --duration 12h
  longpole probe /scratch/me --for run.trace --out needs.csv
  longpole probe /scratch/me --out mpi.csv --launcher "mpirun -np 64" --api mpiio,mpiio-collective"""


@click.command("probe", epilog=EXAMPLES)
@argument("directory", "DIR")
@flags(ProbeOptions)
@click.option(
    "--for",
    "trace",
    metavar="TRACE",
    shell_complete=completer("TRACE"),
    help="Measure the operations, sizes and concurrency that a forecast of this trace needs.",
)
@flags(SelectionOptions)
@with_output
def command(trace: str | None, output: Output, **options: Any) -> None:
    """Time reads and writes in DIR, and save every sample.

    A round is M requests that start together. With several operations, sizes or levels of
    concurrency, the combinations take turns. With none of --rounds, --duration and --max-bytes,
    the run ends after 1,000 rounds, a minute or 16 GiB. With only --duration, it writes at most
    64 GiB, spread over that time.

    The probe works in a directory of its own, and removes it afterwards.
    """
    if trace is None and "only" in options:
        raise click.UsageError("--only chooses among the files of a trace, so it needs --for.")
    with probe_progress("Probing") as progress:
        result = (
            probe(progress=progress, **options)
            if trace is None
            else _for(trace, progress=progress, **options)
        )
    output.answer(result, partial(summary, trace=trace, arguments=options))


def _for(trace: str, **options: Any) -> Probe:
    from longpole._features.forecast.probe_for import ProbeForOptions, probe_for

    for flag, field, _ in ProbeOptions.declared():
        if field.name in options.keys() - {taken.name for taken in fields(ProbeForOptions)}:
            raise click.UsageError(f"With --for the trace decides what to measure. Leave out {flag}.")
    cache = ",".join(options.pop("cache", ())) or None
    for name in options.keys() & {"stripe_count", "stripe_size"}:
        options[name] = ",".join(options[name])
    if "stripe_count" in options:
        options["stripe_count"] = click.INT.convert(options["stripe_count"], None, None)
    return probe_for(trace, cache=cache, **options)
