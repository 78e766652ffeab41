"""Which files move to the other storage, and that the rest keep their times."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import longpole
import pytest
from forecast.worlds import BLOCK, Samples, constant, median

VENV = "/home/me/venv"


def read(task, *paths, times=1, milliseconds=0.001):
    for path in paths:
        with task.open(path, os.O_RDONLY, BLOCK) as file:
            for _ in range(times):
                file.read(BLOCK, until=task.now + milliseconds)


def imports(task, folder):
    task.call(f"{VENV}/pyvenv.cfg", {"Stat": {"size": 1}})
    read(task, f"{VENV}/lib/python3.11/site-packages/setup.pth", "/home/me/job/script.py")
    read(task, *(f"{folder}/module{number}.py" for number in range(200)))


def fates(trace):
    return {folder.path: folder.stays for folder in longpole.show(trace).folders if folder.files}


@pytest.fixture
def two_mounts(draft):
    main = draft.main()
    read(main, "/scratch/set/a", times=10)
    read(main, "/home/me/table", milliseconds=200)
    return draft.save()


def test_the_mount_with_less_io_keeps_its_time_in_a_replay(two_mounts, place):
    result = longpole.replay(two_mounts, place, compute_scale=0)
    assert (result.bytes_read, result.original.bytes_read, result.needs.input_files) == (10 * BLOCK,) * 2 + (
        1,
    )
    assert result.seconds >= 0.2
    assert {one.path: one.stays for one in result.folders} == {
        "/scratch/set": None,
        "/home/me": "other_mount",
    }


@pytest.mark.parametrize(("only", "expected"), [([], 300), (["/home"], 10), (["/"], 110)])
def test_a_forecast_prices_only_what_moves(two_mounts, tmp_path, only, expected):
    storage = Samples(tmp_path / "samples.csv")
    storage.add(constant(10), op="read", cache="keep"), storage.add(constant(10), op="read", cache="bypass")
    result = longpole.forecast(two_mounts, storage.path, only=only)
    assert median(result) == pytest.approx(expected, rel=0.05)


def test_every_command_takes_only(two_mounts, place, tmp_path, cli, cli_json):
    only = "--only", "/home/me"
    assert cli_json("replay", two_mounts, "--dir", place, *only)["bytes_read"] == BLOCK
    assert "Moved: /home/me (1 file" in cli("replay", two_mounts, "--dir", place, "--dry-run", *only).stdout
    assert [one["stays"] for one in cli_json("diagnose", two_mounts, *only)["folders"]] == [
        None,
        "not_chosen",
    ]
    with pytest.raises(longpole.InputError, match="no file in /home/m\\."):
        longpole.probe_for(two_mounts, place, out=tmp_path / "out.csv", only="/home/m")


def test_show_sums_up_by_mount(two_mounts):
    mounts = [(one.path, one.files, one.calls, one.bytes_read) for one in longpole.show(two_mounts).mounts]
    assert mounts == [("/home", 1, 3, BLOCK), ("/scratch", 1, 12, 10 * BLOCK)]


def test_packages_stay_however_little_data_there_is_beside_them(draft):
    imports(main := draft.main(), f"{VENV}/lib/python3.11/site-packages")
    read(main, "/home/me/job/data", times=20)
    assert fates(draft.save()) == {"/home/me/job": None, VENV: "packages"}


@pytest.mark.parametrize("folder", [f"{VENV}/lib/python3.11/site-packages", "/scratch/me/packages"])
def test_an_import_storm_is_the_jobs_data(draft, place, folder):
    imports(draft.main(), folder)
    assert longpole.replay(draft.save(), place, dry_run=True).needs.input_files >= 200


def test_the_folders_above_packages_stay_with_them(tmp_path, monkeypatch):
    for path in (tmp_path / "me/lib/site-packages/a.py", tmp_path / "me/job/data"):
        path.parent.mkdir(parents=True), path.write_text("text")
    monkeypatch.chdir(tmp_path / "me/job")
    monkeypatch.setenv("PATH", "/var/empty/shims:/usr/bin:/bin"), monkeypatch.delenv("PWD", raising=False)
    script = "realpath -e /usr/local ../lib/site-packages/a.py && stat /usr .. ../lib && cat data data"
    moved = [
        one
        for one in longpole.trace(["sh", "-c", f"({script}) >/dev/null"], tmp_path / "trace").folders
        if not one.stays
    ]
    assert [one.path for one in moved] == [str(tmp_path / "me/job")]


def test_storage_may_be_mounted_below_run(draft):
    imports(draft.main(), "/run/media/disk/modules")
    assert fates(draft.save())["/run/media/disk/modules"] is None


def test_a_projects_own_packages_go_with_it(draft):
    read(main := draft.main(), "/work/job/data", times=100)
    read(main, "/work/job/.venv/lib/python3.11/site-packages/a.py")
    assert fates(draft.save()) == {"/work/job": None}


def test_a_job_with_nothing_but_temporary_files_moves_those(draft):
    read(main := draft.main(), "/tmp/spill")
    main.call("/tmp/spill", "Unlink")
    assert fates(draft.save()) == {"/tmp": None}


def test_a_file_that_is_renamed_into_the_data_moves(draft, place):
    with (main := draft.main()).open("/stage/new") as file:
        file.write(100)
    main.call("/stage/new", {"Rename": {"to": draft.file("/data/old")}})
    assert longpole.replay(draft.save(), place, only="/data").bytes_written == 100


def test_a_folder_that_is_renamed_into_the_chosen_data_moves_whole(draft, place):
    (main := draft.main()).call("/stage/new", {"MakeDirectory": {"mode": 0o700}})
    with main.open("/stage/new/file") as file:
        file.write(100)
    main.call("/stage/new", {"Rename": {"to": draft.file("/data/old")}})
    assert longpole.replay(draft.save(), place, only="/data").bytes_written == 100


@pytest.mark.parametrize(
    ("script", "written"),
    [
        ('f=$(mktemp); fill "$f"; mv "$f" out', 1),
        ('d=$(mktemp -d); fill "$d/a"; mv "$d/a" out; rmdir "$d"', 1),
        ('cd "$(mktemp -d)"; mkdir x; fill x/a; fill b; fill c; mv b x; rm c; mv "$PWD" "$OLDPWD/out"', 2),
    ],
)
def test_what_is_renamed_from_a_temporary_folder_is_copied(tmp_path, monkeypatch, place, script, written):
    for folder in ("job", "temporary"):
        (tmp_path / folder).mkdir()
    monkeypatch.chdir(tmp_path / "job")
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    fill = 'fill() { dd if=/dev/zero of="$1" bs=1k count=512 status=none; }'
    longpole.trace(["sh", "-c", f"{fill}; {script}"], out=tmp_path / "run.trace")
    result = longpole.replay(tmp_path / "run.trace", place)
    assert result.bytes_written == written * (512 << 10)
    assert "calls_failed" not in {warning.code for warning in result.warnings}
    storage = Samples(place / "samples.csv").add(constant(1000), size=128 << 10)
    forecast = longpole.forecast(tmp_path / "run.trace", storage)
    assert median(forecast) == pytest.approx(4000 * written, rel=0.2)


@pytest.mark.parametrize(("source", "destination"), [("/local/a", "/data/a"), ("/data/a", "/local/a")])
def test_a_copy_to_or_from_the_data_does_not_keep_its_traced_time(draft, place, source, destination):
    main, half = draft.main(), {"offset": 0, "length": BLOCK, "style": "Copy"}
    with main.open(source, os.O_RDONLY, BLOCK) as one, main.open(destination) as other:
        one.call({"Read": half}, BLOCK, main.now + 60_000)
        other.call({"Write": half}, BLOCK, main.now)
    (samples := Samples(place / "samples.csv")).add(constant(1000), op="write")
    storage = samples.add(constant(1000), op="read")
    assert median(longpole.forecast(draft.save(), storage, only="/data")) == pytest.approx(1000, rel=0.01)


def test_a_copy_is_a_write_among_the_response_times(tmp_path):
    (tmp_path / "a").write_bytes(bytes(8 << 20))
    copy = "import shutil, sys; shutil.copyfile(*sys.argv[1:])"
    longpole.trace([sys.executable, "-c", copy, tmp_path / "a", tmp_path / "b"], out=tmp_path / "run.trace")
    summary = longpole.show(tmp_path / "run.trace", samples=tmp_path / "samples.csv")
    rows = csv.DictReader(
        line for line in (tmp_path / "samples.csv").read_text().splitlines() if line[0] != "#"
    )
    longest = max(float(row["seconds"]) for row in rows if row["op"] == "write")
    assert summary.response_times["write"].slowest == pytest.approx(longest)
    assert longest > (8 << 20) / 1e12


def test_a_file_that_stays_still_orders_the_tasks(draft, place):
    writer, reader = draft.ranks(2)
    read(writer, "/data/a", milliseconds=1000)
    with writer.open("/flags/done"):
        pass
    for time in (0, 400, 800):
        reader.until(time).call("/flags/done", {"Stat": {"size": 0}}, -2)
    reader.until(1200).call("/flags/done", {"Stat": {"size": 0}}).until(1700)
    storage = Samples(place / "samples.csv").add(constant(3000), op="read", cache="bypass")
    assert median(longpole.forecast(draft.save(), storage, only="/data")) == pytest.approx(3700, rel=0.01)


@pytest.mark.parametrize("anonymise", [False, True])
def test_a_build_moves_without_the_headers_and_the_compilers_files(tmp_path, monkeypatch, needs, anonymise):
    needs("make", "cc")
    (project := tmp_path / "project").mkdir()
    (project / "a.c").write_text("#include <stdio.h>\nint answer(void) { return EOF; }\n")
    monkeypatch.chdir(project)
    summary = longpole.trace(["make", "-s", "-j2", "a.o"], tmp_path / "trace", anonymise=anonymise)
    (moved,) = (folder for folder in summary.folders if folder.files and not folder.stays)
    assert (moved.files, {"system", "temporary"} <= {one.stays for one in summary.folders}) == (2, True)
    assert anonymise or Path(moved.path) == project


@pytest.mark.parametrize("chosen", [False, True])
def test_a_trace_knows_its_mounts_and_what_its_only_chose(tmp_path, slowfs, chosen):
    mount = slowfs(tmp_path / "mount").path
    script = f"echo >{tmp_path}/log; dd if=/dev/zero of={mount}/data count=50 status=none"
    only = ["--only", tmp_path] * chosen
    subprocess.run(
        [
            sys.executable,
            "-m",
            "longpole",
            "trace",
            "--out",
            tmp_path / "trace",
            *only,
            "--",
            "sh",
            "-c",
            script,
        ],
        check=True,
        capture_output=True,
    )
    assert fates(tmp_path / "trace") == {str(mount): None, str(tmp_path): None if chosen else "other_mount"}
