"""A file system that hangs or is full is the most important thing to report."""

import json
import os
import subprocess
import sys

import longpole
import pytest
from longpole._store import Store
from monitor.sites import Site, gated, shell
from store.entries import entry

from testbed.system import wait_until

TO_FILE = {"type": "command", "command": "{ cat; echo; } >> alerts"}
LONGPOLE = [sys.executable, "-m", "longpole"]
NAGIOS = [*LONGPOLE, "watch", "--nagios"]


def subjects(site):
    """Without the tests' own folder, whose name may hold any word."""
    text = site.config.with_name("alerts").read_text().replace(str(site.config.parent.parent), "")
    return [json.loads(line)["subject"] for line in text.splitlines()]


def side_by_side(*commands):
    """Each must exit and close its output while the mount still hangs."""
    processes = [
        subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        for argv in commands
    ]
    return [(process.communicate(timeout=120)[0], process.returncode) for process in processes]


def test_a_mount_that_already_hangs_gives_a_failed_run_and_one_alert(slowfs, tmp_path):
    storage = slowfs(tmp_path / "mount")
    storage.configure(hang=True)
    custom = {"mine": shell("true", storage=True), "installed": {"command": [storage.path / "solver"]}}
    sites = {
        name: Site(
            tmp_path / name,
            custom,
            [{"name": name, "time_limit": "10s"}],
            [TO_FILE],
            directories=[storage.path],
        )
        for name in ("probe", "mine", "installed")
    }
    by_hand, *ticks = side_by_side(
        sites["probe"].argv("kernel", "run", "probe"),
        sites["mine"].argv("tick", "--wait"),
        sites["installed"].argv("tick", "--wait"),
    )
    assert [code for _, code in (by_hand, *ticks)] == [1, 0, 0]
    for site in sites.values():
        (run,) = site.runs()
        assert run.has_hung and "did not answer within 5 s" in run.cause and not site.unfinished()
        assert [subject.startswith("longpole: The file system hung") for subject in subjects(site)] == [True]
    assert not longpole.tick(config=sites["mine"].config).alerts


def test_a_mount_that_hangs_during_a_run_is_called_hung(slowfs, tmp_path):
    storage = slowfs(tmp_path / "mount")
    custom = {"a": gated(tmp_path, "a") | {"storage": True}}
    site = Site(tmp_path / "site", custom, [{"name": "a", "time_limit": "10s"}], directories=[storage.path])
    longpole.tick(config=site.config)
    wait_until((tmp_path / "a.began").exists, "the kernel")
    storage.configure(hang=True)
    result = longpole.tick(config=site.config, wait=True)
    assert result.runs[0].has_hung and "hung" in result.events[0].summary.split(":")[0]


def test_failures_that_turn_into_a_hang_are_alerted_again(tmp_path):
    site = Site(tmp_path / "site", {}, alerts=[TO_FILE])
    for day, cause in enumerate(["It crashed.", "It crashed.", "Its file system seems to be hung."]):
        Store(site.store).add(entry(day, status="failed", cause=cause))
        longpole.tick(config=site.config)
    assert ["hung" in subject for subject in subjects(site)] == [False, True]


def test_a_store_that_hangs_is_reported(slowfs, tmp_path):
    storage = slowfs(tmp_path / "mount")
    Store(store := storage.path / "store").add(entry())
    site = Site(tmp_path / "site", {"a": shell("true")}, [{"name": "a", "time_limit": "10s"}], [TO_FILE])
    storage.configure(hang=True)
    of_store, of_file, by_hand, ticked, compared, begun = side_by_side(
        [*NAGIOS, "--store", store],
        [*NAGIOS, storage.path / "history.csv"],
        site.argv("kernel", "run", "a", "--store", store),
        site.argv("tick", "--store", store, "--fail-on-regression"),
        [*LONGPOLE, "compare", "--store", store, "--split-at", "1d", "--fail-on-regression"],
        [*LONGPOLE, "init", "--scheduler", "local", "--dir", store],
    )
    assert [code for _, code in (of_store, of_file, by_hand, ticked, compared, begun)] == [3, 3, 1, 4, 4, 1]
    assert all("UNKNOWN" in said and "seems to be hung" in said for said, _ in (of_store, of_file))
    assert all(f"{store} did not answer" in said for said, _ in (of_store, by_hand, ticked, compared, begun))
    assert ["seems to be hung" in subject for subject in subjects(site)] == [True]


@pytest.fixture
def small_disk(tmp_path):
    (path := tmp_path / "disk").mkdir()
    if (
        os.getuid()
        or subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m,nr_inodes=64", "tmpfs", path]).returncode
    ):
        pytest.skip("mounting a small disk needs root")
    yield path
    subprocess.run(["umount", "--lazy", path], check=True)


@pytest.mark.parametrize("fill", ["cat /dev/zero > filler", "for n in $(seq 64); do : > filler$n; done"])
def test_a_full_store_is_named_and_alerts_still_go_once(small_disk, tmp_path, fill):
    store = Store(small_disk / "store")
    store.record(entry(day, (100 if day < 12 else 50) + day % 3) for day in range(20))
    site = Site(tmp_path / "site", {"a": shell("true")}, alerts=[TO_FILE])
    subprocess.run(["bash", "-c", fill], cwd=small_disk, capture_output=True)
    for _ in range(2):
        with pytest.raises(longpole.LongpoleError, match=f"{store.path}: No space left"):
            longpole.tick(config=site.config, store=store.path)
    regression, fault = subjects(site)
    assert "write of ior on alpha fell" in regression and "disk/store: No space left" in fault

    for filler in small_disk.glob("filler*"):
        filler.unlink()
    mended = longpole.tick(config=site.config, store=store.path, wait=True)
    assert ([run.status for run in mended.runs], mended.alerts) == (["ok"], ())


def test_a_tick_does_not_pass_without_having_looked(tmp_path, cli):
    site = Site(tmp_path, {})
    assert "Cannot tell" in cli("tick", "--fail-on-regression", code=4).stdout
    (store := Store(site.store)).record(entry(day, (100 if day < 12 else 50) + day % 3) for day in range(20))
    with store.lease("jobs", 600):
        assert "Another tick" in cli("tick", "--fail-on-regression", "--config", site.config, code=3).stderr
