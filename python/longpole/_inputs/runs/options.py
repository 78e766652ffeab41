"""What a user can say about files that do not say it themselves."""

from dataclasses import dataclass
from typing import Literal, get_args

from longpole._base.errors import InputError
from longpole._base.runs import Better

DateOrder = Literal["dmy", "mdy", "ymd"]


@dataclass(frozen=True)
class ReadOptions:
    tool: str | None = None
    """Whose output it is, or "table". None recognises it."""
    time_zone: str | None = None
    """Of the times that name none. None is this machine's."""
    date_order: DateOrder | None = None
    columns: tuple[str, ...] = ()
    """The columns of a table that are metrics, by name or by number from 1."""
    time_column: str | None = None
    unit: str | None = None
    better: Better | None = None
    decimal: str | None = None

    def check(self) -> None:
        choices = {"date_order": get_args(DateOrder), "better": get_args(Better), "decimal": (".", ",")}
        for name, allowed in choices.items():
            if (given := getattr(self, name)) not in (None, *allowed):
                raise InputError(
                    f'--{name.replace("_", "-")} is {" or ".join(map(repr, allowed))}, not "{given}".'
                )
