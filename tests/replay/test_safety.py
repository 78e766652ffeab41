"""A replay keeps to its own directory, and leaves nothing there however it ends."""

import io
import os
import random
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import longpole
import pytest


def snapshot(folder):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")
    }


@pytest.fixture
def running(draft, place, wait_until):
    """A replay in which one rank computes for ten minutes while another waits for it."""
    slow, waiting = draft.ranks(2)
    with slow.open("/d/sub/begun") as file:
        file.write(10)
    waiting.receive(slow.until(600_000).send(waiting), 600_000)
    argv = [sys.executable, "-m", "longpole", "replay", draft.save(), "--dir", place, "--compute", "sleep"]
    with subprocess.Popen(argv, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        try:
            wait_until(lambda: any("begun" in names for _, _, names in os.walk(place)))
            yield process
        finally:
            process.kill()


def test_a_replay_that_was_mostly_late_is_refused(draft, place, wait_until):
    with (main := draft.main()).open("/d/begun"):
        main.until(1000)
    argv = [sys.executable, "-m", "longpole", "replay", draft.save(), "--dir", place, "--compute", "sleep"]
    with subprocess.Popen(argv, stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: any("begun" in names for _, _, names in os.walk(place)))
        workers = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        for number, pause in ((signal.SIGSTOP, 2.5), (signal.SIGCONT, 0)):
            for pid in workers:
                os.kill(int(pid), number)
            time.sleep(pause)
        assert re.search(r"own\s+delay.*--launcher", process.stderr.read(), re.DOTALL)
    assert process.returncode == 1 and not any(place.iterdir())


def test_no_path_or_link_leads_out_of_the_directory(draft, place, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "kept").write_text("precious")
    (place / "kept").write_text("precious")
    main, kept = draft.main(), str(outside / "kept")
    main.call("/link", "Symlink")
    ups = ("../" * count for count in range(1, 12))
    for path in [
        kept,
        f"/link/{kept}",
        "kept",
        f"{kept}\0x",
        "/" + "é" * 300,
        *(up + kept for up in ups),
        "../../kept",
    ]:
        with main.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC) as file:
            file.write(3)
        main.call(path, {"Link": {"to": draft.file(f"{path}.link")}})
        main.call(path, "Unlink")
    for path in ["", "/", "..", "../..", str(outside)]:
        main.call(path, "SetAttributes").call(path, "RemoveDirectory").call(
            path, {"Rename": {"to": draft.file("../x")}}
        )
    trace = draft.save()
    before = snapshot(tmp_path) | {place: None}
    assert longpole.replay(trace, place, only="/").bytes_written == 17 * 3
    assert snapshot(tmp_path) | {place: None} == before


def test_a_cycle_is_named_instead_of_run(cli, draft, place):
    bystander, one, other = draft.ranks(3)
    one.receive(other, 1).send(other).send(bystander)
    other.receive(one, 1).send(one)
    bystander.receive(one, 2)
    message = " ".join(cli("replay", draft.save(), "--dir", place, code=2).stderr.split())
    assert "cycle" in message and "rank1 waits for rank2" in message and "rank2 waits for rank1" in message
    assert "rank0" not in message and not any(place.iterdir())
    assert [warning.code for warning in longpole.show(draft.folder).warnings] == ["dependency_cycle"]


@pytest.mark.parametrize("seed", range(40))
def test_nonsense_is_replayed_or_refused_but_never_hangs(draft, place, seed):
    draw, nodes, huge = random.Random(seed), draft.ranks(3), [0, 1, 4096, 2**62, 2**63 - 1]
    for _ in range(draw.randrange(40)):
        node, other, path = draw.choice(nodes), draw.choice(nodes), draw.choice(["/", "/a", "/a/b", "/c"])
        until, span = (
            node.now + draw.choice([0, 0.2]),
            {"offset": draw.choice(huge), "length": draw.choice(huge)},
        )
        call = draw.choice(
            [
                *("Close", "Unlink", "RemoveDirectory", "List", {"Rename": {"to": draft.file("/a")}}),
                {"Open": {"flags": draw.getrandbits(23), "mode": 0, "size": draw.choice(huge)}},
                {
                    draw.choice(["Read", "Write"]): span
                    | {"style": draw.choice(["Copy", "Asynchronous", "Stream"])}
                },
                {"Duplicate": {"original": draw.randrange(4)}},
            ]
        )
        match draw.randrange(12):
            case 0:
                nodes.append(node.spawn(thread=draw.random() < 0.5))
            case 1:
                node.act({draw.choice(["Join", "Spawn"]): {"child": other.id}}, until)
            case 2:
                draw.choice([node.send, node.receive])(other, until)
            case 3:
                node.meet(draw.randrange(2), until, draw.choice(["All", "FromRoot", "Observed"]))
            case _:
                node.call(path, call, draw.choice([-17, 0, 0, 100]), draw.randrange(4), until)
    longpole.show(draft.save(), text=io.BytesIO())
    try:
        longpole.replay(draft.folder, place)
    except longpole.LongpoleError as error:
        assert re.match("cannot|the replay needs|the trace has a dependency cycle", str(error))
    assert not any(place.iterdir())


def test_space_is_checked_first_and_removed_files_do_not_count(draft, small_disk):
    main = draft.main()
    for number in range(5):
        with main.open(f"/d/{number}") as file:
            file.write(1 << 20)
        main.call(f"/d/{number}", "Unlink")
    assert longpole.replay(draft.save(), small_disk).needs.disk_bytes == 1 << 20
    with main.open("/d/input", os.O_RDONLY, 2 << 20) as file:
        file.read(2 << 20)
    with pytest.raises(longpole.InputError, match=r"needs 3 MiB .* 2 MiB free"):
        longpole.replay(draft.save(), small_disk)


def test_a_dry_run_writes_nothing(cli_json, draft, place):
    with draft.main().open("/d/input", os.O_RDONLY, 100) as file:
        file.read(100)
    before = place.stat().st_mtime_ns
    plan = cli_json("replay", draft.save(), "--dir", place, "--dry-run")
    assert (plan["seconds"], plan["needs"]["input_files"], plan["needs"]["input_bytes"]) == (None, 1, 100)
    assert place.stat().st_mtime_ns == before


def test_a_missing_directory_is_bad_input(draft, place):
    draft.main()
    with pytest.raises(longpole.InputError, match=r"absent.*No such file"):
        longpole.replay(draft.save(), place / "absent")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_replay_and_removes_its_files(running, place, number):
    running.send_signal(number)
    assert f"Interrupted by {number.name}. The replay's files are removed." in running.stderr.read()
    assert running.wait() == 1 and not any(place.iterdir())


def test_the_next_replay_removes_what_a_killed_one_left(running, draft, place, wait_until):
    os.killpg(running.pid, signal.SIGKILL)
    running.wait()
    wait_until(lambda: longpole.replay(draft.folder, place, mode="afap").warnings)
    assert not any(place.iterdir())


def test_a_quota_stops_the_nodes_that_wait_too(draft, slowfs):
    writer, waiting = draft.ranks(2)
    with writer.open("/d/a") as file:
        for block in range(4):
            file.write(4096, 4096 * block)
    waiting.receive(writer.send(waiting), 1).until(600_000)
    fs = slowfs(quota_bytes=8192)
    with pytest.raises(longpole.LongpoleError, match=r"cannot write .*/a: .*quota.*files are removed"):
        longpole.replay(draft.save(), fs.path)
    assert not any(fs.path.iterdir())


def test_a_call_that_does_not_return_is_given_up(draft, slowfs):
    with draft.main().open("/d/a") as file:
        file.write(10)
    with pytest.raises(longpole.LongpoleError, match="Timed out"):
        longpole.replay(draft.save(), slowfs(latency_us=4e6).path, timeout="0.5s")
