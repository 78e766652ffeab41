"""Time zones: the one that a user names, and those that stand after a time."""

import re
from datetime import datetime, timedelta, timezone, tzinfo

from dateutil import tz

from longpole._base.errors import InputError

# CST, IST and BST are missing because each names several zones.
_HOURS_AHEAD = {
    name: hours
    for hours, names in {
        -10: "HST",
        -9: "AKST",
        -8: "PST AKDT",
        -7: "MST PDT",
        -6: "MDT",
        -5: "EST CDT",
        -4: "EDT",
        0: "Z UT UTC GMT WET",
        1: "CET MEZ WEST",
        2: "CEST MESZ EET SAST",
        3: "EEST MSK",
        8: "SGT HKT AWST",
        9: "JST KST",
        10: "AEST",
        11: "AEDT",
        12: "NZST",
        13: "NZDT",
    }.items()
    for name in names.split()
}
_OFFSET = re.compile(r"(?:UTC|GMT)? ?([-+−])([01]?\d)(?::?([0-5]\d))?", re.IGNORECASE)


def fixed_zone(name: str) -> tzinfo | None:
    """An offset or a sure abbreviation. UTC+2 is ahead of UTC, as people mean it and POSIX does not."""
    if offset := _OFFSET.fullmatch(name):
        ahead = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(ahead if offset[1] == "+" else -ahead)
    hours = _HOURS_AHEAD.get(name.upper())
    return None if hours is None else timezone(timedelta(hours=hours))


def named_zone(name: str) -> tzinfo | None:
    """A zone of the tz database, such as Europe/Berlin or CET."""
    return tz.gettz(name) if re.fullmatch(r"[A-Za-z][\w+-]*(?:/[\w+-]+)+|[CEW]ET", name) else None


def chosen_zone(name: str | None) -> tzinfo | None:
    """What ``--time-zone`` says. None is this machine's zone."""
    if name is None:
        return None
    if zone := named_zone(name) or fixed_zone(name):
        return zone
    raise InputError(f'"{name}" is not a time zone. Write it like UTC, +02:00 or America/Chicago.')


def in_zone(moment: datetime, zone: tzinfo | None) -> datetime:
    """``moment`` with a fixed offset, that of ``zone`` unless it has its own."""
    if not (moment.tzinfo or zone):
        return moment.astimezone()
    placed = moment if moment.tzinfo else moment.replace(tzinfo=zone)
    return placed.replace(tzinfo=timezone(placed.utcoffset() or timedelta()))
