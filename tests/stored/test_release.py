"""What users stored with release 0.1.0 opens whole, and gives the answers that it gave then."""

import csv
import json
import re
import zipfile

import longpole
import pytest
from longpole._base.runs import OUTPUT
from longpole._features.monitor.config.load import read_settings
from longpole._inputs import read_samples
from longpole._store import Store
from stored.sites import RELEASE, old_site


def answer(name):
    return json.loads((RELEASE / "answers" / f"{name}.json").read_text())


def assert_kept(old, new, where="the answer"):
    """Keys may be added, and warnings reworded."""
    if isinstance(old, dict):
        for key in old.keys() - {"warnings"}:
            assert_kept(old[key], new[key], f"{where}.{key}")
    elif isinstance(old, list):
        assert len(new) == len(old), where
        for index, pair in enumerate(zip(old, new, strict=True)):
            assert_kept(*pair, f"{where}[{index}]")
    else:
        assert new == (pytest.approx(old, rel=1e-9, abs=0) if isinstance(old, float) else old), where


@pytest.fixture
def site(tmp_path):
    return old_site(tmp_path / "site")


def test_every_sample_with_its_labels_and_the_header():
    lines = (RELEASE / "samples.csv").read_text().splitlines()
    rows = list(csv.DictReader(line for line in lines if not line.startswith("#")))
    header = (line[2:].split(": ", 1) for line in lines[1:] if line.startswith("#"))
    names = ["rank", "host", "target", "op", "bytes", "offset", "concurrency", "api", "cache"]
    samples = read_samples(RELEASE / "samples.csv", labels=names, rounds=True)
    assert (len(rows), samples.unit, samples.warnings) == (72, "s", ())
    for column, values in {
        "seconds": samples.values,
        "start": samples.starts,
        "round": samples.rounds,
    }.items():
        assert values.tolist() == [float(row[column]) for row in rows]
    for name in names:
        labels = samples.labels[name]
        assert [str(labels.names[code]) for code in labels.codes] == [row[name] for row in rows]
    assert samples.settings == {key: json.loads(value) for key, value in header}


def test_the_model_gives_the_same_chances(monkeypatch):
    monkeypatch.chdir(RELEASE)
    assert_kept(answer("score"), longpole.score("model.json", "samples.csv").to_dict())


def renumbered(listing):
    """A dependency's number only pairs its signals with its waits."""
    numbers = {}
    return re.sub(r"\d+(?= \*/)", lambda number: str(numbers.setdefault(number[0], len(numbers))), listing)


@pytest.mark.parametrize("name", ["plain", "throttled"])
def test_every_event_and_dependency_of_a_trace(cli, cli_json, tmp_path, name):
    (trace := tmp_path / f"{name}.trace").symlink_to(RELEASE / f"{name}.trace")
    events = (RELEASE / "answers" / f"{name}.txt").read_text().replace(" nodes)", " tasks)")
    assert renumbered(cli("show", trace, "--text").stdout) == renumbered(events)
    then = answer(name)
    then["files"].sort(key=lambda file: -file["io_seconds"])  # the release ranked them by bytes
    if name == "plain":  # the release left the time of its copies out
        corrected = {"mean": 4.922e-6, "median": 2.004e-6, "p99": 21.261e-6, "slowest": 21.261e-6}
        then["response_times"]["write"] |= corrected
    assert_kept(then, cli_json("show", trace.name))
    assert longpole.replay(trace, tmp_path, launcher="local").bytes_written == answer(name)["bytes_written"]


def test_every_run_with_its_notes_and_files(site):
    store = Store(site.with_name("store"))
    assert_kept(answer("runs")["runs"], longpole.runs(store=store.path).to_dict()["runs"])
    stored = {}
    for path in store.path.glob("data/*/*.zip"):
        with zipfile.ZipFile(path) as archive:
            for item in json.loads(archive.read("contents.json")).get("runs", []):
                files = item.get("files", {}).items()
                stored |= {(item["run"]["id"], name): archive.read(member) for name, member in files}
    assert {"samples.csv.gz", OUTPUT} <= {name for _, name in stored}
    assert {
        (run.id, name): store.read(run.id, name) for run in store.runs() for name in store.files(run.id)
    } == stored


def test_the_accepted_event_and_the_control_region(site):
    old, new = answer("watch"), longpole.watch(store=site.with_name("store")).to_dict()
    assert "accepted" in [event["state"] for event in old["events"]]
    for key in ("series", "events", "regressions"):
        assert_kept(old[key], new[key], key)


def test_the_waiting_job_is_run_by_the_next_tick(site):
    store = Store(site.with_name("store"))
    (job,) = (store.path / "jobs").iterdir()
    result = longpole.tick(config=site, wait=True)
    (run,) = (run for run in result.runs if run.notes == ("waited",))
    assert (run.status, store.read(run.id, OUTPUT), job.exists()) == ("ok", b"as configured\n", False)
    assert len(store.runs()) == len(answer("runs")["runs"]) + len(result.runs)


def test_the_configuration_schedules_the_same(tmp_path):
    (config := tmp_path / "config.toml").write_bytes((RELEASE / "config.toml").read_bytes())
    config.chmod(0o600)
    scheduled_runs = read_settings(config).scheduled_runs
    assert [scheduled.subject.to_dict() for scheduled in scheduled_runs] == answer("init")["subjects"]
    assert [scheduled.period / 3600 for scheduled in scheduled_runs] == [2, 2, 24, 24, 24, 24]
    assert {
        (scheduled.resource.max_queued, scheduled.resource.max_node_hours_per_week)
        for scheduled in scheduled_runs
    } == {(10, 100)}
