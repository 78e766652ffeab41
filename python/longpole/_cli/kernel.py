import signal
import sys
from typing import Any

import click

from longpole._cli.flags import argument, flags
from longpole._cli.output import Output, with_output
from longpole._features.monitor.options import ConfigOptions, KernelOptions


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
@flags(ConfigOptions)
@with_output
def list_command(output: Output, **options: Any) -> None:
    """Say which kernels there are, and which of their programs are on the PATH."""
    from longpole._features.monitor.run_kernel import list_kernels
    from longpole._features.monitor.text import of_kernels

    output.answer(list_kernels(**options), of_kernels)


@command.command(
    "run",
    epilog="""\b
Examples:
  longpole kernel run probe metadata --dir /scratch/me --quick
  longpole kernel run hpcc --scheduler slurm --nodes 2 --ranks 64 --wait
  longpole kernel run ior --dir /scratch/me --parameter api=mpiio --repeat 10 --note "before the patch\"""",
)
@argument("name", "KERNEL...")
@flags(KernelOptions)
@with_output
def run_command(output: Output, **options: Any) -> None:
    """Run each KERNEL now, check its answer, and store the run. Exits with 1 if a run fails.

    It needs no configuration, and takes modules, partition and directories from one if there is.
    """
    from longpole._features.monitor.run_kernel import run_kernel
    from longpole._features.monitor.text import of_runs, print_job

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it too cancels the jobs
    signal.signal(signal.SIGINT, signal.default_int_handler)  # which a script's background jobs ignore
    result = run_kernel(progress=print_job, **options)
    output.answer(result, of_runs)
    if any(run.status == "failed" for run in result.runs):
        sys.exit(1)
