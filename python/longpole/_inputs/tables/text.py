"""The one reader of tables of text. It works out the layout here, and scans the rows natively."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.samples import Labels
from longpole._base.wording import counted, listing, shorten
from longpole._inputs.source import MAX_LINE_BYTES, Source, check_length
from longpole._inputs.tables import cells, headers
from longpole._inputs.tables.layout import TOTALS, find_layout, is_rule, is_summary
from longpole._inputs.tables.separators import BLANKS, NONE, find_separator, split
from longpole._inputs.tables.table import Column, Loaded, Numbers, numbers_in
from longpole._native import TableScanner, parse_cell

_MAX_ODD_ROWS = 100_000

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
_CLOCK = r"\d\d?:\d\d[:.\d]*"
_ZONE = r"(?: (?:[AP]M|[-+]\d\d:?\d\d|UTC|[A-Z]{2,4}T)\b)"
# What `date` prints, and its relatives, are one cell. A bare date and time are two, and are joined later.
_SPACED_DATE = (
    rf'(?<![\w"])(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?(?:{_MONTH} +\d\d? {_CLOCK}{_ZONE}* \d{{4}}'
    rf"|(?:\d\d? {_MONTH}|{_MONTH} +\d\d?,?) \d{{4}}(?: {_CLOCK}{_ZONE}*)?"
    rf'|\d+[-/.]\d+[-/.]\d+ {_CLOCK}{_ZONE}+)(?![\w".])'
)


class TextTable:
    def __init__(self, source: Source, decimal: str | None = None, column_chosen: bool = False) -> None:
        source.check_is_text()
        self.name, self._source, self._decimal = source.name, source, decimal
        self._separator = find_separator(self.name, source.head, decimal, column_chosen)
        self._quotes_dates = self._separator == BLANKS and re.search(_SPACED_DATE, source.head[:20_000])
        head = re.sub(_SPACED_DATE, r'"\g<0>"', source.head) if self._quotes_dates else source.head
        self._layout = find_layout(self.name, head, self._separator, column_chosen)
        self.columns: Sequence[Column] = self._layout.columns

    def load(self, numbers: Sequence[Column], labels: Sequence[Column]) -> Loaded:
        previews = [column.preview for column in (*numbers, *self.columns) if column.is_numeric]
        decimal = self._decimal or cells.decimal_mark(cell for preview in previews for cell in preview)
        durations = [column for column in numbers if column.holds_durations]
        numbers, labels = [column for column in numbers if column not in durations], [*labels, *durations]
        indices = [column.index for column in numbers], [column.index for column in labels]
        scanner = TableScanner(self._separator, decimal, self._layout.widths, *indices, self._summary_words())
        skipped = self._scan(scanner, numbers, decimal)
        scanned_numbers, scanned_labels, jumps = scanner.finish()

        def line_of(row: int) -> int:
            known_row, line = jumps[bisect_right(jumps, row, key=lambda jump: jump[0]) - 1]
            return self._layout.first_line + 1 + line + row - known_row

        def place_of(row: int) -> str:
            return f"line {line_of(row)}"

        values = {
            column: Numbers(found, Labels(tuple(map(_text, units)), codes) if any(units) else None)
            for column, (found, (units, codes)) in zip(numbers, scanned_numbers, strict=True)
        }
        texts = {
            column: cells.make_labels((cells.label_of(_text(name), decimal) for name in names), codes)
            for column, (names, codes) in zip(labels, scanned_labels, strict=True)
        }
        values |= {one: numbers_in(texts[one], one, decimal, self.name, place_of) for one in durations}
        warnings = [*self._source.warnings, *self._warnings(numbers, decimal, [*skipped["summary"]])]
        if self._separator == NONE and numbers and (count := len(scanned_numbers[0][0])):
            first, last = line_of(0), line_of(count - 1)
            others = sum(first < line < last for lines in skipped.values() for line in lines)
            # A blank line after every value is only double spacing.
            if 0 < (blanks := last - first + 1 - count - others) != count - 1:
                warnings.append(
                    Caveat("empty_cells", f"{self.name}: left out {counted(blanks, 'empty cell')}.")
                )
        restarts = tuple(rows_before for rows_before, _ in skipped["header"].values())
        comments = tuple(text for _, text in skipped["comment"].values())
        return Loaded(values, texts, place_of, restarts, comments, tuple(warnings))

    def _scan(
        self, scanner: TableScanner, numbers: Sequence[Column], decimal: str | None
    ) -> dict[str, dict[int, tuple[int, str]]]:
        """For each kind of line that is not data: by its number, the rows before it and its text."""
        source, above = self._source, self._layout.first_line
        skipped: dict[str, dict[int, tuple[int, str]]] = defaultdict(dict)
        for at, block in enumerate(source.lines()):
            block = re.sub(_SPACED_DATE.encode(), rb'"\g<0>"', block) if self._quotes_dates else block
            for line, rows_before, raw in scanner.feed(block if at else block.split(b"\n", above)[-1]):
                text = _text(raw).removeprefix("\ufeff")
                if kind := self._kind_of(text, is_last=source.ends_mid_line and line == scanner.lines - 1):
                    skipped[kind][above + line + 1] = rows_before, text
                else:
                    raise InputError(
                        f"{self.name}, line {above + line + 1}: {self._fault(text, numbers, decimal)}"
                    )
            if sum(map(len, skipped.values())) > _MAX_ODD_ROWS:
                raise InputError(
                    f"{self.name} has over {_MAX_ODD_ROWS:,} lines that are not data. Remove them."
                )
            check_length(self.name, scanner.lines)
            if len(scanner.pending) > MAX_LINE_BYTES:
                break
        if skipped["cut"] or (source.ends_mid_line and scanner.pending.count(b"\n") == 1):
            source.warn_cut_short()
        elif scanner.pending:
            line = above + scanner.lines + 1
            raise InputError(f"{self.name}, line {line}: a quote opens here and is never closed.")
        return skipped

    def _summary_words(self) -> list[str]:
        """Where the first column names operations or metrics, "total" and "min" may be among them."""
        recurring = re.findall(r"^\W*([a-z]+)\b", self._source.head[:20_000].lower(), re.MULTILINE)
        always = () if self.columns[0].role is headers.Role.KIND else TOTALS
        return [word for word in TOTALS + headers.STATISTICS if word in always or recurring.count(word) < 2]

    def _kind_of(self, text: str, is_last: bool) -> str | None:
        """What a line is that is plainly not data."""
        row = next(iter(split(text + "\n", self._separator)), None)
        if row is None or is_rule(text) or not text.strip("\0\xa0 "):
            return "blank"
        if row.is_comment or row.cells in self._layout.heading:
            return "comment" if row.is_comment else "header"
        if is_summary(row.cells) or is_summary(re.split(r"[\s:=]", text, maxsplit=1)):
            return "summary"
        return "cut" if is_last and len(row.cells) < self._layout.widths[0] else None

    def _fault(self, text: str, numbers: Sequence[Column], decimal: str | None) -> str:
        row, (fewest, most) = split(text + "\n", self._separator)[0].cells, self._layout.widths
        if len(row) < fewest or any(row[most:]):
            has = f"has {counted(len(row), 'cell')}, but the table has {most}"
            return f'"{shorten(text)}" {has}. Correct or remove the line.'
        for column in numbers:
            if column.index < len(row) and parse_cell(cell := row[column.index], decimal) is None:
                if cells.is_text(cell):
                    fix = "Correct or remove the line" + ", or name another --column" * (len(row) > 1)
                elif decimal:
                    fix = f'The decimal mark is "{decimal}" elsewhere. Correct the cell, or give --decimal'
                else:
                    fix = 'Its comma may be decimal or group thousands. Say --decimal "," or --decimal "."'
                return f'"{shorten(cell)}" is not a number in column {column}. {fix}.'
        return f'"{shorten(text)}" is not a row of this table. Correct or remove the line.'

    def _warnings(self, numbers: Sequence[Column], decimal: str | None, sums: list[int]) -> Iterator[Caveat]:
        if sums:
            rows = counted(len(sums), "summary row")
            yield Caveat("summary_rows", f"{self.name}: left out {rows} (line {listing(sums, 5)}).")
        # 987 beside 1.234, with nothing like 1.5, is how much of Europe writes whole numbers.
        preview = [cell for one in numbers for cell in one.preview if not decimal and self._separator != ","]
        if any(map(str.isdigit, preview)) and (cell := next(filter(cells.has_either_mark, preview), None)):
            message = f'{self.name}: the point in numbers like "{shorten(cell)}" was read as a decimal mark.'
            yield Caveat("decimal_assumed", message, 'If it groups thousands, say --decimal ",".')


def _text(cell: bytes) -> str:
    return cell.decode(errors="replace")
