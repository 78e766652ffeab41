import gzip
from collections import defaultdict
from datetime import datetime, timedelta, timezone
from types import SimpleNamespace

import longpole
import numpy as np
import pytest
from dashboard.troubles import troubles
from longpole._base.runs import OUTPUT, SAMPLES, Entry, Metric, Run, Subject
from longpole._store import Store, subject_key

HOSTILE = '=1</script><img src=x onerror="document.title=1"><a href="//example.org">{{7*7}}</a>/../'
START = datetime(2026, 3, 1, 12, tzinfo=timezone.utc)
PATCHED, FAILED = 20, 5


def history():
    """A run a day for 30 days. A patch slows the first kernel by 30%, and one run of it fails."""
    rng = np.random.default_rng(1)
    for subject, name in ((Subject("ior", "ada", "/scratch"), "wall_time"), (Subject(HOSTILE), HOSTILE)):
        for day in range(30):
            value = rng.normal(130 if day >= PATCHED and subject.resource else 100, 1)
            run = Run(
                "ior",
                "failed" if day == FAILED else "ok",
                () if day == FAILED else (Metric(name, value, "s", "smaller"),),
                subject,
                START + timedelta(days=day),
                cause=f"time limit {HOSTILE}" if day == FAILED else None,
                node_list=(f"n{day}", HOSTILE),
                environment={
                    "linux": "6.1" if day >= PATCHED else "5.14",
                    HOSTILE: HOSTILE * (day >= PATCHED),
                },
            )
            yield Entry(run, {OUTPUT: f"day {day}\n{HOSTILE}\n".encode() + b"\xff", "../x.html": b"<script>"})
    for day in range(2):
        samples = "".join(f"write,{value}\n" for value in rng.gumbel(0.010 * (day + 1), 0.001, 300))
        metrics = (Metric("median", 0.01, "s", "smaller"),)
        run = Run("probe", "ok", metrics, Subject("probe"), START + timedelta(days=day))
        yield Entry(run, {SAMPLES: gzip.compress(f"op,seconds\n{samples}".encode())})


@pytest.fixture
def stored(tmp_path):
    store = Store(tmp_path / "store")
    runs = [recorded.run for recorded in store.record(history())]
    keys = dict(
        zip(("ior", "hostile", "probe"), (subject_key(run.subject) for run in runs[::30]), strict=True)
    )
    return SimpleNamespace(path=store.path, runs=runs, patched=runs[PATCHED], text=HOSTILE, **keys)


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    """The served store of ``troubles``, which no test changes."""
    folder = tmp_path_factory.mktemp("troubled")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LONGPOLE_CACHE", str(folder / "cache"))
        store, runs = Store(folder / "our store"), defaultdict(list)
        for run, _ in store.record(troubles()):
            runs[run.subject.kernel].append(run)
        keys = {name: subject_key(some[0].subject) for name, some in runs.items()}
        with longpole.serve(store=store.path, port=0) as server:

            def at(path):
                return server.url.replace("/?", f"/{path}?")

            yield SimpleNamespace(path=store.path, runs=runs, keys=keys, token=server.token, at=at)
