"""The whole loop on the test bed: Slurm, MooseFS, a program with a library, and an alert."""

import json
import sys
from pathlib import Path

from monitor.sites import Site

from testbed.system import compile_c

SOURCE = Path(__file__).with_name("writer.c")
BEFORE, MOST_AFTER = 10, 8

# A loop of ticks in one process, which spares the start of Python.
LOOP = """
import json, sys, longpole
runs, events = [], ()
while len(runs) < int(sys.argv[2]) and not events:
    result = longpole.tick(config=sys.argv[1], wait=True)
    runs, events = [*runs, *result.runs], result.events
print(json.dumps(result.to_dict()))
"""


def test_a_slowed_server_and_a_changed_library_give_one_alert(slurm, moosefs, hosts, tmp_path):
    library, alerts = tmp_path / "libcheckpoint.so", tmp_path / "alerts.jsonl"
    compile_c(library, "-shared", "-fPIC", "-DLIBRARY=1", SOURCE)
    program = compile_c(
        tmp_path / "writer", SOURCE, f"-L{tmp_path}", "-lcheckpoint", f"-Wl,-rpath,{tmp_path}"
    )
    metrics = {"checkpoint": {"pattern": r"took (\S+) s", "unit": "s", "better": "smaller"}}
    site = Site(
        tmp_path,
        {"writer": {"command": [program], "storage": True, "metrics": metrics}},
        [{"name": "writer", "every": "1s"}],
        [{"type": "command", "command": ["sh", "-c", '{ cat; echo; } >> "$0"', alerts]}],
        hosts,
        directories=[moosefs.path / "t2"],
    )

    def tick_for(runs):
        return json.loads(hosts.run(sys.executable, "-c", LOOP, site.config, runs, timeout=400))

    moosefs.disks["t2"].configure(latency_us=2_000)
    assert not tick_for(BEFORE)["events"] and not alerts.exists()
    moosefs.disks["t2"].configure(latency_us=60_000)
    compile_c(library, "-shared", "-fPIC", "-DLIBRARY=2", SOURCE)
    (event,) = tick_for(MOST_AFTER)["events"]

    runs = site.runs()
    assert {run.status for run in runs} == {"ok"}
    assert (event["verdict"], event["run"]) == ("worse", runs[BEFORE].id)
    assert "checkpoint" in [member["metric"] for member in event["members"]]
    assert any("libcheckpoint" in difference["name"] for difference in event["environment"])

    assert not site.tick("--wait")["alerts"]
    (alert,) = alerts.read_text().splitlines()
    assert "writer" in alert and "libcheckpoint" in alert
