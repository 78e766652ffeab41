from typing import Any

import click

from longpole._cli.flags import argument, flags
from longpole._cli.output import Output, with_output
from longpole._features.import_runs.options import ImportOptions

EXAMPLES = """\b
Examples:
  longpole import results/ --resource frontier --time-zone America/New_York
  longpole import ior.out --dry-run --json
  longpole import nightly.csv --unit MiB/s"""


@click.command("import", epilog=EXAMPLES)
@argument("files", "FILE...")
@flags(ImportOptions)
@with_output
def command(files: tuple[str, ...], output: Output, **options: Any) -> None:
    """Record the runs in each FILE or folder. Importing a run again adds nothing.

    FILE is the output of IOR, mdtest, IO500, fio, elbencho, ioping, warp, DLIO, ReFrame, HPCC, HPL, NCCL,
    NPB, IMB, OSU, NAMD, NWChem, LAMMPS or GROMACS, or a table of time and value. It may be compressed,
    and - is standard input.
    """
    from longpole._features.import_runs.run import import_runs
    from longpole._features.import_runs.text import summary

    output.answer(import_runs(files, **options), summary)
