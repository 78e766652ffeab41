"""A partial trace says so."""

import os
import re
import shutil
import signal
import subprocess
import sys

import longpole
import pytest
from longpole._base.trace_gaps import Gap, gap_warnings

from testbed.system import CHECKOUT


@pytest.mark.parametrize("starter", [[], ["env"], ["sh", "-c", "$0; true"]])
def test_a_static_program_is_named(traced, program, starter):
    static = str(program("ending", "-static"))
    assert traced(*starter, static, gaps=None).gaps == {"untraced_programs": [static]}


@pytest.mark.parametrize("name", ["ssh", "qsub", "docker"])
def test_work_that_is_handed_on_is_a_warning(traced, tmp_path, name):
    assert list(traced(shutil.copy(shutil.which("true"), tmp_path / name), gaps=None).gaps) == [
        "remote_commands"
    ]


def test_streams_are_estimated_when_their_table_is_taken(traced, program):
    tool = str(program("other_tool", "-shared", "-fPIC"))
    script = 'TAKE_TABLE=1 LD_PRELOAD="$LD_PRELOAD:$0" $1'
    trace = traced("sh", "-c", script, tool, program("streams"), gaps=["streams_estimated"])
    assert trace.moved("write")["wide"] == 4


def test_a_full_spool_does_not_stop_the_program(hosts, shared_path, program, read_trace):
    script = 'mkdir spool; mount -t tmpfs -o size=64k small spool; exec "$@"'
    trace = [
        sys.executable,
        "-m",
        "longpole",
        "trace",
        "--out",
        "trace",
        "--spool",
        "spool",
        program("ending"),
    ]
    hosts.run("unshare", "--mount", "sh", "-c", script, "sh", *trace, cwd=shared_path)
    assert (shared_path / "file").stat().st_size == 3000
    saved = read_trace(shared_path / "trace")
    assert list(saved.gaps) == ["lost_records"]
    assert 0 < saved.moved("write")["file"] < 3000


def test_a_program_that_starts_on_a_full_spool_is_not_called_static(traced, small_disk):
    script = f"cat /dev/zero > {small_disk}/fill; /bin/echo > file"
    traced("sh", "-c", script, spool=small_disk, gaps=["lost_records"])
    subprocess.run(["sh", "-c", f"cat /dev/zero >> {small_disk}/fill"])
    with pytest.raises(
        longpole.LongpoleError, match=r"cannot start tracing.* No space left on device. .*--spool"
    ):
        traced("touch", "ran", spool=small_disk)
    assert list(small_disk.iterdir()) == [small_disk / "fill"] and not os.path.lexists("ran")


@pytest.mark.parametrize("call", ["open('f', 'w').write('abc')", "os.mkdir('e')"])
def test_a_path_of_5000_bytes_is_called_long(traced, call):
    script = f"import os\nfor _ in range(25): os.mkdir('d' * 200); os.chdir('d' * 200)\n{call}"
    trace = traced(sys.executable, "-ISc", script, gaps=["long_paths"])
    assert all(event.file.endswith("d" * 200) for event in trace.find("mkdir"))


def test_a_limit_on_file_size_does_not_kill_the_program(traced, program):
    trace = traced("prlimit", "--fsize=50000", program("ending"), gaps=["lost_records"])
    assert 0 < trace.moved("write")["file"] < 3000


def test_a_process_that_outlives_the_command_is_named(traced, tmp_path):
    os.mkfifo(tmp_path / "ready")
    script = "(echo > ready; exec sleep 60) > /dev/null 2>&1 & echo $! > pid; read line < ready"
    try:
        assert {"still_running", "untraced_programs"} & set(traced("sh", "-c", script, gaps=None).gaps)
    finally:
        os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)


def test_a_program_that_starts_after_the_trace_leaves_no_records(traced, tmp_path):
    (spool := tmp_path / "spool").mkdir()
    traced("sh", "-c", "export -p > variables", spool=spool)
    subprocess.run(["sh", "-c", ". ./variables; /bin/true"], check=True)
    assert not list(spool.iterdir())


def test_every_gap_has_its_own_words_and_is_in_the_manual():
    sources = [*CHECKOUT.glob("preload/*/*.c"), *CHECKOUT.glob("crates/recorder/src/*/*.rs")]
    pattern = r'(?:note_unseen|\.gap|\.gap_in|\[|, )\("([a-z]+_[a-z_]+)"'
    codes = {code for source in sources for code in re.findall(pattern, source.read_text())}
    manual = "".join(page.read_text() for page in CHECKOUT.glob("docs/reference/*.md"))
    assert (
        len({warning.message for warning in gap_warnings([Gap(code, ()) for code in {*codes, "new"}])})
        == len(codes) + 1
    )
    assert len(codes) > 10 and [code for code in codes if f"`{code}`" not in manual] == []
