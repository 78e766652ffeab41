"""A loop that waits for workers who are never idle: add workers."""

import math

import numpy as np

from longpole._base.units import format_value
from longpole._base.wording import counted
from longpole._features.diagnose.calls import Calls
from longpole._features.diagnose.loaders import busy_seconds, find_loaders
from longpole._features.diagnose.prices import Prices
from longpole._features.diagnose.remedy import Remedy, Rewrite

_BUSY = 0.8
_RESERVE = 1.25
_MOST = 32


def rewrite(calls: Calls, prices: Prices) -> Rewrite | None:
    loaders, after, changed, worst = find_loaders(calls), calls, [], (0.0, "", "")
    busy = busy_seconds(calls) if loaders else np.empty(0)
    for loader in loaders:
        waited, now = calls.seconds[loader.waits].sum(), round(loader.at_once)
        if busy[loader.workers].sum() < _BUSY * loader.span * loader.at_once:
            continue
        wanted = min(
            math.ceil(_RESERVE * now * loader.span / max(loader.span - waited, 1e-9)), max(_MOST, now)
        )
        factor = now / min(wanted, now * prices.streams)
        rows = np.flatnonzero(np.isin(calls.task, loader.workers))
        after = after.changed(
            rows, seconds=calls.seconds[rows] * factor, compute=calls.compute[rows] * factor
        )
        changed.append(rows[calls.is_io[rows]])
        message = (
            f"{calls.tasks[loader.consumer].name} waited {format_value(waited, 's')} of "
            f"{format_value(loader.span, 's')} for {counted(now, 'worker')} that never paused."
        )
        advice = (
            f"Use {wanted} workers, as with DataLoader(num_workers={wanted}), and give them cores enough."
        )
        worst = max(worst, (waited, message, advice))
    return Rewrite(after, np.concatenate(changed), *worst[1:]) if changed else None


REMEDY = Remedy("few_workers", rewrite, changes_requests=False)
