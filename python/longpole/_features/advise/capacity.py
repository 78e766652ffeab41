"""What the storage model says of the limits that a layout can meet."""

import math
from collections.abc import Mapping

from longpole._models.storage.contention import Limit
from longpole._models.storage.explanation import saturations
from longpole._models.storage.model import StorageModel


class Capacity:
    def __init__(self, by_size: Mapping[int, StorageModel]) -> None:
        self._by_size = by_size
        rates: dict[str, list[float]] = {"client": [], "shared": []}
        for size, model in by_size.items():
            for limit in [] if model.limits.target else saturations(model, size):
                # A limit that no target's queue explains is most often the client's link.
                hosts = model.top.hosts if limit.whose == "unknown" else 1
                rates["shared" if limit.whose == "shared" else "client"].append(
                    (limit.bytes_per_second or 0) / hosts
                )
        self.client, self.shared = (max(rates[whose], default=None) for whose in ("client", "shared"))
        """In bytes a second: of one node, and of all together. None if the samples did not reach it."""

    def of_target(self, size: float, streams: int) -> Limit:
        """A target's queue, if so many streams each send it one request after another."""
        if not self._by_size:
            return Limit(1, 1.0)
        model = self._by_size[min(self._by_size, key=lambda other: abs(math.log(other / size)))]
        # Without a fitted queue, a target is trusted with as many requests as it was seen to serve at once.
        unhindered = model.crowding.calm[-1].count // len(model.targets()) if len(model.targets()) > 1 else 1
        queue = model.limits.target or Limit(max(unhindered, 1), 1.0)
        return queue if streams > max(queue.servers / queue.load, 1) else Limit(streams, 1.0)
