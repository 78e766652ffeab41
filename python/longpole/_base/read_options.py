"""What a user can say about files that do not say it themselves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from longpole._base.arguments import as_list
from longpole._base.options import Options, option, repeatable
from longpole._base.runs import Better
from longpole._base.units import UNITS

DateOrder = Literal["dmy", "mdy", "ymd"]


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Options):
    tool: str | None = option("NAME", "The tool that wrote the files, or table.  [default: recognised]")
    time_zone: str | None = option(
        "ZONE", "The zone of times that name none, such as UTC.  [default: this machine's]"
    )
    date_order: DateOrder | None = option(get_args(DateOrder), "How to read dates like 01/02/03.")
    columns: Sequence[str] = repeatable(
        "C", "A table's column to read.  [default: all]", flag="--column", check=as_list
    )
    time_column: str | None = option("C", "A table's column of dates.  [default: recognised]")
    unit: str | None = option("U", "The unit of a table's columns that state none.", words=UNITS)
    better: Better | None = option(get_args(Better), "Which way a table's values improve.")
    decimal: str | None = option((".", ","), "A table's decimal mark.")
