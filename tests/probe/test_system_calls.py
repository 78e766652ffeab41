"""What the kernel is asked to do, as strace sees it."""

import re
import subprocess
import sys
from collections import Counter

import pytest
from longpole._base.errors import InputError
from longpole._features.probe.arguments import probe


@pytest.fixture
def calls(needs, place, out, tmp_path):
    """The calls that a probe makes on its data files."""
    needs("strace")

    def trace(*arguments):
        watched = "trace=openat,pread64,pwrite64,fsync,fdatasync,fadvise64,close,unlink,unlinkat"
        strace = ["strace", "-ff", "-y", "-s0", "-e", watched, "-o", tmp_path / "trace"]
        command = [sys.executable, "-m", "longpole", "probe", place, "--out", out, *arguments]
        subprocess.run([*strace, *command], check=True, capture_output=True)
        lines = [line for log in tmp_path.glob("trace.*") for line in log.read_text().splitlines()]
        return [line for line in lines if re.search(r"/data(-\d+)+\.longpole", line)]

    return trace


def count(calls, pattern):
    return sum(bool(re.search(pattern, line)) for line in calls)


# One write of each run is the set-up's.
@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--bypass", "direct"], {"O_DIRECT": 6, "^fdatasync": 6, "O_SYNC|DONTNEED": 0}),
        (["--bypass", "sync"], {"O_SYNC": 6, "DONTNEED": 6, r"O_DIRECT|sync\(": 0}),
        (["--bypass", "fsync"], {"^fsync": 6, "DONTNEED": 6, "O_DIRECT|O_SYNC": 0}),
        (["--bypass", "fsync", "--op", "read"], {"^pread64": 5, "DONTNEED": 6, "FADV_RANDOM": 5}),
        (["--cache", "keep"], {"^pwrite64": 6, "^openat": 2, "^fsync": 1, "O_DIRECT|O_SYNC|DONTNEED": 0}),
        (["--files", "kept"], {"O_CREAT": 1, "^openat": 6, "^close": 6, "^unlink": 1}),
        (["--files", "fresh"], {r"O_CREAT\|O_EXCL": 5, "^pwrite64": 5, "^unlink": 5}),
    ],
)
def test_each_method_makes_its_calls(calls, arguments, expected):
    made = calls("--size", "4k", "--rounds", "5", *arguments)
    assert {pattern: count(made, pattern) for pattern in expected} == expected


@pytest.mark.parametrize("targets", ["", "ab"])
def test_a_lower_level_takes_turns_over_the_files_of_the_highest(calls, place, targets):
    for name in targets:
        (place / name).mkdir()
    options = [f"--target={name}" for name in targets]
    made = calls("--size", "4k", "--concurrency", "1,4", "--rounds", "4", *options)
    writes = Counter(re.search("<(.*?)>", line)[1] for line in made if line.startswith("pwrite64"))
    # Each file is filled, and then written in one round of 1 and in four rounds of 4.
    assert list(writes.values()) == [6] * 4


def test_a_request_above_2_gib_is_continued(calls, place, out, rows):
    size, most = 2**31 + 4096, 2_147_479_552
    try:
        probe(place, out=out, size=size, dry_run=True)
    except InputError as error:
        pytest.skip(str(error))
    made = calls("--size", str(size), "--rounds", "1", "--files", "fresh", "--cache", "keep")
    moved = [tuple(map(int, found)) for found in re.findall(r"pwrite64.*, (\d+)\) += (\d+)", "\n".join(made))]
    assert moved == [(0, most), (most, size - most)]
    assert [(row["bytes"], row["error"]) for row in rows(out)] == [(str(size), "")]


def test_short_reads_and_writes_are_continued(slowfs, out, rows):
    fs = slowfs(latency_us=2000, max_transfer_bytes=4096)
    probe(fs.path, out=out, op="write,read", size="16k", rounds=2)
    assert [(row["error"], float(row["seconds"]) >= 4 * 0.002) for row in rows(out)] == [("", True)] * 4


def codes(result):
    return {warning.code for warning in result.warnings}


def test_a_refusal_of_direct_io_is_said_and_recorded(slowfs, out, header):
    fs = slowfs(refuse_direct=True)
    with pytest.raises(InputError, match="refuses O_DIRECT"):
        probe(fs.path, out=out, bypass="direct")
    result = probe(fs.path, out=out, size="4k", rounds=2)
    assert (result.n, header(out)["bypass"], codes(result)) == (2, "fsync", {"bypass_fallback"})


def test_an_unaligned_size_just_works(place, out):
    result = probe(place, out=out, op="write,read", size="1,4kB", rounds=2)
    assert (result.n, result.settings["bypass"]) == (8, "fsync")
    assert "bypass_fallback" in codes(result)


def test_reads_from_memory_are_called_cached(small_disk, out):
    result = probe(small_disk, out=out, op="read", size="4k", rounds=5)
    assert codes(result) >= {"memory_filesystem", "cached_reads"}


def test_reads_from_storage_are_not_called_cached(slowfs, out):
    assert not probe(slowfs(latency_us=500).path, out=out, op="read", size="4k", rounds=5).warnings


def test_memory_behind_another_name_is_found_by_its_speed(small_disk, place, out):
    layers = [small_disk / name for name in ("lower", "upper", "work")]
    for layer in layers:
        layer.mkdir()
    options = "lowerdir={},upperdir={},workdir={}".format(*layers)
    if subprocess.run(["mount", "-t", "overlay", "-o", options, "none", place]).returncode:
        pytest.skip("overlayfs is not available")
    try:
        result = probe(place, out=out, op="read", size="4k", rounds=2000, files="open")
    finally:
        subprocess.run(["umount", place], check=True)
    assert codes(result) - {"bypass_fallback"} == {"cached_reads"}
