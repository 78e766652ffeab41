"""What the name of a column says about it."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import TypeVar

from longpole._base.units import time_unit

_Meaning = TypeVar("_Meaning")


class Role(Enum):
    DURATION = auto()
    """Surely a response time."""
    TIME = auto()
    """A response time, or else a clock."""
    VALUE = auto()
    """What was measured, whatever that is."""
    KIND = auto()
    """Tells unlike requests apart."""
    ROUND = auto()
    UNIT = auto()
    BOOKKEEPING = auto()
    """Says which request, where or when."""


def by_word(words_of: Mapping[_Meaning, str]) -> dict[str, _Meaning]:
    return {word: meaning for meaning, words in words_of.items() for word in words.split()}


_NAMES = {
    Role.KIND: "op operation op_type optype io_type access rw direction ddir mode pattern workload phase "
    "metric syscall type kind cache_hit cache_state "
    "size bytes nbytes bs blocksize block_size io_size iosize request_size req_size "
    "transfer_size xfer xfer_size file_size filesize cache cache_mode cached direct concurrency threads "
    "nthreads num_threads jobs numjobs ranks nprocs procs tasks numtasks clients iodepth io_depth "
    "queue_depth qd num_clients api stripe_count stripe_size stripes filesystem file_system fs",
    Role.ROUND: "round round_id round_number",
    Role.UNIT: "unit units uom",
    Role.BOOKKEEPING: "id index idx i n no nr number row seq sample run trial rep repetition iter iteration "
    "step request rank pid tid thread job jobid host hostname node client server target ost offset date "
    "datetime timestamp time_stamp ts epoch start end begin year month day unnamed",
    Role.VALUE: "value values val result measurement",
}
_ROLES = by_word(_NAMES)
_DURATION_WORDS = {*"latency latencies lat clat duration dur response runtime rtt delay".split()}
_TIME_WORDS = {"time", "times", "t", "elapsed", "walltime"}
_MOMENT_WORDS = {"id", "index", "timestamp", "ts", "epoch", "start", "end", "begin", "date", "at", "unix"}
_KIND_ENDINGS = {"size", "bytes", "threads", "concurrency", "operation", "cache"}
STATISTICS = (*"mean average avg median min max minimum maximum count std stdev stddev".split(),)
_SYNONYMS = {"target": ("ost", "server"), "host": ("hostname", "node", "client")}

_SIZE_UNIT = re.compile(r"[kmgtp]i?b|b|bytes", re.IGNORECASE)
_RATE_UNIT = re.compile(r"[^\W\d]+/(?:s|sec)|iops", re.IGNORECASE)
_BRACKETED = re.compile(r"[(\[]\s*(?:in )?([^()\[\]]*?)\s*[)\]]")
# Outside brackets these are more often a minimum, a date or a variable.
_UNITS_ONLY_IN_BRACKETS = {"min", "h", "d", "day", "hour", "minute", "second", "hr"}
_MIN = re.compile(r" *[(\[] *(min) *[)\]]", re.IGNORECASE)
_OTHER_STATISTIC = re.compile(r"[(\[] *(?:max|avg|mean|median) *[)\]]", re.IGNORECASE)
_RATE_WORD = re.compile(r"bandwidth|bw|throughput|\w?(?:iops|flops|i?bps)")


def words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.findall(r"[^\W_]+", spaced.lower())


def key(name: str) -> str:
    """One spelling for ``Block Size``, ``block-size`` and ``blockSize``."""
    return "_".join(words(name)) or name


def keys_meaning(name: str) -> tuple[str, ...]:
    return (key(name), *_SYNONYMS.get(key(name), ()))


def stem(name: str) -> str:
    """The key without its unit."""
    kept = words(_BRACKETED.sub(" ", name))
    if len(kept) > 1 and (time_unit(kept[-1]) or _SIZE_UNIT.fullmatch(kept[-1])):
        kept.pop()
    return "_".join(kept).removesuffix("_in")


def known_unit(spelling: str) -> str | None:
    """The unit of time, size or rate that ``spelling`` is. A lone m may as well be metres."""
    spelling = unicodedata.normalize("NFKC", spelling).strip("()[] ")
    if _SIZE_UNIT.fullmatch(spelling) or _RATE_UNIT.fullmatch(spelling):
        return spelling
    return None if spelling.lower() == "m" else time_unit(spelling)


def unambiguous(names: Sequence[str]) -> list[str]:
    """Beside ``latency (max)``, the min of ``latency (min)`` is not minutes, and so loses its brackets."""
    others = {stem(name) for name in names if _OTHER_STATISTIC.search(name)}
    return [
        _MIN.sub(r" \1", name) if stem(name) in others and unit_in(name) == "min" else name for name in names
    ]


def unit_in(name: str) -> str | None:
    """The unit in names like ``latency (ms)``, ``lat_us``, ``time/s`` and ``seconds``."""
    parts = words(name)
    if any(_RATE_WORD.fullmatch(word) or known_unit(word) for word in {*parts} - _UNITS_ONLY_IN_BRACKETS):
        name = _MIN.sub("", name)  # beside another unit it is a minimum
    for spelling in _BRACKETED.findall(unicodedata.normalize("NFKC", name)):
        if unit := known_unit(spelling):
            return unit
    for at, word in reversed(list(enumerate(parts))):
        before = parts[at - 1] if at else ""
        # Amid a name, an s is more often a plural.
        is_unit = word not in (*_UNITS_ONLY_IN_BRACKETS, "m") and (
            word != "s" or {*parts[at + 1 :]} <= {*STATISTICS}
        )
        is_rate = before in ("per", "ops", "op") or "/" in name or _SIZE_UNIT.fullmatch(before)
        if is_unit and time_unit(word) and (before in _DURATION_WORDS | _TIME_WORDS or not is_rate):
            return time_unit(word)
    return None


def role_of(name: str) -> Role | None:
    parts = set(words(name))
    if role := _ROLES.get(key(name)) or _ROLES.get(stem(name)):
        # "request_ms" and "run (s)" time a request and a run.
        timed = time_unit(unit_in(name) or "") and not parts & _MOMENT_WORDS
        return Role.DURATION if timed else role
    if stem(name).rpartition("_")[2] in _KIND_ENDINGS or key(name).endswith("_bytes"):
        return Role.DURATION if time_unit(unit_in(name) or "") else Role.KIND
    if parts & (_MOMENT_WORDS | {"code", "status"}) or name == "#":
        return Role.BOOKKEEPING
    if parts & _DURATION_WORDS:
        return Role.DURATION
    if stem(name) in _TIME_WORDS:
        return Role.TIME
    return Role.DURATION if parts & _TIME_WORDS - {"t"} or time_unit(unit_in(name) or "") else None
