"""Units as tools and people spell them, and which way a metric improves."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from longpole._base.runs import Better
from longpole._base.units import SECONDS_PER, time_unit
from longpole._inputs.tables import headers

_PER_SECOND = r"(?:[ _]?/ ?|[ _]per[ _]|_)(?:s|sec|second)s?"
_DATA = re.compile(rf"(?:([kmgtp])(i)?)?(b|bytes?|bits?)(ps|{_PER_SECOND})?", re.IGNORECASE)
_WORK = re.compile(
    rf"([kmgtp])?(?:(flop)(?:s|s?{_PER_SECOND})|iops|(?:op|operation|up|update)s?{_PER_SECOND})",
    re.IGNORECASE,
)
_FIGURE = re.compile(rf"(?:{'|'.join(headers.STATISTICS)}|first|last|p\d[\d.]*)[)\]]*", re.IGNORECASE)
_LARGER = re.compile(
    r"bandwidth|bw|throughput|tput|[kmgtp]?(?:iops|flops?)|ops|speed(?:up)?|score|efficiency|perf(?:ormance)?"
)
_SMALLER = re.compile(
    r"c?lat|latenc(?:y|ies)|(?:run|wall)?times?|wall(?:clock)?|duration|elapsed|delay|rtt|seconds|errors?"
)


class Measure(NamedTuple):
    """A unit, as a multiple of the one in which metrics are kept."""

    factor: float
    unit: str | None

    def of(self, value: float) -> float:
        # Without the rounding, 0.97 us would be 9.699999999999999e-07 s.
        return value if self.factor == 1 else float(f"{value * self.factor:.15g}")


@lru_cache(maxsize=1024)
def known_measure(spelling: str) -> Measure | None:
    """MB is decimal and MiB binary. Mb/s and Mbps are bits."""
    spelling = re.sub(r"(?i)^([kmgtp]i?) ", r"\1", spelling)
    if spelling.lower() != "m" and (unit := time_unit(spelling)):
        return Measure(SECONDS_PER[unit], "s")
    if work := _WORK.fullmatch(spelling):
        return Measure(1000 ** _power(work[1]), "flop/s" if work[2] else "op/s")
    if not (data := _DATA.fullmatch(spelling)):
        return None
    prefix, binary, noun, per_second = data.groups()
    factor = (1024 if binary else 1000) ** _power(prefix)
    if noun == "b" and per_second == "ps" and spelling.islower() and not binary:
        return None  # mbps is written for bits and for bytes alike
    is_bits = noun.lower().startswith("bit") or (noun == "b" and bool(per_second) and not spelling.islower())
    return Measure(factor / 8 if is_bits else factor, "B/s" if per_second else "B")


def measure(spelling: str | None) -> Measure:
    """A unit that is not known stays as it is."""
    return known_measure(spelling or "") or Measure(1, spelling or None)


def _power(prefix: str | None) -> int:
    return "kmgtp".index(prefix.lower()) + 1 if prefix else 0


def better_of(name: str, unit: str | None) -> Better | None:
    """Which way a metric improves, if its unit or else its name tells."""
    kept = measure(unit).unit or ""
    if kept.endswith(("/s", "/sec", "/day", "bps")):
        return "larger"
    if kept == "s":
        return "smaller"
    words = headers.words(name)
    larger, smaller = (any(map(pattern.fullmatch, words)) for pattern in (_LARGER, _SMALLER))
    return None if larger == smaller else "larger" if larger else "smaller"


def split_unit(title: str) -> tuple[str, str | None]:
    """The name and the unit in titles like ``bw (MiB/s)``, ``write_MB_s`` and ``lat_us``."""
    title = unicodedata.normalize("NFKC", title)
    bracketed = re.fullmatch(r"(.*?)[ _]*[(\[] *(?:in )?([^()\[\]]+?) *[)\]]", title)
    # The end of "MiB/s [last]" and "lat_us_min" says which figure it is, and the unit stands before that.
    rest, last = re.split(r"[ _(\[]+(?=[^ _(\[]*$)|$", title, maxsplit=1)
    if _FIGURE.fullmatch(last) and (unit := split_unit(rest)[1]):
        return title, unit
    if bracketed and time_unit(bracketed[2]) and not headers.unit_in(title):
        return title, None
    if bracketed and (known_measure(bracketed[2]) or re.search("[/%]|bps", bracketed[2])):
        return bracketed[1] or title, bracketed[2]
    for gap in re.finditer(r"^|[ _,]+(?:in[ _])?", title):
        name, ending = title[: gap.start()], title[gap.end() :]
        found = known_measure(ending)
        if found and (headers.unit_in(title) if found.unit == "s" else len(ending) > 1):
            is_noun = ending.lower() in ("iops", "flops", "bytes")
            return title if is_noun else name or title, ending
    return title, headers.unit_in(title)


def size_name(count: int) -> str:
    """An exact size for the name of a metric: 0B, 47008B, 4MiB."""
    for power, unit in ((4, "TiB"), (3, "GiB"), (2, "MiB"), (1, "KiB")):
        if count and count % 1024**power == 0:
            return f"{count // 1024**power}{unit}"
    return f"{count}B"
