"""Tables of time and value: wide, with a column for each metric, or long, with a row for each."""

from longpole._inputs.runs.table.rows import TABLE, read_table

__all__ = ["TABLE", "read_table"]
