"""Parquet files, of which only the wanted columns are read."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from longpole._base.errors import InputError
from longpole._base.wording import shorten
from longpole._inputs.source import Source, check_length
from longpole._inputs.tables import cells
from longpole._inputs.tables.arrays import ArrayTable, Cells, describe
from longpole._inputs.tables.table import PREVIEW_ROWS, Column, Table


def recognises(start: bytes) -> bool:
    return start.startswith(b"PAR1") and not start[4:5].isalnum() and b"\0" in start


@contextmanager
def open_table(source: Source, decimal: str | None) -> Iterator[Table]:
    try:
        import pyarrow.parquet
    except ImportError as error:
        raise InputError(
            f"{source.name} is a Parquet file. To read it: pip install 'longpole[parquet]'"
        ) from error

    @contextmanager
    def reporting_damage() -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
            raise InputError(f"{source.name} cannot be read as Parquet: {shorten(str(error))}") from error

    with source.as_file().open("rb") as stream:
        with reporting_damage():
            file = pyarrow.parquet.ParquetFile(stream)
            check_length(source.name, file.metadata.num_rows)
            first = next(file.iter_batches(PREVIEW_ROWS), None)
            if first is None:
                raise InputError(f"{source.name} is empty: it has no rows of data.")
            fields = [field.name for field in first.schema if not pyarrow.types.is_nested(field.type)]
            if len(set(fields)) < len(fields):
                raise InputError(f"{source.name} has two columns with the same name. Rename one.")
            columns = [describe(index, name, _cells(first.column(name))) for index, name in enumerate(fields)]

        def fetch(column: Column) -> Cells:
            with reporting_damage():
                array = file.read([column.name]).column(0).combine_chunks()
                if len(array) != file.metadata.num_rows:
                    raise ValueError(f"column {column} lacks rows")
                return _cells(array)

        yield ArrayTable(source.name, columns, fetch, decimal)


def _cells(array: Any) -> Cells:
    from pyarrow import types

    array.validate(full=True)
    if types.is_integer(array.type) or types.is_floating(array.type) or types.is_duration(array.type):
        numbers: Cells = array.to_numpy(zero_copy_only=False)
        return numbers
    encoded = array.cast("string").fill_null("").dictionary_encode()
    return cells.make_labels(map(cells.label_of, encoded.dictionary.to_pylist()), encoded.indices.to_numpy())
