from datetime import datetime, timedelta, timezone

import longpole
import numpy as np
import pytest
from longpole._base.runs import Entry, Metric, Run, Subject
from longpole._store import Store

START = datetime(2026, 1, 1, tzinfo=timezone.utc)


class Site:
    """A store that gets one run of each kernel a day."""

    def __init__(self, path):
        self.path, self.days, self.rng = path, {}, np.random.default_rng(0)
        self.start = START

    def day(self, number):
        return self.start + timedelta(days=number)

    def began(self, days_ago):
        self.start = datetime.now(timezone.utc) - timedelta(days=days_ago)

    def levels(self, *pieces):
        """Each piece is a level and its number of runs. The noise is 1%, and never extreme."""
        level = np.concatenate([np.full(runs, float(value)) for value, runs in pieces])
        return level * (1 + 0.01 * self.rng.normal(size=len(level)).clip(-2, 2))

    def add(self, values, kernel="ior", resource="alpha", better="larger", **columns):
        """``values`` may map metrics to values. NaN fails a run. ``columns`` are fields of the runs."""
        metrics = values if isinstance(values, dict) else {"bandwidth": values}
        first, entries = self.days.get(kernel, 0), []
        for place, row in enumerate(zip(*metrics.values(), strict=True)):
            known = [
                Metric(name, float(x), "B/s", better) for name, x in zip(metrics, row, strict=True) if x == x
            ]
            fields = {name: column[place] for name, column in columns.items()}
            status = "ok" if known else "failed"
            run = Run(
                "ior", status, tuple(known), Subject(kernel, resource), self.day(first + place), **fields
            )
            entries.append(Entry(run))
        self.days[kernel] = first + len(entries)
        return [one.run.id for one in Store(self.path).record(entries)]

    def watch(self, **options):
        return longpole.watch(store=self.path, **options)


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "store")


@pytest.fixture
def table(tmp_path):
    """Writes daily values as a CSV."""

    def write(values, name="series.csv", first_day=0):
        rows = (
            f"{START + timedelta(days=first_day + day):%Y-%m-%dT%H:%MZ},{x}\n" for day, x in enumerate(values)
        )
        (tmp_path / name).write_text("time,value\n" + "".join(rows))
        return tmp_path / name

    return write
