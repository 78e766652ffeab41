"""Real programs: the bytes of each file equal those that strace counts in the same run."""

import shutil
import sys

import pytest

from benchmarks.strace_bytes import STRACE, bytes_by_file

PYTHON = """
import os, pathlib, shutil, subprocess
shutil.copy("input", "copy")
pathlib.Path("text").write_text("x" * 20000)
subprocess.run(["cat", "text"], stdout=open("child", "w"), env={"PATH": os.defpath})
"""
LAMMPS = """
lattice fcc 0.8442
region box block 0 3 0 3 0 3
create_box 1 box
create_atoms 1 box
mass 1 1
pair_style lj/cut 2.5
pair_coeff 1 1 1 1
dump 1 all atom 5 dump.%
restart 10 restart
run 20
"""
MPIRUN = [
    "mpirun.openmpi",
    "--allow-run-as-root",
    "--oversubscribe",
    "--mca",
    "btl",
    "self,vader",
    "--mca",
    "oob_tcp_if_include",
    "lo",
    "--mca",
    "mpi_yield_when_idle",
    "1",
    "-n",
    "2",
]


@pytest.fixture
def agrees(traced, needs, tmp_path, tmp_path_factory):
    needs("strace")
    (tmp_path / "input").write_text("".join(f"{number * 7919 % 20011}\n" for number in range(20000)))

    def compare(*command, gaps=()):
        logs = tmp_path_factory.mktemp("strace")
        trace = traced(
            *STRACE, logs / "log", *command, only=[tmp_path], gaps=gaps, variables={"TMPDIR": str(tmp_path)}
        )
        read, written = bytes_by_file(logs, tmp_path)
        assert written and (trace.moved("read"), trace.moved("write")) == (read, written)

    return compare


@pytest.mark.parametrize(
    "script",
    [
        "dd if=input of=out bs=1000 skip=3 status=none",
        "tar cf all.tar input && mkdir again && tar xf all.tar -C again",
        "cp input copy",
        "sort -S 64k -T . input -o sorted",
        "gzip < input > packed && sed s/1/2/ input | awk '{print > \"lines\"}'",
    ],
)
def test_tools(agrees, script):
    agrees("sh", "-c", script)


def test_python(agrees):
    agrees(sys.executable, "-I", "-S", "-c", PYTHON)


@pytest.mark.parametrize(("name", "compiler"), [("records", "gfortran"), ("iostreams", "g++")])
def test_the_run_time_libraries_of_compilers(agrees, program, needs, name, compiler):
    needs(compiler)
    agrees(program(name, compiler=shutil.which(compiler)))


def test_lammps(agrees, needs, tmp_path):
    needs("lmp", MPIRUN[0])
    (tmp_path / "script").write_text(LAMMPS)
    agrees(*MPIRUN, "--mca", "orte_tmpdir_base", "/dev/shm", "lmp", "-in", "script", "-screen", "none")


def test_the_size_of_an_opened_file_costs_no_request_to_the_server(traced, needs, slowfs, tmp_path):
    needs("strace")
    (path := slowfs().path / "input").write_text("12345")
    trace = traced("strace", "-yo", "log", "-e", "trace=fstat", "sh", "-c", f": <{path}")
    assert [event.size for event in trace.find("open", file=str(path))] == [5]
    assert str(path) not in (tmp_path / "log").read_text()
