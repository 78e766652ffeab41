"""longpole kernel"""

import shlex
import signal
import sys
from typing import TYPE_CHECKING, Any

import click

from longpole._cli.monitor_options import config_option, print_job
from longpole._cli.output import output_options, print_json, print_warnings, table, wrap
from longpole._cli.store_options import PAIRS, store_option

if TYPE_CHECKING:
    from longpole._base.runs import Run
    from longpole._features.monitor.running import KernelRuns

_MOST_METRICS = 24


@click.group(
    "kernel",
    epilog="""\b
Examples:
  longpole kernel list --json
  longpole kernel run probe --dir /scratch/me --quick""",
)
def command() -> None:
    """List the application kernels, or run one and store the result."""


@command.command("list", epilog="\b\nExample:\n  longpole kernel list")
@config_option
@output_options
def list_command(config: str | None, as_json: bool) -> None:
    """Say which kernels there are, and which of their programs are on the PATH."""
    from longpole._features.monitor.running import list_kernels

    result = list_kernels(config=config)
    if as_json:
        return print_json(result)
    rows = [("kernel", "program", "measures")]
    for kernel in result.kernels:
        program = (
            str(kernel.program or "built in") if kernel.available else f"not found: {kernel.programs[0]}"
        )
        rows.append((kernel.name, program, kernel.summary))
    click.echo(table(rows, "<<<", indent=0))


@command.command(
    "run",
    epilog="""\b
Examples:
  longpole kernel run probe metadata --dir /scratch/me --quick
  longpole kernel run hpcc --scheduler slurm --nodes 2 --ranks 64 --wait
  longpole kernel run ior --dir /scratch/me --parameter api=mpiio --repeat 10 --note "before the patch\"""",
)
@click.argument("name", metavar="KERNEL...", nargs=-1, required=True)
@click.option(
    "--dir", "directories", multiple=True, metavar="DIR", help="Work here. Repeatable: each is a series."
)
@click.option("--nodes", default=1, show_default=True, metavar="N", help="Run on this many nodes.")
@click.option("--ranks", type=int, metavar="N", help="On all nodes together.  [default: one for each node]")
@click.option("--quick", is_flag=True, help="Use an input that takes seconds.")
@click.option("--parameter", "parameters", help="Set a parameter. Repeatable.", **PAIRS)
@click.option("--program", metavar="PATH", help="The executable or its folder, if it is not on the PATH.")
@click.option("--launcher", metavar="COMMAND", help="What starts the ranks.  [default: srun or mpirun]")
@click.option("--time-limit", metavar="TIME", help="Give up after this long.  [default: 30m, or 5m if quick]")
@click.option("--max-bytes", metavar="SIZE", help="Keep no more than this in the directory.")
@click.option(
    "--scheduler",
    type=click.Choice(["local", "slurm"]),
    help="What runs the job.  [default: the configuration's, or local]",
)
@click.option(
    "--resource", metavar="NAME", help="Which of the configuration's, or the name to store runs under."
)
@click.option("--partition", metavar="NAME", help="Slurm's partition.")
@click.option("--account", metavar="NAME", help="Slurm's account.")
@click.option("--repeat", default=1, metavar="N", help="Run this many times.")
@click.option("--note", metavar="TEXT", help="Attach this to each run.")
@click.option("--wait", is_flag=True, help="Wait for Slurm's jobs. Local ones are always waited for.")
@config_option
@store_option
@output_options
def run_command(name: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Run each KERNEL now, check its answer, and store the run. Exits with 1 if a run fails.

    It needs no configuration, and takes modules, partition and directories from one if there is.
    """
    from longpole._features.monitor.running import run_kernel

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it too cancels the jobs
    signal.signal(signal.SIGINT, signal.default_int_handler)  # which a script's background jobs ignore
    result = run_kernel(name, progress=print_job, **options)
    if as_json:
        print_json(result)
    else:
        click.echo(_summary(result))
    print_warnings(result.warnings)
    if any(run.status == "failed" for run in result.runs):
        sys.exit(1)


def _summary(result: "KernelRuns") -> str:
    from longpole._base.wording import counted

    latest = {run.subject: run for run in result.runs}
    parts = [_described(run) for run in latest.values()]
    if result.runs:
        parts.append(f"{counted(len(result.runs), 'run')} stored in {result.store}")
    if unfinished := [job for job in result.jobs if job.run is None]:
        numbers = ", ".join(str(job.number) for job in unfinished)
        parts.append(
            f"Submitted as {numbers}. To collect: longpole tick --store {shlex.quote(str(result.store))}"
        )
    return "\n\n".join(parts)


def _described(run: "Run") -> str:
    from longpole._base.units import format_metric

    lines = [click.style(f"{run.subject}: {run.status}", bold=True) + f"  (run {run.id})"]
    if run.cause:
        lines.append(wrap(run.cause, indent=2))
    if rows := [(metric.name, format_metric(metric.value, metric.unit)) for metric in run.metrics]:
        lines.append(table([("metric", "value"), *rows[:_MOST_METRICS]], "<>"))
    if len(rows) > _MOST_METRICS:
        lines.append(f"  and {len(rows) - _MOST_METRICS} more, which longpole runs show lists")
    return "\n".join(lines)
