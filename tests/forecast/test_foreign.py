import gzip
import re
import subprocess
import sys
from random import Random

import longpole
import pytest
from forecast.worlds import codes, constant, median

SCRIPT = (
    "cd sub; dd if=/dev/zero of='a, \"é\"' bs=4k count=8 conv=fsync status=none; cp a* b; cat b | wc -c >>c"
)
MOVED = {'a, "é"': (32768, 32768), "b": (32768, 32768), "c": (0, 6)}

THREADS = """
import os, threading
file = os.open("f", os.O_RDWR | os.O_CREAT)
threads = [threading.Thread(target=os.pwritev, args=(file, [b") = 1" * 100] * 2, n * 1000)) for n in range(3)]
[thread.start() for thread in threads], [thread.join() for thread in threads]
os.lseek(file, 500, 0), os.read(os.dup(file), 9000), os.rename("f", "g"), os.unlink("g")
"""


@pytest.fixture
def strace(needs, tmp_path):
    needs("strace")
    (tmp_path / "sub").mkdir()

    def record(flags="-f -ttt -T -o calls.txt", command=("sh", "-c", SCRIPT)):
        done = subprocess.run(
            ["strace", *flags.split(), *command], cwd=tmp_path, capture_output=True, check=True
        )
        if "-o" not in flags:
            (tmp_path / "calls.txt").write_bytes(done.stderr)
        return tmp_path / "calls.txt"

    return record


def moved(summary):
    files = (file for file in summary.files if file.bytes_written)
    return {file.path.rpartition("/")[2]: (file.bytes_read, file.bytes_written) for file in files}


@pytest.mark.parametrize("flags", ["-o calls.txt", "-y -o calls.txt", "-xx -qq -o calls.txt", ""])
def test_strace_gives_each_files_bytes_and_who_waits(strace, flags):
    summary = longpole.show(strace(f"-f -ttt -T {flags}"))
    assert moved(summary) == MOVED
    assert (summary.nodes, summary.origins["process"], summary.command[0]) == (5, 8, "sh")
    assert summary.origins["file"] >= 2
    assert codes(summary) - {"unexplained_waiting", "mapped_files"} == {"strace_lacks"}


def test_threads_share_their_descriptors(strace):
    summary = longpole.show(strace(command=[sys.executable, "-IS", "-c", THREADS]))
    assert moved(summary) == {"f": (2500, 3000)}
    assert (summary.nodes, summary.exit_code) == (4, 0)
    assert "cut_short" not in codes(summary)


def test_strace_has_links_and_changes_of_attributes(strace, tmp_path):
    calls = strace(command=["sh", "-c", "echo abc >a; ln a b; ln -s b c; chmod 600 a; touch a; rm a; cat b"])
    longpole.show(calls, text=tmp_path / "listing")
    names = re.findall(r"^(link|symlink|setattr)\(", (tmp_path / "listing").read_text(), re.MULTILINE)
    assert names == ["link", "symlink", "setattr", "setattr"]


def test_strace_is_replayed_and_forecast(strace, samples, tmp_path):
    calls = strace()
    replayed = longpole.replay(calls, tmp_path, launcher="local")
    assert replayed.bytes_written == sum(written for _, written in MOVED.values())
    result = longpole.forecast(calls, samples.add(constant(60_000), size=4096), runs=10)
    assert median(result) > 8 * 60_000
    assert "strace_lacks" in codes(replayed) & codes(result)


@pytest.mark.parametrize(
    "saved",
    [gzip.compress, lambda text: text.replace(b"\n", b"\r\n"), lambda text: text.decode().encode("utf-16")],
)
def test_strace_is_read_however_it_was_saved(strace, saved):
    calls = strace()
    calls.write_bytes(saved(calls.read_bytes()))
    assert moved(longpole.show(calls)) == MOVED


def test_what_strace_missed_is_said(strace):
    assert "children_not_followed" in codes(longpole.show(strace("-ttt -T -o calls.txt")))
    calls = strace()
    whole = calls.read_bytes()
    for end in (len(whole) // 2, whole.index(b"\n", len(whole) // 2) + 1):
        calls.write_bytes(whole[:end])
        assert "cut_short" in codes(longpole.show(calls))
    calls.write_bytes(whole.replace(b"fsync(", b"fsync\n(", 1))
    assert "lines_skipped" in codes(longpole.show(calls))


@pytest.mark.parametrize(("flags", "lacking"), [("-f -T", "-ttt"), ("-f -t -T", "-ttt"), ("-f -ttt", "-T")])
def test_strace_without_times_is_refused(strace, flags, lacking):
    with pytest.raises(longpole.InputError, match=re.escape(f"({lacking})")):
        longpole.show(strace(f"{flags} -o calls.txt", ["true"]))


def test_mangled_strace_is_read_or_refused(strace, tmp_path):
    lines = [
        line for line in strace().read_text().splitlines() if not re.search("/usr|/lib|mmap|rt_sig", line)
    ]
    words = re.split(r"(\W)", "\n".join(lines))
    random, path = Random(0), tmp_path / "mangled"
    for _ in range(25):
        oddities = ["", "-1", "9" * 19, "\\", '"', *random.sample(words, 5)]
        path.write_text(
            "".join(random.choice(oddities) if random.random() < 0.02 else word for word in words)
        )
        try:
            assert "strace_lacks" in codes(longpole.show(path))
        except longpole.InputError as error:
            assert "mangled" in str(error)


def test_another_file_is_no_trace_and_is_never_overwritten(samples):
    path = samples.add(constant(1))
    with pytest.raises(longpole.InputError, match="is not a trace"):
        longpole.show(path)
    with pytest.raises(longpole.InputError, match="would be overwritten"):
        longpole.show(path, samples=path)


@pytest.fixture
def logs(reference):
    return reference / "darshan"


@pytest.mark.parametrize(
    ("name", "ranks", "read", "written", "warnings"),
    [
        ("mpi_io_test_32ranks", 32, 2_147_483_648, 2_147_486_208, set()),
        ("partial_data_dxt", 1, 65_536, 0, {"partial_log"}),
    ],
)
def test_darshan_logs_have_their_counters_bytes(logs, name, ranks, read, written, warnings):
    summary = longpole.show(logs / f"{name}.darshan")
    assert (summary.nodes, summary.bytes_read, summary.bytes_written) == (ranks, read, written)
    assert codes(summary) == {"darshan_lacks", *warnings}


def test_a_darshan_log_is_replayed_and_forecast(logs, samples, tmp_path):
    log = logs / "ior_hdf5_example.darshan"
    replayed = longpole.replay(log, tmp_path, compute_scale=0, launcher="local")
    assert (replayed.bytes_read, replayed.bytes_written) == (4_202_504, 4_195_800)
    result = longpole.forecast(log, {"slow": [1.0] * 9}, unit="s", compute_scale=0, runs=10)
    assert 59 / 4 <= result.quantiles["0.5"].value <= 59


def test_time_within_mpiio_is_io_or_waiting_for_it(tmp_path):
    """Rank 1 waits for rank 0's lock. Each write takes 1 s, and then 2 s to flush."""
    lines = [
        "# darshan log version: 3.41",
        "# nprocs: 2",
        "# run time: 7",
        "# DXT, file_id: 7, file_name: /f",
    ]
    for rank, start in enumerate((1.0, 4.0)):
        lines.append(f"X_POSIX {rank} write 0 {rank * 4096} 4096 {start} {start + 1}")
        lines.append(f"X_MPIIO {rank} write 0 {rank * 4096} 4096 1.0 {start + 3}")
    (log := tmp_path / "job.txt").write_text("\n".join([*lines, ""]))
    summary = longpole.show(log)
    assert (summary.critical_path.io_seconds, summary.ranks[1].waiting_seconds) == (6, 3)
    result = longpole.forecast(log, {"quick": [0.1] * 9}, unit="s", runs=10)
    assert result.quantiles["0.5"].value == pytest.approx(1.2, rel=0.02)
    assert longpole.replay(log, tmp_path, compute_scale=0, launcher="local").bytes_written == 8192


def test_a_darshan_log_without_requests_is_refused(logs, tmp_path):
    with pytest.raises(longpole.InputError, match="DXT_ENABLE_IO_TRACE"):
        longpole.replay(logs / "macsio_no_dxt.darshan", tmp_path)
