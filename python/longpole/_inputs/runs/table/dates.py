"""Dates as people and spreadsheets write them. A column is read as a whole, in one order of day and month."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta, timezone, tzinfo

from dateutil import parser, tz

from longpole._base.errors import InputError
from longpole._base.read_options import DateOrder
from longpole._base.results import Caveat
from longpole._base.wording import shorten
from longpole._inputs.runs.zones import fixed_zone, named_zone

_DAY = r"^(\d+[-/.] ?\d+[-/.] ?\d+)[-T_,; ]+"
# What dateutil refuses or misreads, and how it does read it.
_RESPELLINGS = {
    re.compile(r"^'?(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?", re.IGNORECASE): "",
    re.compile(r"^(\d{4})[-/.:年년] ?(\d\d?)[-/.:月월] ?(\d\d?)(?!\d)[日일.]?"): r"\1-\2-\3",
    re.compile(r"^((?:19|20)\d\d)(\d\d)(\d\d)(?=[-T_ ]\d)"): r"\1-\2-\3",
    re.compile(r"^((?:19|20)\d\d-(?:0\d|1[012]))$"): r"\1-01",
    re.compile(_DAY + r"(\d\d?)([-.]?)(\d\d)\3(\d\d)(?!\d)"): r"\1 \2:\4:\5",
    re.compile(_DAY + r"(\d\d?)[-.:h]?(\d\d)(?!\d)"): r"\1 \2:\3",
    re.compile(r"(\d{4}):(?=\d\d:\d\d:)"): r"\1 ",
}
_SECONDS = re.compile(r":(?<=\d:\d\d:)(?<!\d{3}:\d\d:)([0-5]\d(?:[.,]\d+)?)(?![:\d])")
_YEAR_FIRST = re.compile(r"(?:19|2[01])\d\d-\d\d?-\d\d?(?!\d)")
_YEAR_UNKNOWN = re.compile(r"(\d\d?)([-/]|\. ?)(\d\d?)\2(\d{4}|\d\d)(?!\d)")
_MONTH = re.compile(r"(?i)(?<![a-z])(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}(?![a-z])")
# dateutil would drop a zone that it does not know, and take UTC+2 for west of Greenwich.
_ZONE = re.compile(
    r"(?<=\d:\d\d)(?P<clock>(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp]\.?[Mm]\.?)?) ?(?![AP]M\b)"
    r"(?P<zone>(?:UTC|GMT)? ?[-+−]\d\d?(?::?\d\d)?|[A-Za-z]+/[\w/+-]+|[A-Z]{1,5}|utc|gmt)"
    r"(?: [A-Z]{3,5}| ?\(.*\)|\[.*\])?(?P<year> \d{4})?$"
)
_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
_NO_YEAR = datetime(1904, 1, 1)


def is_date(cell: str) -> bool:
    """Whether it is spelled like a date. A bare number never is."""
    if unknown := _YEAR_UNKNOWN.match(text := _respelled(cell)):
        return any(_date_in(unknown, order) for order in _ORDERS)
    is_named = _MONTH.search(text) and re.search(r"\d", text) and len(re.findall(r"[a-z]{3,}", text)) < 3
    return bool(is_named or _YEAR_FIRST.match(text))


def moment_of_number(cell: str, may_count_days: bool) -> datetime | None:
    """20240105, Unix time in seconds to nanoseconds, or the days that a spreadsheet counts."""
    with suppress(ValueError):
        if re.fullmatch(r"(?:19|20)\d{6}(?:\d{4}|\d{6})?", cell):
            return parser.parse(cell)
    value = float(cell.replace(",", ".")) if re.fullmatch(r"\d+(?:[.,]\d+)?(?:[eE]\+?\d+)?", cell) else 0
    if seconds := next((value / unit for unit in (1, 1e3, 1e6, 1e9) if 6e8 < value / unit < 4e9), None):
        return datetime.fromtimestamp(seconds, timezone.utc)
    counts_days = may_count_days and 30_000 < value < 75_000
    return datetime(1899, 12, 30) + timedelta(seconds=round(value * 86400)) if counts_days else None


def read_dates(
    cells: Sequence[str], order: DateOrder | None, zone: tzinfo | None, place_of: Callable[[int], str]
) -> tuple[list[datetime | None], list[Caveat]]:
    """None for an empty cell. A time has a zone only if its cell names one."""
    # Parsing is slow, and a log has many rows in each minute.
    parts = [_SECONDS.split(cell, 1) for cell in cells]
    minutes = [":00".join(part[::2]) for part in parts]
    texts = {minute: _respelled(minute) for minute in dict.fromkeys(minutes)}
    order, warnings = (order, []) if order else _find_order(texts, lambda one: place_of(minutes.index(one)))
    moments: dict[str, datetime | None] = {}
    for minute, text in texts.items():
        try:
            moments[minute] = moment_of_number(text, True) or _moment(text, order, zone) if text else None
        except (ValueError, ArithmeticError) as error:
            why = error if isinstance(error, InputError) else "is not a date. Write it like 2026-03-01 14:30."
            row = minutes.index(minute)
            raise InputError(f'{place_of(row)}: "{shorten(cells[row])}" {why}') from None
    seconds = (float(part[1].replace(",", ".")) if len(part) > 1 else 0 for part in parts)
    return [
        (start := moments[minute]) and start + timedelta(0, past)
        for minute, past in zip(minutes, seconds, strict=True)
    ], warnings


def _respelled(cell: str) -> str:
    text = " ".join(cell.split())
    for pattern, spelling in _RESPELLINGS.items():
        text = pattern.sub(spelling, text, count=1)
    return text


def _date_in(found: re.Match[str], order: DateOrder) -> date | None:
    day, month, year = (found[(1, 3, 4)[order.index(part)]] for part in "dmy")
    with suppress(ValueError):
        return datetime.strptime(f"{day} {month} {year}", "%d %m %Y" if len(year) == 4 else "%d %m %y").date()
    return None


def _find_order(texts: dict[str, str], place_of: Callable[[str], str]) -> tuple[DateOrder, list[Caveat]]:
    found = {cell: match for cell, text in texts.items() if (match := _YEAR_UNKNOWN.match(text))}
    misfits = {order: sum(not _date_in(match, order) for match in found.values()) for order in _ORDERS}
    fitting = [order for order in _ORDERS if not misfits[order]] or [min(_ORDERS, key=misfits.__getitem__)]
    # Two digits of a year rarely come first, unless it is the last number that changes.
    firsts, lasts = ({match[at] for match in found.values()} for at in (1, 4))
    if len(fitting) > 1 and "ymd" in fitting and len(lasts) < max(len(firsts), 2):
        fitting.remove("ymd")
    for cell, match in found.items():
        if len({*(dates := {order: _date_in(match, order) for order in fitting}).values()}) > 1:
            where = f'{place_of(cell)}: "{match[0]}"'
            if match[2].startswith(".") and fitting == ["dmy", "mdy"]:
                message = f"{where} was read as {dates['dmy']}, since dates with points put the day first."
                return "dmy", [Caveat("date_order_assumed", message, "If not, say --date-order mdy.")]
            readings = " or ".join(f"{day} (--date-order {order})" for order, day in dates.items())
            raise InputError(f"{where} could be {readings}. Say which.")
    return fitting[0], []


def _moment(text: str, order: DateOrder, chosen: tzinfo | None) -> datetime:
    if found := _YEAR_UNKNOWN.match(text):
        if not (day := _date_in(found, order)):
            raise InputError(f"is not a date in the order {order}. Correct it, or give --date-order.")
        text = f"{day}{text[found.end() :]}"
    named, text = _ZONE.search(text), _ZONE.sub(r"\g<clock>\g<year>", text)
    moment = parser.parse(text, default=_NO_YEAR, tzinfos=_refuse)
    if not 1900 < moment.year < 2200 or not (_MONTH.search(text) or _YEAR_FIRST.match(text)):
        raise ValueError(text)
    if moment.year == _NO_YEAR.year:
        raise InputError("has no year. Write it like 2026-03-01 14:30.")
    return moment.replace(tzinfo=_zone(named["zone"].strip(), moment, chosen)) if named else moment


def _refuse(zone: str | None, offset: int | None) -> None:
    if zone or offset is not None:
        raise ValueError(zone)


def _zone(name: str, moment: datetime, chosen: tzinfo | None) -> tzinfo:
    if zone := fixed_zone(name) or named_zone(name):
        return zone
    zone = chosen or tz.tzlocal()
    if isinstance(zone, timezone) or moment.replace(tzinfo=zone).tzname() == name:
        return zone
    raise InputError(f"is in {name}, which names no single zone. Give it, as in --time-zone America/Chicago.")
