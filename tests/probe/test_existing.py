"""Reads of files that the run did not write."""

import os
import subprocess
import sys
from pathlib import Path

import longpole
import pytest
from longpole._features.probe import existing

from testbed.system import compile_c

BLOCK = 4096


@pytest.fixture
def inputs(tmp_path):
    """Files of 64, 32 and 32 blocks, among what must not be read."""
    folder = tmp_path / "inputs"
    (folder / "deep").mkdir(parents=True)
    for name, blocks in {"a": 64, "deep/b": 32, "deep/c": 32}.items():
        (folder / name).write_bytes(b"SECRET.." * (blocks * BLOCK // 8))
    (folder / "tiny").write_bytes(b"x")
    with (folder / "sparse").open("wb") as file:
        file.truncate(2**30)
    (folder / "same").hardlink_to(folder / "a")
    (folder / "link").symlink_to(sys.executable)
    os.mkfifo(folder / "pipe")
    return folder


def states(folder):
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_size) for path in folder.rglob("*")}


@pytest.mark.parametrize("options", [{}, {"bypass": "fsync"}, {"back_to_back": True}, {"cache": "keep"}])
def test_every_block_is_read_once_and_nothing_is_changed(place, out, inputs, rows, options):
    before = states(inputs)
    result = longpole.probe(place, out=out, op="read", size=BLOCK, concurrency=4, read_from=inputs, **options)
    assert (result.stopped, result.n, result.settings["read_data"]) == ("no_data", 128, "existing files")
    offsets = [int(row["offset"]) // BLOCK for row in rows(out)]
    assert sorted(offsets) == sorted([*range(64), *range(32), *range(32)]) != offsets
    assert states(inputs) == before and not any(place.iterdir())


def test_sizes_do_not_share_blocks(place, out, inputs, rows):
    longpole.probe(place, out=out, op="read", size="4k,64k", read_from=inputs / "a")
    spans = [range(int(row["offset"]), int(row["offset"]) + int(row["bytes"]), BLOCK) for row in rows(out)]
    blocks = [block for span in spans for block in span]
    assert {len(span) for span in spans} == {1, 16} and len(blocks) == len(set(blocks))


def test_what_was_read_is_never_written(place, out, inputs, needs):
    needs("strace")
    probe = ["probe", place, "--out", out, "--op", "read,write", "--size", "4k", "--rounds", "5"]
    argv = [
        "strace",
        "-fe",
        "pwrite64,pread64",
        sys.executable,
        "-m",
        "longpole",
        *probe,
        "--read-from",
        inputs,
    ]
    calls = subprocess.run(argv, capture_output=True, text=True, check=True).stderr.splitlines()
    assert any("SECRET" in call for call in calls if "pread" in call)
    writes = [call for call in calls if "pwrite64(" in call]
    assert len(writes) > 5 and not any("SECRET" in call for call in writes)


def test_a_data_set_is_written_once_for_each_target_and_kept(place, tmp_path):
    for name in "ab":
        (place / name).mkdir()

    def probe(name, size):
        options = {"op": "read", "size": "64k", "targets": ["a", "b"], "data_set": size}
        return longpole.probe(place, out=tmp_path / name, **options)

    first = probe("first.csv", "2MiB")
    kept = states(place)
    assert sum(path.stat().st_size for path in kept if path.is_file()) == 2 * 2**20
    assert "rm -r" in next(warning.advice for warning in first.warnings if warning.code == "data_set_written")
    second = probe("second.csv", "2MiB")
    assert (second.n, second.bytes_moved, second.settings["read_data"]) == (32, 2 * 2**20, "data set")
    assert {path: state for path, state in states(place).items() if path.is_file()}.items() <= kept.items()
    assert probe("third.csv", "3MiB").n == 48


@pytest.fixture
def seeming_holes(tmp_path, monkeypatch):
    """The worker finds holes in the first so many files that it examines."""

    def preload(times):
        source = Path(__file__).with_name("seeming_holes.c")
        library = compile_c(tmp_path / "holes.so", "-shared", "-fPIC", f"-DTIMES={times}", source)
        monkeypatch.setenv("LD_PRELOAD", str(library))

    return preload


def test_a_data_set_whose_blocks_are_counted_late_is_waited_for(place, out, seeming_holes):
    seeming_holes(2)
    result = longpole.probe(place, out=out, op="read", size="64k", data_set="1MiB")
    assert (result.n, result.bytes_moved) == (16, 2 * 2**20)


def test_a_data_set_whose_blocks_are_never_counted_is_refused(place, out, seeming_holes, monkeypatch):
    seeming_holes(10**6)
    monkeypatch.setattr(existing, "_ALLOCATION_SECONDS", 0)
    with pytest.raises(longpole.InputError, match="too few blocks in the data set"):
        longpole.probe(place, out=out, op="read", size="64k", data_set="1MiB")


def test_a_dry_run_writes_no_data_set(place, out):
    result = longpole.probe(place, out=out, op="read", data_set="1GiB", dry_run=True)
    assert "1 GiB would be added" in str(result.warnings[0]) and not any(place.iterdir())


def test_the_kind_of_read_is_said_and_kinds_are_kept_apart(cli, place, inputs):
    probe = ("probe", place, "--op", "read", "--size", "4k", "--rounds", 20)
    assert "just written" in " ".join(cli(*probe, "--out", "warm.csv").stdout.split())
    assert "existing files" in " ".join(
        cli(*probe, "--out", "cold.csv", "--read-from", inputs).stdout.split()
    )
    assert len(longpole.fit([place.parent / "warm.csv", place.parent / "cold.csv"], replicates=0).groups) == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"read_from": "missing"}, "missing: No such file"),
        ({"read_from": "inputs/sparse"}, "no readable file"),
        ({"read_from": "inputs", "op": "write"}, "is for reads"),
        ({"read_from": "inputs", "concurrency": 200}, "too little data"),
        ({"read_from": "inputs", "data_set": "1MiB"}, "Leave one out"),
        ({"read_from": "inputs", "shared_file": True}, "without shared_file=True"),
        ({"data_set": "1PiB"}, "not enough free space"),
        ({"data_set": "2MiB", "max_bytes": "1MiB"}, "`max_bytes` does not allow"),
    ],
)
def test_what_cannot_be_read_is_refused(place, out, inputs, monkeypatch, options, cause):
    monkeypatch.chdir(inputs.parent)
    with pytest.raises(longpole.InputError, match=cause):
        longpole.probe(place, out=out, **{"op": "read", "size": "4k", **options})
    assert not any(place.iterdir()) and not out.exists()
