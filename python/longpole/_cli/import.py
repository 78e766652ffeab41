from typing import Any

import click

from longpole._cli.output import output_options, print_json, print_warnings
from longpole._cli.read_options import read_options
from longpole._cli.store_options import PAIRS, store_option

EXAMPLES = """\b
Examples:
  longpole import results/ --resource frontier --time-zone America/New_York
  longpole import ior.out --dry-run --json
  longpole import nightly.csv --unit MiB/s"""


@click.command("import", epilog=EXAMPLES)
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@store_option
@click.option("--dry-run", is_flag=True, help="Show what would be recorded, and record nothing.")
@click.option("--force", is_flag=True, help="Replace the runs that are stored, to correct an option.")
@click.option("--kernel", metavar="NAME", help="What was run.  [default: the tool, or a table's file name]")
@click.option("--resource", metavar="NAME", help="The cluster that it ran on.")
@click.option("--file-system", metavar="NAME", help="What it tested.  [default: the top of its path]")
@click.option("--nodes", type=int, metavar="N", help="How many nodes it ran on.")
@click.option("--ranks", type=int, metavar="N", help="How many ranks it had.")
@click.option("--parameter", "parameters", help="Set a parameter; NAME= drops one. Repeatable.", **PAIRS)
@click.option("--environment", help="Add to the runs' environment. Repeatable.", **PAIRS)
@click.option("--time", metavar="TIME", help="The date of runs that have none.  [default: their file's]")
@click.option("--peak-gflops", type=float, metavar="G", help="One rank's peak, for HPL's efficiency.")
@read_options
@output_options
def command(files: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Record the runs in each FILE or folder. Importing a run again adds nothing.

    FILE is the output of IOR, mdtest, IO500, fio, elbencho, ioping, warp, DLIO, ReFrame, HPCC, HPL, NCCL,
    NPB, IMB, OSU, NAMD, NWChem, LAMMPS or GROMACS, or a table of time and value. It may be compressed,
    and - is standard input.
    """
    from longpole._cli.terminal import print_blocks
    from longpole._features.import_runs.run import import_runs
    from longpole._features.import_runs.text import summary

    result = import_runs(files, **options)
    if as_json:
        print_json(result)
    else:
        print_blocks(summary(result))
    print_warnings(result.warnings)
