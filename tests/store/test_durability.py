"""No finished run is lost, and no half of one is seen."""

import json
import os
import random
import shutil
import subprocess
import sys
import time
import zipfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from longpole import InputError, LongpoleError
from longpole._base.runs import OUTPUT
from longpole._store import Store, archive, index_update
from store import entries
from store.entries import entry, output_of

WRITER = [sys.executable, entries.__file__]


def whole_runs(path):
    store = Store(path)
    runs = store.runs()
    assert not store.warnings
    assert all(store.read(run.id, OUTPUT) == output_of(run.source) for run in runs)
    return sorted(run.source for run in runs)


def archives(store):
    return sorted(store.path.glob("data/*/*.zip"))


def test_sixteen_writers_on_four_hosts_lose_nothing_and_claim_nothing_twice(hosts, moosefs, tmp_path):
    path = moosefs.path / tmp_path.name
    with ExitStack() as stack:
        writers = [
            stack.enter_context(hosts.popen(*WRITER, path, f"w{n}", "6", host=f"n{n % 4 + 1}"))
            for n in range(16)
        ]
        said = [
            line.split() for writer in writers for line in writer.communicate(timeout=240)[0].splitlines()
        ]
    assert len(said) == 96
    assert sorted(name.partition("-")[2] for name, won in said if won == "True") == list("012345")
    listed = json.loads(hosts.run(sys.executable, "-m", "longpole", "runs", "--store", path, "--json"))
    assert sorted(run["source"] for run in listed["runs"]) == sorted(name for name, _ in said)
    assert not listed["warnings"]


def test_a_writer_killed_at_any_moment_leaves_whole_runs(store):
    finished, pause = set(), random.Random(0)
    for number in range(8):
        with subprocess.Popen(
            [*WRITER, store.path, f"w{number}", "9999"], stdout=subprocess.PIPE, text=True
        ) as writer:
            first = writer.stdout.readline()
            time.sleep(pause.uniform(0, 0.02))
            writer.kill()
            finished |= {line.split()[0] for line in [first, *writer.stdout]}
    assert finished <= set(whole_runs(store.path))


@pytest.mark.parametrize("call", ["fsync", "rename,renameat,renameat2", "unlink,unlinkat"])
def test_a_packer_killed_at_any_step_loses_nothing(store, needs, call):
    needs("strace")
    for day in range(6):
        store.add(entry(day, identity=f"r{day}"))
    when = 4 if "unlink" in call else 1
    kill = ["strace", "-o", os.devnull, "-e", f"inject={call}:signal=KILL:when={when}"]
    assert subprocess.run([*kill, sys.executable, "-B", "-m", "longpole", "runs", "pack"]).returncode == -9
    assert whole_runs(store.path) == [f"r{day}" for day in range(6)]
    store.pack()
    assert len(archives(store)) == 1
    assert whole_runs(store.path) == [f"r{day}" for day in range(6)]


def test_a_full_disk_is_named_and_spoils_nothing(slowfs):
    disk = slowfs()
    store = Store(disk.path / "store")
    store.record([entry(0, identity="a")])
    store.record([entry(1, identity="b")])
    disk.configure(quota_bytes=5000)
    for action in (lambda: store.add(entry(identity="c")), store.pack):
        with pytest.raises(LongpoleError, match=r"cannot write to the store .*quota"):
            action()
    assert whole_runs(store.path) == ["a", "b"]
    assert not list(store.path.rglob("*.part"))


@pytest.mark.parametrize("spoil", [lambda old: b"", lambda old: old[:-30], lambda old: old[:50] + old[60:]])
def test_a_damaged_file_is_reported_and_skipped_until_it_is_restored(store, cli_json, spoil):
    store.record([entry(0, identity="a"), entry(40, identity="b")])
    victim = archives(store)[0]
    sound = victim.read_bytes()
    victim.write_bytes(spoil(sound))
    answer = cli_json("runs")
    assert [run["source"] for run in answer["runs"]] == ["b"]
    assert [(w["code"], str(victim) in w["message"]) for w in answer["warnings"]] == [("damaged_file", True)]
    victim.write_bytes(sound)
    assert whole_runs(store.path) == ["a", "b"]


def test_no_flipped_byte_changes_a_run_unnoticed(store):
    run = store.add(entries.Entry(entry().run, {OUTPUT: b"the output"}))
    (victim,) = archives(store)
    sound = victim.read_bytes()
    for position in range(len(sound)):
        victim.write_bytes(sound[:position] + bytes([sound[position] ^ 0x55]) + sound[position + 1 :])
        os.utime(victim, ns=(position, position))
        store.refresh()
        assert store.runs() == [run] or (store.warnings and not store.runs())
        try:
            assert store.read(run.id, OUTPUT) == b"the output"
        except LongpoleError as error:
            assert str(store.path) in str(error)


def test_packing_leaves_a_file_with_a_damaged_output_alone(store):
    for name in "abc":
        store.add(entry(identity=name))
    victim = archives(store)[0]
    victim.write_bytes(spoilt := victim.read_bytes()[:5000] + b"oops" + victim.read_bytes()[5004:])
    saved, warnings = store.pack()
    assert (saved, [warning.code for warning in warnings]) == (1, ["damaged_file"])
    assert victim.read_bytes() == spoilt


def test_packing_spares_the_users_own_files(store):
    store.add(entry())
    store.claim("old")
    (mine := store.path / "claims" / "travel.pdf").write_text("mine")
    for path in mine.parent.iterdir():
        os.utime(path, (0, 0))
    store.pack()
    assert list(mine.parent.iterdir()) == [mine]


def test_packing_removes_what_killed_writers_left_and_spares_those_at_work(store, needs):
    needs("strace")
    store.add(entry())
    kill = ["strace", "-o", os.devnull, "-e", "inject=fsync:signal=KILL"]
    subprocess.run([*kill, sys.executable, "-m", "longpole", "runs", "annotate", store.runs()[0].id, "x"])
    (killed,) = store.path.rglob("*.part")
    fresh, stale = (killed.with_name(f".{letter * 16}.part") for letter in "ab")
    for path in (fresh, stale, mine := store.path / ".thesis.part"):
        path.touch()
    for path in (stale, mine):
        os.utime(path, (0, 0))
    with archive.published(killed.with_name("at work")):
        store.pack()
    assert set(store.path.rglob("*.part")) == {fresh, mine}


def test_a_newer_format_is_refused(store, cli):
    store.add(entry())
    with zipfile.ZipFile(archives(store)[0].with_name("later.zip"), "w") as archive:
        archive.writestr("contents.json", '{"version": 2, "runs": "of another shape"}')
    assert "version 2 of the store's format" in cli("runs", code=2).stderr
    (store.path / "longpole-store.json").write_text('{"version": 2}')
    with pytest.raises(InputError, match="Upgrade longpole"):
        Store().add(entry())


def test_a_store_of_version_1_opens_whole(tmp_path):
    store = Store(shutil.copytree(Path(__file__).with_name("version-1"), tmp_path / "old"))
    expected = json.loads((store.path / "runs.json").read_text())
    for run, old in zip(store.runs(), expected, strict=True):
        assert {key: run.to_dict()[key] for key in old} == old
        assert all(store.read(run.id, name) for name in store.files(run.id))
    assert store.files(expected[0]["id"]) == ["samples.csv.gz"]


def test_the_index_can_be_deleted_or_spoilt(store, monkeypatch, tmp_path):
    monkeypatch.setenv("LONGPOLE_CACHE", str(cache := tmp_path / "cache"))
    store.record([entry(identity="a")])
    shutil.rmtree(cache)
    assert whole_runs(store.path) == ["a"]
    for file in cache.iterdir():
        file.write_bytes(b"not a database" * 100)
    assert whole_runs(store.path) == ["a"]


def test_no_flipped_bit_in_the_index_changes_an_answer(store, monkeypatch, tmp_path):
    def answers():
        fresh = Store()
        return fresh.runs(), fresh.cached("name", "1", lambda: "derived")

    monkeypatch.setenv("LONGPOLE_CACHE", str(cache := tmp_path / "cache"))
    Store().record(entry(day, 1.5 + day, identity=str(day)) for day in range(5))
    right = answers()
    (file,) = cache.glob("*.sqlite")
    sound, chance = file.read_bytes(), random.Random(0)
    assert Store().cached("name", "1", lambda: "not remembered") == "derived"
    for position in chance.sample([at for at, byte in enumerate(sound) if byte], 100):
        spoilt = bytearray(sound)
        spoilt[position] ^= 1 << chance.randrange(8)
        file.write_bytes(spoilt)
        assert answers() == right
        assert file.read_bytes() != spoilt


@pytest.mark.parametrize("open_folder", ["shared", "shared/cache"])
def test_an_index_folder_that_others_can_write_or_replace_is_not_used(
    store, monkeypatch, tmp_path, open_folder
):
    (cache := tmp_path / "shared/cache").mkdir(parents=True)
    (tmp_path / open_folder).chmod(0o777)
    monkeypatch.setenv("LONGPOLE_CACHE", str(cache))
    store.record([entry(identity="a")])
    assert whole_runs(store.path) == ["a"]
    assert not list(cache.iterdir())


def test_a_large_store_sees_a_run_that_left_its_folders_time_alone(store, monkeypatch):
    monkeypatch.setattr(index_update, "FEW_ARCHIVES", 0)
    monkeypatch.setattr(index_update, "MTIME_STEP_SECONDS", 600)
    store.record([entry(identity="a")])
    month = archives(store)[0].parent
    before = month.stat().st_mtime_ns
    store.add(entry(identity="b"))
    os.utime(month, ns=(before, before))
    assert whole_runs(store.path) == ["a", "b"]
