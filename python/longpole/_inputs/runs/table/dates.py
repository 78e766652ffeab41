"""Dates as people and spreadsheets write them. A column is read as a whole, in one order of day and month."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta, timezone, tzinfo

from dateutil import parser, tz

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.wording import shorten
from longpole._inputs.runs.options import DateOrder
from longpole._inputs.runs.zones import fixed_zone, named_zone

_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.:]|[年년] ?)(\d\d?)(?:[-/.:]|[月월] ?)(\d\d?)(?!\d)[日일.]?")
_YEAR_UNKNOWN = re.compile(r"(\d\d?)([-/]|\. ?)(\d\d?)\2(\d{4}|\d\d)(?!\d)")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:[-T_ ]?(\d\d):?(\d\d)(?::?(\d\d))?(?![:\d])|(?!\d))")
_MONTH_NAME = re.compile(
    r"(?<![a-z])(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}(?![a-z])", re.I
)
_MONTH_ONLY = re.compile(r"(?:19|20)\d\d-(?:0\d|1[012])")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ", re.IGNORECASE)
_ZONE = re.compile(
    r"(?P<clock>.*\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp]\.?[Mm]\.?)?) ?"
    r"(?P<zone>(?:UTC|GMT)? ?[-+−]\d\d?(?::?\d\d)?(?!\d)|[A-Za-z]+/[\w/+-]+|[A-Z]{1,5}\b|utc|gmt)"
    r"(?: [A-Z]{3,5}| ?\(.*\)|\[.*\])?(?P<year> \d{4})?"
)
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:[eE]\+?\d+)?")
_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)


def is_date(cell: str) -> bool:
    """Whether it is spelled like a date. A bare number never is."""
    text = _tidy(cell)
    if year_first := _YEAR_FIRST.match(text):
        return 1900 < int(year_first[1]) < 2200
    if _NUMBER.fullmatch(text):
        return False
    if unknown := _YEAR_UNKNOWN.match(text):
        return any(_date_in(unknown, order) for order in _ORDERS)
    is_named = _MONTH_NAME.search(text) and re.search(r"\d", text) and len(re.findall(r"[a-z]{3,}", text)) < 3
    return bool(is_named or _COMPACT.match(text) or _MONTH_ONLY.fullmatch(text))


def moment_of_number(cell: str, may_count_days: bool) -> datetime | None:
    """20240105, Unix time in seconds to nanoseconds, or the days that a spreadsheet counts."""
    if not _NUMBER.fullmatch(cell):
        return None
    if len(cell) in (8, 12, 14) and (compact := _COMPACT.fullmatch(cell)):
        with suppress(ValueError):
            year, month, day, hour, minute, second = (int(part or 0) for part in compact.groups())
            return datetime(year, month, day, hour, minute, second)
    value = float(cell.replace(",", "."))
    for per_second in (1, 1e3, 1e6, 1e9):
        if 6e8 < value / per_second < 4e9:
            return datetime.fromtimestamp(value / per_second, timezone.utc)
    if may_count_days and 30_000 < value < 75_000:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(value * 86400))
    return None


def read_dates(
    cells: Sequence[str], order: DateOrder | None, zone: tzinfo | None, place_of: Callable[[int], str]
) -> tuple[list[datetime | None], list[Caveat]]:
    """None for an empty cell. A time has a zone only if its cell names one."""
    texts = [_tidy(cell) for cell in cells]
    order, warnings = (order, []) if order else _find_order(texts, place_of)
    moments: dict[str, datetime | None] = {"": None}
    for row, text in enumerate(texts):
        if text not in moments:
            try:
                moments[text] = _plausible(_moment(text, order, zone))
            except (ValueError, ArithmeticError) as error:
                reason = (
                    error
                    if isinstance(error, InputError)
                    else "is not a date. Write it like 2026-03-01 14:30."
                )
                raise InputError(f'{place_of(row)}: "{shorten(cells[row])}" {reason}') from None
    return [moments[text] for text in texts], warnings


def _plausible(moment: datetime) -> datetime:
    if not 1900 < moment.year < 2200:
        raise ValueError(moment)
    return moment


def _tidy(cell: str) -> str:
    return _WEEKDAY.sub("", " ".join(cell.split()).lstrip("'"))


def _date_in(found: re.Match[str], order: DateOrder) -> date | None:
    parts = dict(zip(order, (found[1], found[3], found[4]), strict=True))
    year = int(parts["y"])
    try:
        century = 0 if len(parts["y"]) == 4 else 2000 if year < 70 else 1900
        return date(century + year, int(parts["m"]), int(parts["d"])) if len(parts["y"]) > 1 else None
    except ValueError:
        return None


def _find_order(texts: Iterable[str], place_of: Callable[[int], str]) -> tuple[DateOrder, list[Caveat]]:
    found = {row: match for row, text in enumerate(texts) if (match := _YEAR_UNKNOWN.match(text))}
    misfits = {
        order: [row for row, match in found.items() if not _date_in(match, order)] for order in _ORDERS
    }
    fitting = [order for order in _ORDERS if not misfits[order]]
    # Two digits of a year rarely come first, unless it is the last number that changes.
    firsts, lasts = ({match[at] for match in found.values()} for at in (1, 4))
    if len(fitting) > 1 and "ymd" in fitting and len(lasts) < max(len(firsts), 2):
        fitting.remove("ymd")
    if not fitting:
        return min(_ORDERS, key=lambda order: len(misfits[order])), []
    for row, match in found.items():
        if (
            len(dates := {order: _date_in(match, order) for order in fitting}) > 1
            and len(set(dates.values())) > 1
        ):
            where = f'{place_of(row)}: "{match[0]}"'
            if match[2].startswith(".") and fitting == ["dmy", "mdy"]:
                message = f"{where} was read as {dates['dmy']}, since dates with points put the day first."
                return "dmy", [Caveat("date_order_assumed", message, "If not, say --date-order mdy.")]
            readings = " or ".join(f"{day} (--date-order {order})" for order, day in dates.items())
            raise InputError(f"{where} could be {readings}. Say which.")
    return fitting[0], []


def _moment(text: str, order: DateOrder, zone: tzinfo | None) -> datetime:
    if moment := moment_of_number(text, may_count_days=True):
        return moment
    text = _with_iso_date(text, order)
    named = _ZONE.fullmatch(text)
    if not named or named["zone"].upper() in ("AM", "PM"):
        return _clock(text)
    moment = _clock(named["clock"] + (named["year"] or ""))
    return moment.replace(tzinfo=_zone(named["zone"].strip(), moment, zone))


def _with_iso_date(text: str, order: DateOrder) -> str:
    if found := _YEAR_FIRST.match(text):
        day = date(*map(int, found.groups()))
    elif found := _COMPACT.match(text):
        day = date(*map(int, found.groups()[:3]))
        time = f" {found[4]}:{found[5]}:{found[6] or '00'}" if found[4] else ""
        return f"{day}{time}{text[found.end() :]}"
    elif found := _YEAR_UNKNOWN.match(text):
        if not (ordered := _date_in(found, order)):
            raise InputError(f"is not a date in the order {order}. Correct it, or give --date-order.")
        day = ordered
    else:
        return f"{text}-01" if _MONTH_ONLY.fullmatch(text) else text
    rest = re.sub(r"^(?:[-T_,; ]|at )+", "", text[found.end() :])
    rest = re.sub(
        r"^(\d\d?)[-.h](\d\d)(?:[-.](\d\d))?(?!\d)", lambda at: ":".join(filter(None, at.groups())), rest
    )
    if rest and not re.match(r"\d\d?(?::\d\d| ?[AaPp])", rest):
        raise ValueError(rest)
    return f"{day} {rest}".strip()


def _clock(text: str) -> datetime:
    """dateutil would fill in a missing year silently, and drop a zone that it does not know."""
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    if not (_MONTH_NAME.search(text) or _YEAR_FIRST.match(text)):
        raise ValueError(text)
    text = re.sub(r"(\d{4}):(?=\d\d:\d\d:)", r"\1 ", text)
    one, other = (
        parser.parse(text, default=datetime(year, 1, 1), tzinfos=_refuse_zone) for year in (2000, 2004)
    )
    if one != other:
        raise InputError("has no year. Write it like 2026-03-01 14:30.")
    return one


def _refuse_zone(name: str | None, offset: int | None) -> None:
    if name or offset is not None:
        raise ValueError(name)


def _zone(name: str, moment: datetime, chosen: tzinfo | None) -> tzinfo:
    if zone := fixed_zone(name) or named_zone(name):
        return zone
    zone = chosen or tz.tzlocal()
    if isinstance(zone, timezone) or moment.replace(tzinfo=zone).tzname() == name:
        return zone
    raise InputError(f"is in {name}, which names no single zone. Give it, as in --time-zone America/Chicago.")
