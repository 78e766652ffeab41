"""the command line, as a user meets it."""

import errno
import gzip
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import longpole
import pytest
from longpole._features.trace import places

from testbed.system import CHECKOUT, compile_c

TRACE = [sys.executable, "-m", "longpole", "trace", "--out", "trace"]


def test_json_takes_stdout_and_the_exit_code_is_the_programs(cli):
    done = cli("trace", "--out", "t", "--json", "--", "sh", "-c", "tee out; exit 5", stdin="hello", code=5)
    answer = json.loads(done.stdout)
    assert done.stderr == "hello"
    assert [file["bytes_written"] for file in answer["files"] if file["path"].endswith("/out")] == [5]


def test_the_summary_stays_out_of_the_programs_output(cli):
    done = cli("trace", "--out", "t", "--", "cat", stdin="data")
    assert done.stdout == "data" and "critical path" in done.stderr


def test_the_program_gets_our_environment_and_descriptors_unchanged(tmp_path):
    script = '"$@" sh -c \'echo "${OPENBLAS_NUM_THREADS-none} ${LC_CTYPE-none}" >&7\' 7> out'
    subprocess.run(["sh", "-c", script, "sh", *TRACE], cwd=tmp_path, env={"PATH": os.defpath}, check=True)
    assert (tmp_path / "out").read_text() == "none none\n"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_goes_to_the_program_and_the_trace_is_saved(tmp_path, read_trace, number):
    spool = tmp_path / "spool"
    spool.mkdir()
    argv = [
        "env",
        "--default-signal",
        *TRACE,
        "--spool",
        spool,
        "sh",
        "-c",
        "echo a > out; echo ready; read line",
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(argv, cwd=tmp_path, start_new_session=True, **pipes) as process:
        process.stdout.readline()
        process.send_signal(number)
        assert process.wait() == 128 + number
    assert read_trace(tmp_path / "trace").moved("write") == {"out": 2}
    assert not list(spool.iterdir())


def test_an_anonymised_trace_has_the_shape_but_no_names(traced):
    trace = traced(
        "/bin/sh", "-c", "/bin/mkdir secret; echo abc > secret/plan; echo > secret/b", anonymise=True
    )
    data = (trace.path / "host-0.events").read_bytes()
    index = gzip.decompress(data[int.from_bytes(data[-16:-8], "little") : -16]).decode()
    text = index + (trace.path / "trace.json").read_text()
    assert not [
        word for word in ("secret", "plan", "mkdir", "pytest", f'"{os.uname().nodename}"') if word in text
    ]
    (first, size), (second, _) = trace.moved("write").items()
    assert size == 4 and first != second and Path(first).parent == Path(second).parent


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"command": ["no-such-program"]}, "cannot run no-such-program: No such file"),
        ({"command": "touch ran"}, "list of words"),
        ({"out": "absent/trace"}, "there is no folder .*absent"),
        ({"out": "data", "force": True}, "data exists and is not a trace"),
        ({"spool": "absent"}, "`spool`"),
        ({"spool": "./d" * 2000}, "`spool` is longer"),
    ],
)
def test_mistakes_are_caught_before_anything_runs(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    (tmp_path / "data/trace.json").write_text("{}")
    with pytest.raises(longpole.InputError, match=message):
        longpole.trace(**{"command": ["touch", "ran"], "out": "trace"} | arguments)
    assert [path.name for path in tmp_path.rglob("*")] == ["data", "trace.json"]


def test_an_earlier_trace_is_replaced_only_by_force(tmp_path):
    assert longpole.trace(["true"], tmp_path / "t").exit_code == 0
    with pytest.raises(longpole.InputError, match="force=True"):
        longpole.trace(["false"], tmp_path / "t")
    assert longpole.trace(["false"], tmp_path / "t", force=True).exit_code == 1


def test_a_mistyped_folder_is_not_taken_for_a_program_without_io(tmp_path):
    def warnings(only):
        summary = longpole.trace(["touch", tmp_path / "file"], tmp_path / "t", only=only, force=True)
        return [warning.code for warning in summary.warnings]

    assert (warnings(tmp_path / "typo"), warnings(tmp_path)) == (["nothing_kept"], [])


def test_records_of_another_layout_are_refused(traced, tmp_path):
    sources = shutil.copytree(CHECKOUT / "preload", tmp_path / "preload")
    layout = sources / "records.def"
    layout.write_text(layout.read_text().replace("(Read, result, offset,", "(Read, offset, result,"))
    # Only this file holds the hash, and the others would take seconds to compile.
    (sources / "hash.c").write_text(HASH)
    printer = compile_c(tmp_path / "hash", sources / "hash.c", "-ffunction-sections", "-Wl,--gc-sections")
    script = 'for log in "$LONGPOLE_TRACE_SPOOL"*/*.raw; do :; done; cp "$log" "${log%-*}-$($0).raw"'
    with pytest.raises(longpole.LongpoleError, match="different builds"):
        traced("sh", "-c", script, printer, spool=tmp_path)


HASH = """
#include "core/log.c"
#include <stdio.h>
int main(void) { printf("%u", layout_hash()); }
"""
CALLER = """
import json, os, socket
head = socket.socket()
if refusal := head.connect_ex(("127.0.0.1", int(os.environ["LONGPOLE_TRACE_HEAD"].split("/")[2]))):
    raise SystemExit(refusal)
head.sendall(json.dumps({"secret": "guess", "host": "stranger", "kernel": ""}).encode() + b"\\n")
assert len(head.makefile().readlines()) == 1
"""


def test_no_port_is_open_without_a_launcher(traced):
    assert traced(sys.executable, "-S", "-c", CALLER, code=None).exit_code == errno.ECONNREFUSED


def test_a_collector_without_the_secret_gets_only_the_greeting(traced, tmp_path):
    launcher = shutil.copy(shutil.which("timeout"), tmp_path / "mpiexec")
    trace = traced(launcher, 60, sys.executable, "-S", "-c", CALLER, variables={"PMI_RANK": "0"})
    assert len(trace.manifest["hosts"]) == 1


def test_it_works_from_a_folder_whose_name_has_a_space(traced, tmp_path, monkeypatch):
    (tmp_path / "my tools").symlink_to(places.INTERPOSER.parent)
    monkeypatch.setattr(places, "INTERPOSER", tmp_path / "my tools" / places.INTERPOSER.name)
    assert traced("sh", "-c", "/bin/echo abc > file").moved("write") == {"file": 4}
