import gzip
import os
import subprocess
import sys

import longpole
import numpy as np
import pytest
from longpole._inputs import read_samples
from tools.views import codes, groups

DXT = """\
# darshan log version: 3.41
# exe: ./app
# nprocs: 2
# run time: 1.0000
# *WARNING*: The DXT_POSIX module contains incomplete data!
# DXT, file_id: 7, file_name: /scratch/a b
# DXT, rank: 1, hostname: node1
# Module    Rank  Wt/Rd  Segment          Offset       Length    Start(s)      End(s)  [OST]
 X_POSIX       1  write        0               0         4096      0.1000      0.1500  [  3]
 X_POSIX       1  write        1            4096         4096      0.2000      0.2300  [  3] [  4]
 X_MPIIO       1  write        0               0         8192      0.1000      0.2300
"""


def targets(samples):
    labels = samples.labels["target"]
    return [labels.names[code] for code in labels.codes]


def test_darshan_parser_s_text_gives_each_rank_s_time(data, text, write):
    (times,) = groups(read_samples(data / "darshan-parser.txt")).values()
    assert (len(times), np.median(times)) == (8, pytest.approx(0.535))
    layout = "".join(
        f"LUSTRE\t0\t1111\tLUSTRE_{counter}\t{value}\t/scratch/f.0\t/scratch\tlustre\n"
        for counter, value in (("STRIPE_SIZE", 2**20), ("OST_ID_0", 14))
    )
    assert targets(read_samples(write(text("darshan-parser.txt") + layout), labels=["target"]))[:2] == [
        14,
        "",
    ]


def test_darshan_dxt_parser_s_text_is_samples_and_a_trace(write):
    samples = read_samples(write(DXT), labels=["target", "host"])
    assert (list(samples.values), targets(samples)) == (pytest.approx([0.05, 0.03]), [3, ""])
    assert codes(samples) == {"partial_log"}
    assert [(file.path, file.bytes_written) for file in longpole.show(write(DXT)).files] == [
        ("/scratch/a b", 8192)
    ]


def test_the_site_s_parser_reads_a_log_of_an_unknown_format(write, tmp_path, monkeypatch):
    log = tmp_path / "job.darshan"
    log.write_bytes(b"9.99\0\0\0\0" + (6567223).to_bytes(8, "little") + bytes(2000))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    with pytest.raises(longpole.InputError, match="darshan-dxt-parser on the PATH"):
        read_samples(log)
    # An old one, which does not know --show-incomplete.
    write(f"#!/bin/sh\n[ -f \"$1\" ] && printf '%s' '{DXT}'\n", "bin/darshan-dxt-parser").chmod(0o755)
    assert longpole.show(log).bytes_written == 8192


def moved(summary):
    files = (file for file in summary.files if file.bytes_written)
    return {file.path.rpartition("/")[2]: (file.bytes_read, file.bytes_written) for file in files}


def test_dftracer_s_calls_are_a_trace_and_samples(data, tmp_path):
    summary = longpole.show(data / "dftracer.pfw.gz")
    assert (moved(summary), summary.nodes) == ({"a": (9192, 13288), "b": (0, 50)}, 2)
    assert longpole.replay(data / "dftracer.pfw.gz", tmp_path, launcher="local").bytes_written == 13338
    assert list(groups(read_samples(data / "dftracer.pfw.gz"))["write", 4096]) == [39e-6, 28e-6, 13e-6]


def test_dftracer_without_metadata_has_only_times(data):
    assert len(groups(read_samples(data / "dftracer-bare.pfw.gz"))["write",]) == 5
    with pytest.raises(longpole.InputError, match="DFTRACER_INC_METADATA"):
        longpole.show(data / "dftracer-bare.pfw.gz")


def test_a_folder_of_dftracer_s_files_is_one_job(text, tmp_path):
    (tmp_path / "new.pfw.gz").write_bytes(gzip.compress(text("dftracer.pfw").encode()))
    (tmp_path / "old.pfw").write_text(
        '[\n{"id":"0","name":"write","cat":"POSIX","pid":"7","tid":"14","ts":"1798724568371470","dur":"5",'
        '"ph":"X","args":{"hostname":"node2","ret":"100","count":"100","fname":"/scratch/c"}}\n{"id":"1","na'
    )
    summary = longpole.show(tmp_path)
    assert (summary.nodes, moved(summary)["c"], "cut_short" in codes(summary)) == (3, (0, 100), True)


def test_strace_that_attached_finds_the_open_files(data, cli):
    summary = longpole.show(data / "strace-attached.txt")
    assert (summary.bytes_written, "files_unnamed" in codes(summary)) == (11_500, True)
    assert "96% I/O" in cli("show", data / "strace-attached.txt").stdout


@pytest.mark.parametrize("extra", ["", "[   1] ", "[00007f3a5c4e1234] ", "[   1] [00007f3a5c4e1234] "])
def test_strace_s_further_columns(text, write, extra):
    calls = text("strace-relative-too.txt").replace("00) ", f"00) {extra}")
    assert longpole.show(write(calls)).bytes_written == 4096


def test_strace_s_time_of_day_passes_midnight(write):
    calls = '23:59:59.999000 creat("f", 0644) = 3 <0.000100>\n00:00:00.001000 close(3) = 0 <0.000100>\n'
    assert longpole.show(write(calls)).seconds == pytest.approx(0.0021)


def test_threads_that_strace_attached_to_share_their_files(write):
    calls = (
        '1 1772445600.000000 openat(AT_FDCWD, "f", O_WRONLY) = 3 <0.000050>\n'
        '2 1772445600.000100 write(3, "x"..., 4096) = 4096 <0.000050>\n'
        '2 1772445600.000200 read(4, "x"..., 4096) = 100 <0.500000>\n'
    )
    summary = longpole.show(write(calls))
    assert (moved(summary), summary.bytes_read) == ({"f": (0, 4096)}, 0)


PROGRAM = """
import os, socket, sys
os.write(int(sys.argv[1]), bytes(700)), os.fsync(int(sys.argv[1]))
near, far = socket.socketpair()
if not os.fork():
    os.write(os.open("f", os.O_WRONLY | os.O_CREAT), bytes(5000)), os.write(near.fileno(), b"x"), os._exit(0)
os.read(far.fileno(), 1), os.wait()
"""


@pytest.mark.parametrize(
    "flags",
    [
        "-f -tt",
        "-f -r",
        "-f -ttt -r -i -n",
        "-f -tt -yy -v -s 200",
        "-f -ttt -C -X verbose -e write=all",
        "-f -Y --timestamps=unix,ns --syscall-times=ns",
        "-f -ttt -qq -e trace=%file,%desc",
        "-f -ttt -e trace=openat,read,write,close",
        "-ff -tt",
    ],
)
def test_strace_s_common_flags_give_the_same_bytes(needs, tmp_path, flags):
    needs("strace")
    with (tmp_path / "inherited").open("wb") as file:
        command = [sys.executable, "-IS", "-c", PROGRAM, str(file.fileno())]
        strace = ["strace", "-T", "-o", "calls", *flags.split()]
        subprocess.run([*strace, *command], cwd=tmp_path, pass_fds=[file.fileno()], check=True)
    summary = longpole.show(max(tmp_path.glob("calls*"), key=os.path.getsize))
    assert sorted(moved(summary).values()) == [(0, 700), (0, 5000)]
    assert "lines_skipped" not in codes(summary)


def dxt(spans):
    rows = (
        f" X_POSIX 1 write {at} {4096 * at} 4096 {start:.4f} {end:.4f}\n"
        for at, (start, end) in enumerate(spans)
    )
    return DXT[: DXT.index(" X_POSIX")].replace("*WARNING*: The DXT_POSIX", "") + "".join(rows)


def test_a_rank_s_calls_that_overlap_keep_their_times(write, tmp_path):
    log = write(dxt([(0.1, 0.5)] * 4 + [(0.5, 0.9)] * 4))
    summary = longpole.show(log)
    assert (summary.seconds, summary.nodes, summary.bytes_written) == (pytest.approx(1), 4, 8 * 4096)
    assert longpole.replay(log, tmp_path, compute_scale=0, launcher="local").bytes_written == 8 * 4096
    forecast = longpole.forecast(log, {"slow": [1.0] * 9}, unit="s", compute_scale=0, runs=10)
    assert forecast.quantiles["0.5"].value == pytest.approx(2, rel=0.1)


def test_calls_that_only_touch_stay_in_one_task(write):
    assert longpole.show(write(dxt([(0.1, 0.5001), (0.5, 0.9)]))).nodes == 1


def test_the_times_alone_of_darshan_parser_s_text_are_samples(text, write):
    lines = [line for line in text("darshan-parser.txt").splitlines(True) if "F_WRITE_TIME" in line]
    ((key, times),) = groups(read_samples(write("".join(lines)))).items()
    assert (key, np.median(times)) == (("write",), pytest.approx(0.535))
