import bz2
import gzip
import lzma
import os
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path

import longpole
import pytest
from longpole._base.runs import OUTPUT, Metric
from longpole._features.runs.reparse import parse_again
from longpole._store import Store

TABLE = "date,bw (MB/s)\n2024-01-01,1.5\n2024-01-02,2.5\n"


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def load(store):
    return lambda paths, **options: longpole.import_runs(paths, store=store, **options)


def test_importing_twice_adds_nothing(load, outputs, store):
    first, second = load(outputs), load(outputs)
    assert first.added == len(first.runs) == len(Store(store).runs()) == 22
    assert second.added == 0
    assert [run.id for run in second.runs] == [run.id for run in first.runs]


@pytest.mark.parametrize("sample", ["ior.txt", "osu-latency.txt", "fio.json", "lammps.txt", None])
def test_a_copy_in_another_form_adds_nothing(load, outputs, write, sample):
    text = (outputs / sample).read_text() if sample else TABLE
    load(write(text, "first.txt"))
    copies = {
        "windows.txt": text.replace("\n", "\r\n").encode("utf-16"),
        "trimmed.txt": text.rstrip(),
        "a.gz": gzip.compress(text.encode()),
        "a.bz2": bz2.compress(text.encode()),
        "a.xz": lzma.compress(text.encode(), preset=0),
    }
    assert load([write(content, name) for name, content in copies.items()], time_zone="+09:00").added == 0


def test_force_corrects_the_options_of_an_import(load, outputs, store):
    (first,) = load(outputs / "ior.txt", time_zone="UTC").runs
    longpole.annotate(first.id, note="kept", store=store)
    assert "force=True" in str(load(outputs / "ior.txt", resource="elm").warnings[0])
    again = load(outputs / "ior.txt", resource="elm", time_zone="+02:00", force=True)
    assert (again.added, again.warnings) == (0, ())
    (run,) = Store(store).runs()
    assert (run.id, run.subject.resource, run.notes) == (first.id, "elm", ("kept",))
    assert (first.time - run.time).total_seconds() == 7200
    assert b"IOR" in Store(store).read(run.id, OUTPUT)


def test_a_corrected_row_is_not_silently_counted_twice(load, write, store):
    load(write(TABLE))
    corrected = write(TABLE.replace("2.5", "2.6"))
    assert [warning.code for warning in load(corrected).warnings] == ["rows_changed"]
    load(corrected, force=True)
    assert [run.metrics[0].value for run in Store(store).runs() if not run.excluded] == [1.5e6, 2.6e6]
    assert not load(corrected).warnings


def test_a_file_that_grew_adds_only_its_new_runs(load, outputs, write):
    log = (outputs / "ior.txt").read_text()
    load([write(log, "job.log"), write(TABLE)])
    log += "next step\n" + (outputs / "imb.txt").read_text()
    assert load([write(log, "job.log"), write(TABLE + "2024-01-02,2.5\n")]).added == 2


def test_tables_that_share_a_row_both_keep_it(load, write):
    result = load([write(TABLE, "home.csv"), write(TABLE.replace("2.5", "3.5"), "scratch.csv")])
    assert result.added == 4
    assert {run.subject.kernel for run in result.runs} == {"home", "scratch"}


def test_a_dry_run_writes_nothing(load, outputs, store):
    result = load(outputs / "ior.txt", dry_run=True)
    assert (result.added, result.runs[0].id, store.exists()) == (1, None, False)


def test_one_bad_file_stops_all_but_not_in_a_folder(load, outputs, write, store):
    bad = write("date,value\n2024-01-01,1\n2024-01-02,oops\n", "folder/bad.csv")
    with pytest.raises(longpole.InputError, match="line 3"):
        load([outputs / "ior.txt", bad])
    assert not store.exists()
    write(TABLE, "folder/deeper/good.csv")
    write(b"\0\1\2" * 99, "folder/core")
    result = load(bad.parent)
    assert result.added == 2
    assert [warning.code for warning in result.warnings] == ["file_skipped", "files_unknown"]


def test_a_folder_s_tables_of_ranks_are_no_runs(load, outputs, write):
    folder = write((outputs / "mdtest.txt").read_text(), "folder/mdtest.txt").parent
    write("runtime: 2.5 rate: 9.5\nrank, errors, found\n0, 0, 398\n1, 0, 402\n", "folder/find.csv")
    write("rank,items,rate-File stat,time-File stat\nall,9,4.5,2\n0,,2.5,2\n1,,2,2\n", "folder/stat.csv")
    assert {Path(run.source).name for run in load(folder).runs} == {"mdtest.txt"}


def test_each_of_fio_s_latencies_is_a_series_of_its_own(load, write):
    write("1, 9000, 0, 4096, 0\n2, 8000, 0, 4096, 0\n", "folder/a_clat.1.log")
    write("1, 9900, 0, 4096, 0\n2, 8800, 0, 4096, 0\n", "folder/a_lat.1.log")
    path = write("1, 1900, 0, 4096, 0\n2, 1800, 0, 4096, 0\n", "folder/a_slat.1.log")
    assert [run.subject.parameters.get("latency") for run in load(path.parent).runs] == [None, "lat", "slat"]


@pytest.mark.parametrize("name", ["a.gz", "a.bz2", "a.xz"])
def test_a_damaged_archive_is_named(load, write, name):
    with pytest.raises(longpole.InputError, match=rf"{name} is a damaged"):
        load(write(b"\x1f\x8b" + b"not what it says" * 9, name))


def test_runs_without_dates_get_the_file_s_and_keep_their_order(load, write, store):
    path = write("3.5\n1.5\n2.5\n")
    os.utime(path, (1e9, 1e9))
    assert [warning.code for warning in load(path).warnings] == ["time_assumed"]
    runs = Store(store).runs()
    assert [run.metrics[0].value for run in runs] == [3.5, 1.5, 2.5]
    assert runs[0].time == datetime.fromtimestamp(1e9, timezone.utc)


def test_flags_set_the_subject_and_a_second_name_is_reported(load, outputs):
    path = outputs / "mdtest.txt"
    run = load(
        path, resource="elm", parameters={"items": "", "mds": "2"}, environment={"client": "2.15"}
    ).runs[0]
    assert str(run.subject) == "mdtest on elm, 1 node, 1 rank, mds=2"
    assert run.environment["client"] == "2.15"
    assert [warning.code for warning in load(path, resource="oak").warnings] == ["stored_otherwise"]


def test_the_top_of_the_tested_path_is_the_file_system(load, outputs, write):
    text = (outputs / "ior.txt").read_text()
    paths = [
        write(text.replace(": testFile", f": {top}/me/7/f"), top[-4:]) for top in ("/home", "/gpfs/fast")
    ]
    assert [run.subject.file_system for run in load(paths).runs] == ["/home", "/gpfs/fast"]


def test_hpl_s_efficiency_needs_the_peak(load, reference):
    (run,) = load(reference / "outputs/hpcc/cloud.txt", peak_gflops=10).runs
    assert run.metrics[-1] == Metric("hpl_efficiency", pytest.approx(33.1844 / 40 * 100), "%", "larger")


def test_an_export_comes_back(load, outputs, write, store, tmp_path):
    first = load(outputs, resource="=elm", parameters={"note": 'a,"b"'}).runs[0]
    Store(store).annotate(first.id, "-after the upgrade")
    Store(store).exclude(first.id)
    before = longpole.runs(store=store)
    export = write(before.to_csv())
    assert load(export).added == 0
    longpole.import_runs(export, store=tmp_path / "other")
    kept = {"id": None, "source": None, "version": None, "environment": {}}
    after = longpole.runs(store=tmp_path / "other")
    assert [replace(run, **kept) for run in after.runs] == [replace(run, **kept) for run in before.runs]


def test_parsing_again_restores_what_a_reader_missed(load, outputs, store):
    for run in load(outputs, kernel="nightly").runs:
        damaged = replace(run, metrics=run.metrics[1:], status="suspect", cause="misread")
        assert parse_again(damaged, Store(store).read(run.id, OUTPUT)) == run


def test_parsing_again_keeps_a_kernel_s_own_judgement(load, outputs):
    (run,) = load(outputs / "npb-cg.txt").runs
    timed = replace(
        run, source=None, status="suspect", metrics=(Metric("wall_time", 0.4567, "s", "smaller"),)
    )
    assert parse_again(timed, (outputs / "npb-cg.txt").read_bytes()) == timed


def test_the_command(cli, cli_json, outputs):
    (run,) = cli_json("import", "-", "--store", "s", stdin=(outputs / "imb.txt").read_text())["runs"]
    assert (run["tool"], run["status"]) == ("imb", "ok")
    assert {"name": "barrier_time", "value": 1.26e-6, "unit": "s", "better": "smaller"} in run["metrics"]
    printed = " ".join(cli("import", outputs, "--store", "s").stdout.split())
    assert "Read 22 runs (2 failed, 1 suspect). Added 21 to" in printed
    assert "No such file" in cli("import", "missing.txt", "--store", "s", code=2).stderr
