"""Runs for the store's tests, and a program that records them: entries.py STORE WRITER COUNT."""

import random
import sys
from datetime import datetime, timedelta, timezone

from longpole._base.runs import OUTPUT, Entry, Metric, Run, Subject
from longpole._store import Store

START = datetime(2024, 1, 1, tzinfo=timezone.utc)


def output_of(identity):
    return random.Random(identity).randbytes(20_000)


def entry(day=0, value=1.0, kernel="ior", identity=None, **fields):
    fields = {"status": "ok", "metrics": (Metric("write", value, "B/s", "larger"),), **fields}
    run = Run(
        "ior", subject=Subject(kernel, "alpha"), time=START + timedelta(days=day), source=identity, **fields
    )
    return Entry(run, {OUTPUT: output_of(identity)}, identity)


if __name__ == "__main__":
    store, writer, count = Store(sys.argv[1]), sys.argv[2], int(sys.argv[3])
    for number in range(count):
        store.add(entry(number % 70, identity=f"{writer}-{number}"))
        won = store.claim(f"job {number}")
        print(f"{writer}-{number}", won, flush=True)
