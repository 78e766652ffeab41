"""Opening one file again and again: keep it open."""

import os

import numpy as np

from longpole._base.units import format_value
from longpole._base.wording import counted
from longpole._features.diagnose.calls import Calls, Integers, Op, ends, starts, sums
from longpole._features.diagnose.prices import Prices
from longpole._features.diagnose.remedy import Reduction, Remedy, Rewrite, reduced
from longpole._inputs.darshan.counters import META, Counters

_FEWEST = 4
_MOST_OPEN = 500
_ADVICE = "Open each file once and keep it open. If others must see new data at once, flush it instead."


def rewrite(calls: Calls, prices: Prices) -> Rewrite | None:
    opens = calls.on_files(Op.OPEN)
    # A file that is emptied, removed or renamed is a new one each time.
    is_new = calls.files_of((calls.op == Op.OTHER_IO) & (calls.handle == 0))
    is_new |= calls.files_of(opens[calls.has_flag(opens, os.O_TRUNC | os.O_EXCL)])
    rows = calls.by_file[~is_new[calls.file[calls.by_file]]]
    uses = calls.uses(rows)
    many, tasks = sums(uses, calls.op[rows] == Op.OPEN) >= _FEWEST, calls.task[rows[starts(uses)]]
    many &= sums(tasks, many)[tasks] <= _MOST_OPEN
    rows = rows[many[uses]]
    opens, closes = (rows[calls.op[rows] == op] for op in (Op.OPEN, Op.CLOSE))
    if not len(opens):
        return None
    first = starts(calls.uses(opens))
    dropped = np.r_[np.delete(opens, first), np.delete(closes, ends(calls.uses(closes)))]
    handles = np.where(calls.handle[rows] > 0, calls.handle[opens[first]][calls.uses(rows)], 0)
    message = _message(len(opens), calls.file[opens], "closes", calls.seconds[dropped].sum())
    return Rewrite(calls.changed(rows, handle=handles).without(dropped), dropped, message, _ADVICE)


def reduce(log: Counters, prices: Prices) -> Reduction | None:
    records = np.flatnonzero(log.opens >= _FEWEST * log.sharers)
    if not len(records):
        return None
    opens, stats, seconds = log.opens[records], log.stats[records], log.seconds[META, records]
    message = _message(opens.sum(), log.file[records], "other metadata calls", seconds.sum())
    left = (log.sharers[records] + stats) / (opens + stats)
    return Reduction(reduced(log, META, records, seconds * left), message, _ADVICE)


def _message(opens: float, files: Integers, others: str, seconds: float) -> str:
    which = f"{counted(opens, 'open')} of {counted(len(np.unique(files)), 'file')}"
    return f"{which}, with their {others}, took {format_value(seconds, 's')}."


REMEDY = Remedy("reopening", rewrite, reduce, uses_prices=False)
