"""The one reader of tables of text. It sniffs the first lines here, and scans the rest natively."""

import itertools
import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.samples import Labels
from longpole._base.wording import counted, listing, shorten
from longpole._inputs.source import MAX_LINE_BYTES, Source, check_length
from longpole._inputs.tables import cells, headers
from longpole._inputs.tables.layout import STATISTICS, TOTALS, find_layout, is_rule, is_summary
from longpole._inputs.tables.separators import NONE, find_separator, split
from longpole._inputs.tables.table import Column, Loaded, Numbers
from longpole._native import TableScanner, parse_cell

_MAX_ODD_ROWS = 100_000
_decode = partial(bytes.decode, errors="replace")


@dataclass
class _Skipped:
    """The rows below the header that were not data."""

    restarts: list[int] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    summary_lines: list[int] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)


class TextTable:
    def __init__(self, source: Source, decimal: str | None = None, column_chosen: bool = False) -> None:
        self.name = source.name
        self._source = source
        self._decimal = decimal
        next(source.lines())  # a binary file is refused here
        separator = find_separator(self.name, source.head, decimal, column_chosen)
        self.layout = find_layout(self.name, source.head, separator)
        self.columns: Sequence[Column] = self.layout.columns

    def load(self, numbers: Sequence[Column], labels: Sequence[Column]) -> Loaded:
        layout, source = self.layout, self._source
        decimal = self._decimal or self._find_decimal(numbers)
        indices = [column.index for column in numbers], [column.index for column in labels]
        scanner = TableScanner(layout.separator, decimal, layout.widths, *indices, self._summary_words())
        skipped = self._scan(scanner, numbers, decimal)
        scanned_numbers, scanned_labels, jumps = scanner.finish()

        def line_of(row: int) -> int:
            known_row, line = jumps[bisect_right(jumps, row, key=lambda jump: jump[0]) - 1]
            return layout.first_line + 1 + line + row - known_row

        warnings = [*source.warnings, *self._summary_warning(skipped.summary_lines)]
        if layout.separator == NONE and numbers and (count := len(scanned_numbers[0][0])):
            first, last = line_of(0), line_of(count - 1)
            blanks = last - first + 1 - count - sum(first < line < last for line in skipped.lines)
            # A blank after every value is only double spacing.
            if 0 < blanks != count - 1:
                warnings.append(
                    Caveat("empty_cells", f"{self.name}: left out {counted(blanks, 'empty cell')}.")
                )
        if decimal is None:
            warnings += self._thousands_warning(numbers)
        return Loaded(
            numbers={
                column: Numbers(values, Labels(tuple(map(_decode, units)), codes) if any(units) else None)
                for column, (values, (units, codes)) in zip(numbers, scanned_numbers, strict=True)
            },
            labels={
                column: cells.make_labels((cells.label_of(_decode(name), decimal) for name in names), codes)
                for column, (names, codes) in zip(labels, scanned_labels, strict=True)
            },
            place_of=lambda row: f"line {line_of(row)}",
            restarts=tuple(skipped.restarts),
            comments=tuple(skipped.comments),
            warnings=tuple(warnings),
        )

    def _scan(self, scanner: TableScanner, numbers: Sequence[Column], decimal: str | None) -> _Skipped:
        source, lines_above = self._source, self.layout.first_line
        skipped = _Skipped()
        blocks = source.lines()
        for block in itertools.chain([next(blocks).split(b"\n", lines_above)[-1]], blocks):
            for line, rows_before, row in scanner.feed(block):
                is_cut = source.ends_mid_line and line == scanner.lines - 1
                if not self._skip(_decode(row), lines_above + line + 1, rows_before, skipped):
                    self._refuse(_decode(row), lines_above + line + 1, numbers, decimal, is_cut)
            if len(scanner.pending) > MAX_LINE_BYTES:
                break
            check_length(self.name, scanner.lines)
        if source.ends_mid_line and scanner.pending.count(b"\n") == 1:
            source.warn_cut_short()
        elif scanner.pending:
            line = lines_above + scanner.lines + 1
            raise InputError(f"{self.name}, line {line}: a quote opens here and is never closed.")
        return skipped

    def _find_decimal(self, numbers: Sequence[Column]) -> str | None:
        others = [column for column in self.columns if cells.is_numeric(column.preview)]
        return cells.decimal_mark(cell for column in [*numbers, *others] for cell in column.preview)

    def _summary_words(self) -> list[str]:
        """Where the first column names operations or metrics, "total" and "min" may be among them."""
        first = self.columns[0]
        recurring = re.findall(r"^\W*([a-z]+)\b", self._source.head[:20_000].lower(), re.MULTILINE)
        is_kind = headers.role_of(first.name) is headers.Role.KIND
        always = () if is_kind else TOTALS
        return [word for word in TOTALS + STATISTICS if word in always or recurring.count(word) < 2]

    def _skip(self, text: str, line: int, rows_before: int, skipped: _Skipped) -> bool:
        """Notes a row that is plainly not data, and says whether it is one."""
        text = text.removeprefix("\ufeff")
        row = next(iter(split(text + "\n", self.layout.separator)), None)
        if row is None or is_rule(text) or not text.strip("\0\xa0 "):
            pass
        elif row.is_comment:
            skipped.comments.append(text)
        elif row.cells in self.layout.heading:
            skipped.restarts.append(rows_before)
        elif is_summary(row.cells) or is_summary(re.split(r"[\s:=]", text, maxsplit=1)):
            skipped.summary_lines.append(line)
        else:
            return False
        skipped.lines.append(line)
        if len(skipped.lines) > _MAX_ODD_ROWS:
            raise InputError(f"{self.name} has over {_MAX_ODD_ROWS:,} lines that are not data. Remove them.")
        return True

    def _refuse(
        self, text: str, line: int, numbers: Sequence[Column], decimal: str | None, is_cut: bool
    ) -> None:
        """Says why a row is not data. Only a last line that was cut short is let pass."""
        row = split(text.removeprefix("\ufeff") + "\n", self.layout.separator)[0].cells
        fewest, most = self.layout.widths
        where = f"{self.name}, line {line}"
        if len(row) < fewest and is_cut:
            self._source.warn_cut_short()
            return
        if len(row) < fewest or any(row[most:]):
            raise InputError(
                f'{where}: "{shorten(text)}" has {counted(len(row), "cell")}, but the table has {most}. '
                "Correct or remove the line."
            )
        for column in numbers:
            cell = row[column.index] if column.index < len(row) else ""
            if parse_cell(cell, decimal) is None:
                raise InputError(f'{where}: "{shorten(cell)}" {self._why_no_number(cell, column, decimal)}')
        raise InputError(
            f'{where}: "{shorten(text)}" is not a row of this table. Correct or remove the line.'
        )

    def _why_no_number(self, cell: str, column: Column, decimal: str | None) -> str:
        if decimal is None and not cells.is_text(cell):
            return (
                f"in column {column} has a comma that could be a decimal mark or group thousands. "
                'Say --decimal "," or --decimal "." for the mark that this file uses.'
            )
        if not cells.is_text(cell):
            return (
                f'is not a number in column {column}, where the decimal mark is "{decimal}". '
                "Correct the cell, or give the mark with --decimal."
            )
        if len(self.columns) == 1:
            return "is not a number. Correct or remove the line."
        return f"is not a number in column {column}. Correct the cell, or name another column with --column."

    def _summary_warning(self, lines: list[int]) -> list[Caveat]:
        message = f"{self.name}: left out {counted(len(lines), 'summary row')} (line {listing(lines, 5)})."
        return [Caveat("summary_rows", message)] if lines else []

    def _thousands_warning(self, numbers: Sequence[Column]) -> list[Caveat]:
        """987 beside 1.234, with nothing like 1.5, is how much of Europe writes whole numbers."""
        preview = numbers[0].preview if numbers else ()
        pointed = [cell for cell in preview if cells.has_either_mark(cell)]
        if self.layout.separator == "," or not pointed or not any(map(str.isdigit, preview)):
            return []
        message = (
            f'{self.name}: the point in numbers like "{shorten(pointed[0])}" was read as a decimal mark.'
        )
        return [Caveat("decimal_assumed", message, 'If it groups thousands, say --decimal ",".')]
