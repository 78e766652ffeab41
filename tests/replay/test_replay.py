"""What a replay does to the storage, and in what order. Only lower bounds on time can be certain."""

import os
import random
import re
import subprocess
import sys

import longpole
import pytest
from longpole._features.replay.options import MODES


def codes(result):
    return [warning.code for warning in result.warnings]


def take_turns(draft, ranks=4):
    """Each rank reads its part when the one before has. It was traced on storage that took no time."""
    nodes = draft.ranks(ranks)
    for before, rank, after in zip([None, *nodes], nodes, [*nodes[1:], None], strict=False):
        if before:
            rank.receive(before, before.now)
        with rank.open("/d/input", os.O_RDONLY, 4096 * ranks) as file:
            file.read(4096, 4096 * rank.id)
        if after:
            rank.send(after)
    return draft.save()


@pytest.fixture
def system_calls(needs, place, tmp_path):
    """Replays under strace, and returns the calls in the replay's directory, with its name taken out."""

    def run(trace, *arguments):
        needs("strace")
        argv = [sys.executable, "-m", "longpole", "replay", trace, "--dir", place, *arguments]
        strace = [
            "strace",
            "--seccomp-bpf",
            "-ff",
            "-ttt",
            "-ys0",
            "-o",
            tmp_path / "calls",
            "-e",
            "%file,%desc",
        ]
        subprocess.run([*strace, *argv], check=True, capture_output=True)
        lines = sorted(
            line for thread in tmp_path.glob("calls.*") for line in thread.read_text().splitlines()
        )
        return [
            re.sub(r"^[\d.]+ +|\d+</.*?longpole-tree/?|>", "", line)
            for line in lines
            if "longpole-tree" in line
        ]

    return run


def test_only_a_causal_replay_makes_ranks_take_turns(draft, slowfs):
    trace, fs = take_turns(draft, 8), slowfs(latency_us=100_000)
    causal, baseline = (longpole.replay(trace, fs.path, mode=mode) for mode in ("causal", "think-limited"))
    assert baseline.seconds < 0.8 <= causal.seconds
    assert causal.response_times["read"].median >= 0.099


@pytest.mark.parametrize(
    ("options", "least", "most"),
    [
        ({"compute": "spin", "compute_scale": 0.001}, 0.1, 50),
        ({"compute": "sleep", "compute_scale": 0.001}, 0.1, 50),
        ({"mode": "timed", "compute_scale": 0.001}, 0.15, 50),
        ({"mode": "afap"}, 0, 50),
    ],
)
def test_each_mode_keeps_its_own_part_of_the_time(draft, place, options, least, most):
    with draft.main().until(100_000).open("/d/a") as file:
        file.write(1, until=150_000)
    assert least <= longpole.replay(draft.save(), place, **options).seconds < most


def test_computation_spins_only_if_each_node_has_a_core(draft, place):
    for rank in draft.ranks(len(os.sched_getaffinity(0)) + 1):
        rank.until(1)
    assert longpole.replay(draft.save(), place, dry_run=True).compute == "sleep"
    del draft.nodes[1:]
    assert longpole.replay(draft.save(), place, dry_run=True).compute == "spin"


def test_flags_offsets_sizes_and_order_are_kept_and_inputs_are_evicted(draft, system_calls):
    main = draft.main()
    with main.open("/d/in", os.O_RDONLY, 1 << 40) as file:
        file.read(5000, 1 << 30)
    with main.open("/d/out", os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_DSYNC) as file:
        file.write(300, 700)
        file.call({"Sync": {"data_only": True}})
    main.call("/d/out", {"Rename": {"to": draft.file("/d/done")}})
    expected = [
        rf"pwrite64\(in, .*, {1 << 20}, {1 << 30}\)",
        rf"ftruncate\(in, {1 << 40}\)",
        r"fsync\(in\)",
        r"fadvise64\(in, 0, 0, POSIX_FADV_DONTNEED\)",
        rf"pread64\(in, .*, 5000, {1 << 30}\) += 5000",
        r'openat\(, "out", O_WRONLY\|O_CREAT\|O_EXCL\|O_DSYNC',
        r"pwrite64\(out, .*, 300, 700\)",
        r"fdatasync\(out\)",
        r'renameat\(, "out", , "done"\) += 0',
    ]
    calls = iter(system_calls(draft.save()))
    for pattern in expected:
        assert any(re.match(pattern, call) for call in calls), pattern


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("seed", range(3))
def test_ranks_that_share_files_at_random_move_the_same_bytes(draft, place, mode, seed):
    draw, ranks, sizes, now = random.Random(seed), draft.ranks(6), {"/d/0": 5000}, 0
    for _ in range(400):
        rank, path, other = (
            draw.choice(ranks).until(now),
            f"/d/{draw.randrange(4)}",
            f"/d/{draw.randrange(4)}",
        )
        deed = (
            draw.choice(["write", "read", "read", "truncate", "unlink", "rename"])
            if path in sizes
            else "write"
        )
        if deed == "write":
            with rank.open(path, size=sizes.setdefault(path, 0)) as file:
                file.write(1000, offset := draw.randint(0, sizes[path]))
                sizes[path] = max(sizes[path], offset + 1000)
        elif deed == "read":
            with rank.open(path, os.O_RDONLY, sizes[path]) as file:
                file.call({"Read": {"offset": 0, "length": 1 << 20, "style": "Sequential"}}, sizes[path])
        elif deed == "truncate":
            sizes[path] = draw.randrange(3000)
            rank.call(path, {"Truncate": {"length": sizes[path]}})
        elif deed == "unlink":
            rank.call(path, "Unlink")
            del sizes[path]
        else:
            rank.call(path, {"Rename": {"to": draft.file(other)}})
            sizes[other] = sizes.pop(path)
        now = rank.now + 0.001
    result = longpole.replay(draft.save(), place, mode=mode, repeat=2)
    assert (result.bytes_read, result.bytes_written) == (
        result.original.bytes_read,
        result.original.bytes_written,
    )
    assert set(codes(result)) <= {"replayer_late"} and len(result.runs) == 2
    assert not any(place.iterdir())


def test_a_write_that_overtakes_a_read_of_the_files_end_adds_nothing_to_it(draft, place):
    slow, quick = draft.ranks(2)
    with slow.until(300).open("/d/a", os.O_RDWR, 1000) as file:
        file.call({"Read": {"offset": 0, "length": 4096, "style": "Positional"}}, 1000)
        file.write(1000, 1000)
    with quick.open("/d/a", os.O_RDWR, 1000) as file:
        file.write(10, until=1000)  # takes no time in the replay
        file.write(1000, 310)
    assert longpole.replay(draft.save(), place).bytes_read == 1000


def test_an_open_waits_for_the_rename_that_brings_a_file_back_to_its_first_name(draft, place):
    mover, reader = draft.ranks(2)
    with mover.open("/d/a") as file:
        file.write(2000)
    mover.call("/d/a", {"Rename": {"to": draft.file("/d/b")}})
    mover.until(300).call("/d/b", {"Rename": {"to": draft.file("/d/a")}})
    reader.until(100).call("/d/other", {"Stat": {"size": 0}}, until=1000)  # takes no time in the replay
    with reader.open("/d/a", size=2000) as file:
        file.read(2000)
    result = longpole.replay(draft.save(), place)
    assert (result.bytes_read, set(codes(result)) - {"replayer_late"}) == (2000, set())


def test_asynchronous_writes_are_finished_before_another_rank_reads_them(draft, slowfs):
    writer, reader = draft.ranks(2)
    with writer.open("/d/a") as file:
        file.lock("Exclusive")
        for offset in (0, 4096):
            file.call({"Write": {"offset": offset, "length": 4096, "style": "Asynchronous"}}, 4096)
        for offset in (0, 4096):
            file.call({"Complete": {"offset": offset}})
    with reader.until(1).open("/d/a", os.O_RDONLY, 8192) as file:
        file.lock("Shared")
        file.read(8192)
    result = longpole.replay(draft.save(), slowfs(latency_us=50_000).path, mode="afap")
    assert (result.bytes_read, result.bytes_written, codes(result)) == (8192, 8192, [])
    assert result.seconds >= 0.15


def test_a_scripts_many_commands_share_a_thread(draft, place):
    main = draft.main()
    for number in range(3000):
        with (child := main.spawn()).open(f"/d/{number % 10}") as file:
            file.write(10)
        main.join(child, child.now)
    result = longpole.replay(draft.save(), place)
    assert (result.needs.threads, result.bytes_written) == (2, 30_000)


def test_data_that_the_trace_did_not_see_written_is_supplied(draft, place):
    with draft.main().open("/d/mapped") as file:
        file.read(5000)
    result = longpole.replay(draft.save(), place)
    assert (result.bytes_read, codes(result)) == (5000, ["missing_data"])


def test_storage_that_lacks_a_feature_is_reported_and_still_measured(draft, slowfs):
    main = draft.main()
    with main.open("/d/a", os.O_RDWR | os.O_CREAT | 0o40000) as file:
        file.write(65536)
        file.read(65536)
        file.call({"Allocate": {"offset": 0, "length": 1 << 20, "mode": 0}})
    result = longpole.replay(draft.save(), slowfs(refuse_direct=True, max_transfer_bytes=4096).path)
    assert (result.bytes_read, result.bytes_written) == (65536, 65536)
    assert codes(result) == ["calls_failed", "no_direct_io"]


def test_the_cache_does_not_stand_in_for_direct_io_that_is_refused(draft, slowfs, system_calls):
    main = draft.main()
    for name, direct in (("direct", 0o40000), ("buffered", 0)):
        with main.open(f"/d/{name}", os.O_RDWR | os.O_CREAT | direct) as file:
            file.write(4096, 8192)
    calls = system_calls(draft.save(), "--dir", slowfs(refuse_direct=True).path)
    past_the_cache = [call for call in calls if "sync_file_range" in call or "DONTNEED" in call]
    assert len(past_the_cache) == 2 and "direct, 8192, 4096, " in past_the_cache[0]


def test_the_command_prints_the_replay_beside_the_original(cli, draft, place, tmp_path):
    text = cli("replay", take_turns(draft), "--dir", place, "--repeat", 3, "--report", "page.html").stdout
    assert "median of 3 runs" in " ".join(text.split()) and re.search(r"^ +read +4 ", text, re.MULTILINE)
    assert "Bandwidth over time" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    "options",
    [{"mode": "fast"}, {"compute": "nap"}, {"compute_scale": float("nan")}, {"repeat": 0}, {"timeout": 0}],
)
def test_a_bad_option_is_named(draft, place, options):
    with pytest.raises(longpole.InputError, match=f"`{next(iter(options))}`"):
        longpole.replay(draft.folder, place, **options)
