"""The scheduled probe names a slow server of MooseFS, under Slurm."""

import json
import sys

from monitor.sites import Site

LATENCY_US = 20_000


def test_a_server_made_twice_as_slow_is_named_in_one_alert(slurm, moosefs, hosts, tmp_path):
    alerts, targets = tmp_path / "alerts.jsonl", list(moosefs.disks)
    site = Site(
        tmp_path,
        kernels=[{"name": "probe", "targets": targets, "parameters": {"size": "64k", "rounds": 80}}],
        alerts=[{"type": "command", "command": ["sh", "-c", '{ cat; echo; } >> "$0"', alerts]}],
        hosts=hosts,
        directories=[moosefs.path],
    )

    def slow_down(*names):
        for name, disk in moosefs.disks.items():
            disk.configure(latency_us=LATENCY_US * (2 if name in names else 1))

    slow_down("t3")
    [event] = site.tick("--burst", "2", "--wait")["events"]
    assert [suspect["name"] for suspect in event["suspects"]] == ["t3"]
    assert event["cost"]["slowest_of"] == 4 and event["cost"]["ratio"] > 1.25
    [alert] = alerts.read_text().splitlines()
    assert json.loads(alert)["subject"].startswith("longpole: target t3 has been")


def test_init_finds_a_mount_that_all_may_write_to(moosefs, hosts, tmp_path):
    hosts.run("chmod", "1777", moosefs.path)
    config = tmp_path / "longpole.toml"
    hosts.run(sys.executable, "-m", "longpole", "init", "--scheduler", "local", "--config", config)
    assert str(moosefs.path) in config.read_text()
