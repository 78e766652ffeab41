import csv
import gzip
import io
import json
import subprocess

import longpole
import numpy as np
import pandas as pd
import pytest
from longpole._base.runs import Metric
from longpole._base.tables import csv_text, unguarded
from longpole._store import environment
from store.entries import entry


def test_a_run_is_annotated_excluded_and_taken_back(store, cli, cli_json):
    id = store.add(entry(environment={"linux": "6.1"})).id[:6]
    cli("runs", "annotate", id, "new \x1b[31mservers")
    assert cli_json("runs", "exclude", id, "--reason", "maintenance")["runs"][0]["excluded"]
    shown = cli("runs", "show", id).stdout
    assert all(
        text in shown for text in ("ok, excluded", "Note: new ?[31mservers", "Note: maintenance", "6.1")
    )
    assert not longpole.exclude(id, undo=True).runs[0].excluded


def test_a_slip_in_one_id_changes_no_run(store):
    id = store.add(entry()).id
    with pytest.raises(longpole.InputError, match='no run has the id "xyz"'):
        longpole.exclude(id, "xyz")
    assert not longpole.runs(id).runs[0].excluded


def test_options_count_before_a_subcommand_too(store, cli, cli_json, monkeypatch):
    store.record([entry(environment={"a": "1"}), entry(1)])
    monkeypatch.delenv("LONGPOLE_STORE")
    assert len(cli_json("runs", "--store", store.path, "--environment", "a=1", "export")["runs"]) == 1
    assert "--kernel does not apply" in cli("runs", "--kernel", "ior", "pack", code=2).stderr


def test_an_export_keeps_numbers_whole_and_formulas_as_text(store, cli, tmp_path):
    store.add(entry(kernel="=cmd()", metrics=(Metric("@SUM(A1)", -0.1 - 0.2),), notes=("-2+3",)))
    store.add(entry(1, status="failed", metrics=(), cause='+a, "b"'))
    cli("runs", "export", "--out", "runs.csv")
    good, failed = csv.DictReader(io.StringIO((tmp_path / "runs.csv").read_text()))
    assert (good["kernel"], good["metric"], good["notes"]) == ("'=cmd()", "'@SUM(A1)", "'-2+3")
    assert (float(good["value"]), failed["cause"], failed["value"]) == (-0.1 - 0.2, '\'+a, "b"', "")
    assert "exists" in cli("runs", "export", "--out", "runs.csv", code=2).stderr
    assert (
        "no store" in cli("runs", "export", "--out", "runs.csv", "--force", "--store", "typo", code=2).stderr
    )
    cli("runs", "export", "--out", "runs.json")
    assert json.loads((tmp_path / "runs.json").read_text())["runs"][0]["subject"]["kernel"] == "=cmd()"


@pytest.mark.parametrize("text", ["=1", "'=1", " +1", "it's", "'quoted'", "\tx"])
def test_the_guard_against_formulas_can_be_undone(text):
    assert unguarded(next(csv.reader(io.StringIO(csv_text([[text]]))))[0]) == text


def test_a_recorded_probe_has_its_samples_and_their_metrics(store, tmp_path):
    probe = longpole.probe(
        tmp_path, out=tmp_path / "a.csv", size="4k", rounds=50, concurrency=2, resource="beta"
    )
    stored = longpole.runs(probe.run)
    assert gzip.decompress(stored.read(probe.run, "samples.csv.gz")) == probe.out.read_bytes()
    (run,) = stored.runs
    assert (run.subject.resource, run.subject.file_system) == ("beta", str(tmp_path))
    assert {"linux", "mount options"} <= set(run.environment)
    rows = pd.read_csv(probe.out, comment="#")
    assert {metric.name: metric.value for metric in run.metrics} == pytest.approx(
        {
            "write_4KiB_x2_median": rows.seconds.median(),
            "write_4KiB_x2_p90": np.quantile(rows.seconds, 0.9),
            "write_4KiB_x2_p99": np.quantile(rows.seconds, 0.99),
            "write_4KiB_x2_bandwidth": rows.bytes.sum() / rows.groupby("round").seconds.max().sum(),
        }
    )


def test_recorded_samples_are_fitted_together(store, cli, cli_json, tmp_path):
    options = {"size": "4k", "rounds": 60, "record": True}
    ids = [longpole.probe(tmp_path, out=tmp_path / f"{name}.csv.gz", **options).run for name in "abc"]
    longpole.exclude(ids[0])
    assert [group["n"] for group in cli_json("fit", "--since", "1d", "--model", "gev")["groups"]] == [120]
    assert "none of the chosen runs has samples" in cli("fit", "--until", "1d", code=2).stderr
    assert "not both" in cli("fit", "a.csv.gz", "--since", "1d", code=2).stderr


def test_a_check_is_recorded(store, cli_json):
    id = cli_json("check", ".", "--duration", "1s", "--size", "4k", "--record")["probe"]["run"]
    assert store.run(id).subject.kernel == "check"


def test_a_probe_that_fails_is_recorded_with_its_cause(store, slowfs, cli):
    cli("probe", slowfs(quota_bytes=40_000).path, "--out", "a.csv", "--size", "4k", "--record", code=1)
    (run,) = store.runs()
    assert (run.status, "quota" in run.cause) == ("failed", True)


def test_a_store_that_cannot_be_written_stops_a_probe_before_it_measures(cli, tmp_path):
    (tmp_path / "file").touch()
    assert (
        "cannot write to the store" in cli("probe", ".", "--out", "a.csv", "--store", "file/s", code=1).stderr
    )
    assert not (tmp_path / "a.csv").exists()


def test_the_environment_names_a_changed_library_and_module(tmp_path, monkeypatch):
    def build(answer):
        (tmp_path / "lib.c").write_text(f"int answer(void) {{ return {answer}; }}")
        subprocess.run(["cc", "-shared", "-fPIC", "-o", "libanswer.so", "lib.c"], cwd=tmp_path, check=True)
        monkeypatch.setenv("LOADEDMODULES", f"gcc/12:answer/{answer}")

    build(1)
    (tmp_path / "main.c").write_text("int answer(void); int main(void) { return answer(); }")
    subprocess.run(["cc", "main.c", "-L.", "-lanswer", f"-Wl,-rpath,{tmp_path}"], cwd=tmp_path, check=True)
    before = environment.capture(tmp_path / "a.out", tmp_path)
    build(2)
    after = environment.capture(tmp_path / "a.out", tmp_path)
    assert {name for name in before | after if before[name] != after[name]} == {
        "library libanswer.so",
        "module answer",
    }


def test_the_environment_has_the_nearest_mount(slowfs, tmp_path):
    assert environment.capture(directory=slowfs(tmp_path / "a b").path)["file system type"].startswith("fuse")
