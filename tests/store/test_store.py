import shutil
import subprocess
import sys
from dataclasses import replace
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest
from longpole import InputError
from longpole._base.runs import OUTPUT, Metric
from longpole._base.times import parse_moment
from longpole._store import History, Selection, Store
from store.entries import entry, output_of


def test_an_identity_is_recorded_once_also_after_packing(store):
    batch = [entry(0, identity="a"), entry(1, identity="a"), entry(2), entry(2)]
    assert [each.new for each in store.record(batch)] == [True, False, True, True]
    store.add(entry(3, identity="a"))
    store.pack()
    files = sorted(store.path.rglob("*.zip"))
    assert not store.record([entry(90, identity="a")])[0].new
    assert (len(store.runs()), sorted(store.path.rglob("*.zip"))) == (3, files)


def test_runs_of_one_time_keep_their_order(store):
    store.record([entry(0, value) for value in range(20)])
    assert [run.metrics[0].value for run in store.runs()] == list(range(20))
    assert [run.metrics[0].value for run in store.runs(newest=2, skip=1)] == [17, 18]


def test_packing_changes_nothing_but_the_number_of_files(store):
    runs = [store.add(entry(day, identity=f"r{day}", notes=("a note",))) for day in range(0, 60, 6)]
    store.exclude(runs[0].id)
    store.revise(replace(runs[1], status="suspect"))
    reader = Store()
    before = reader.runs()
    assert (before[0].excluded, before[1].status, before[1].notes) == (True, "suspect", ("a note",))
    assert store.pack() == (9, [])
    assert store.runs() == before
    assert [reader.read(run.id, OUTPUT) for run in before] == [output_of(run.source) for run in before]


def test_two_stores_merge_by_copying(store, tmp_path):
    other = Store(tmp_path / "other")
    store.record([entry(identity="a"), entry(identity="b")])
    other.record([entry(identity="b"), entry(identity="c")])
    shutil.copytree(other.path, store.path, dirs_exist_ok=True)
    assert sorted(run.source for run in Store().runs()) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("selection", "days"),
    [
        ({"kernel": "io*"}, [1, 2, 3]),
        ({"kernel": "md[1]"}, [4]),
        ({"kernel": "' OR 1=1 --"}, []),
        ({"status": "failed"}, [3]),
        ({"since": "2024-01-02T00:00Z", "until": "2024-01-04T00:00Z"}, [2, 3]),
        ({"environment": {"linux": "6.*"}}, [2]),
    ],
)
def test_a_selection_takes_these_runs(store, selection, days):
    store.record(
        [
            entry(0),
            entry(1, environment={"linux": "6.1"}),
            entry(2, status="failed"),
            entry(3, kernel="md[1]"),
        ]
    )
    assert [run.time.day for run in store.runs(Selection(**selection))] == days
    assert sum(listing.runs for listing in store.subjects(Selection(**selection))) == len(days)


def test_a_history_lines_up_metrics_and_leaves_out_the_excluded(store):
    other_unit = (Metric("write", 5.0, "op/s"), Metric("read", 6.0))
    store.record([entry(3, 4.0), entry(0, 1.0), entry(1, metrics=other_unit), entry(2, 9.0)])
    store.exclude(store.runs()[2].id)
    (listing,) = store.subjects()
    kept = [run for run in store.runs() if not run.excluded]
    for history in (store.history(listing.subject), *History.of(reversed(kept))):
        found = {name: np.nan_to_num(column.values).tolist() for name, column in history.metrics.items()}
        assert found == {"write": [1, 0, 4], "write (op/s)": [0, 5, 0], "read": [0, 6, 0]}


def test_a_derived_value_lasts_as_long_as_its_subjects_revision(store):
    def derived(value):
        fresh = Store()
        return fresh.cached("name", fresh.subjects(Selection(kernel="ior"))[0].revision, lambda: value)

    run = store.add(entry())
    assert derived(1) == 1
    store.add(entry(kernel="other"))
    assert derived(2) == 1
    store.exclude(run.id)
    assert derived(3) == 3


def test_a_lease_has_one_holder_until_it_is_released_or_lapses(store):
    with (
        store.lease("tick", 600) as first,
        store.lease("tick", 600) as second,
        store.lease("tick", 0) as late,
    ):
        assert (first, second, late) == (True, False, True)
    with store.lease("tick", 600) as again:
        assert again


def test_a_dead_holders_lease_is_free_at_once(store):
    program = "import os, longpole._store as s\nwith s.Store().lease('tick', 600) as held: os._exit(held)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 1
    with store.lease("tick", 600) as held:
        assert held


def test_reading_creates_nothing_and_a_mistyped_path_is_no_store(store):
    assert store.runs() == []
    assert not store.path.exists()
    with pytest.raises(InputError, match="there is no store at"):
        Store.existing()


@pytest.mark.parametrize("text", ["2026-03-01T13:30Z", "2026-03-01 14:30 +01:00", "2026-03-01 13:30:00 UTC"])
def test_a_moment_keeps_its_zone(text):
    assert parse_moment(text) == datetime(2026, 3, 1, 13, 30, tzinfo=timezone.utc)


def test_an_age_counts_back_from_now():
    assert round((parse_moment("now") - parse_moment("2 weeks ago")) / timedelta(hours=1)) == 14 * 24
    assert round((parse_moment("now") - parse_moment("3600s")) / timedelta(hours=1)) == 1


@pytest.mark.parametrize("text", ["01/03/2026", "2026-02-30", "30", "", "99999999999d"])
def test_an_unclear_moment_is_refused(text):
    with pytest.raises(InputError, match="is not a date"):
        parse_moment(text)


def test_a_file_system_may_be_named_with_a_final_slash():
    subject = replace(entry().run.subject, file_system="/scratch/me")
    names = ["/scratch/me/", "/scratch/*", "/scratch/"]
    assert [Selection(file_system=name).takes_subject(subject) for name in names] == [True, True, False]
