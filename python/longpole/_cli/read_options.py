"""The options of every command that reads runs from files."""

import click

from longpole._cli.analysis import options

# They arrive under the names of ReadOptions' fields.
read_options = options(
    click.option("--tool", metavar="NAME", help="Whose output it is, or table.  [default: recognised]"),
    click.option(
        "--time-zone", metavar="ZONE", help="Of times that name none, such as UTC.  [default: this machine's]"
    ),
    click.option(
        "--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="How to read dates like 01/02/03."
    ),
    click.option(
        "--column",
        "columns",
        metavar="C",
        multiple=True,
        help="A table's column to read. Repeatable.  [default: all]",
    ),
    click.option("--time-column", metavar="C", help="A table's column of dates.  [default: recognised]"),
    click.option("--unit", metavar="U", help="The unit of a table's columns that state none."),
    click.option(
        "--better", type=click.Choice(["larger", "smaller"]), help="Which way a table's values improve."
    ),
    click.option("--decimal", type=click.Choice([".", ","]), help="A table's decimal mark."),
)
