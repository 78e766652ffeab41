"""Tables of time and value: wide, with a column for each metric, or long, with a row for each."""

from longpole._formats.outputs.tables.rows import TABLE, read_table
from longpole._formats.outputs.tables.text import open_table

__all__ = ["TABLE", "open_table", "read_table"]
