"""Moments as people type them on a command line, and read them."""

import re
from datetime import datetime, timedelta

from longpole._base.errors import InputError

_AGO = re.compile(r"(\d+(?:\.\d+)?)\s*(s|seconds?|m|min|minutes?|h|hours?|d|days?|w|weeks?)(?:\s+ago)?")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_ISO = re.compile(r"\d{4}-\d\d(-\d\d([T ]\d.*)?)?|\d{8}(T.*)?")


def parse_moment(moment: str | datetime) -> datetime:
    """An ISO 8601 date or time, or an age such as ``7d``. Without a zone, it is this machine's time."""
    if isinstance(moment, datetime):
        return moment if moment.tzinfo else moment.astimezone()
    from dateutil.parser import isoparse

    text, now = str(moment).strip(), datetime.now()
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
    named = {"now": now, "today": midnight, "yesterday": midnight - timedelta(days=1)}
    try:
        if text.lower() in named:
            return parse_moment(named[text.lower()])
        if age := _AGO.fullmatch(text.lower()):
            return now.astimezone() - timedelta(seconds=float(age[1]) * _SECONDS[age[2][0]])
        if _ISO.fullmatch(text):
            return parse_moment(isoparse(re.sub(r"\s*UTC$", "Z", re.sub(r"\s+(?=[+-]\d)", "", text))))
    except (ValueError, OverflowError):
        pass
    raise InputError(
        f'"{moment}" is not a date. Write it like 2026-03-01, "2026-03-01 14:30", 2026-03-01T14:30Z or 7d.'
    )


def format_moment(moment: datetime | None) -> str:
    """In this machine's time zone, to the minute."""
    return moment.astimezone().strftime("%Y-%m-%d %H:%M") if moment else "unknown"
