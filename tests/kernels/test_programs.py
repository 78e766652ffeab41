"""The real programs on this host. Each check must pass the true answer, and refuse it once it is spoilt."""

import gzip
import re
from dataclasses import replace

import pytest
from kernels.entries import cause, output, values
from longpole._base.runs import SAMPLES
from longpole._features.kernels.catalogue import resolve
from longpole._features.kernels.request import Request

from testbed.mpi import MPICH_PREFIX

# The program, a metric, and ways of spoiling the output with the complaint that each must bring.
INSTALLED = {
    "hpcc": ("hpcc", "star_stream_triad", [("Success=1", "Success=0", "did not pass")]),
    "fio": ("fio", "random_read_clat_p99", [('"error" : 0', '"error" : 84', "did not succeed")]),
    "nwchem": ("nwchem.openmpi", "wall_time", [(r"-76\.112", "-76.122", "and not -76.11279")]),
    "lammps": (
        "lmp",
        "timesteps_per_second",
        [
            (r"-6\.383", "-6.393", "crystal"),
            (r"(?m)^( +100 +864 +\S+) +\S+", r"\1 -nan", "conserve"),
            (r"(?m)^( +100) +864", r"\1 863", "863 atoms"),
        ],
    ),
}
OPTIONAL = {
    "ior": ("ior", "write_bandwidth", [("Results:", "WARNING: Incorrect data on write", "read back")]),
    "mdtest": ("mdtest", "file_creation", [("SUMMARY", "WARNING: unable to open file x\n", "open file x")]),
    "npb": ("cg.S.x", "rate", [(" SUCCESSFUL", " UNSUCCESSFUL", "verification")]),
    "imb": ("IMB-MPI1", "pingpong_min_time", [("Benchmarking Bcast", "", "Bcast")]),
    "osu": ("osu_latency", "latency_8B", [("(?s)1048576.*", "", "1 MiB")]),
    "gromacs": (
        "gmx_mpi",
        "ns_per_day",
        [(r"(Pressure \(bar\)\n.{30}).{15}", r"\1    9.00000e+02", "900 K")],
    ),
}


def flaw(text, **request):
    kernel, case = resolve(Request(directory="/", quick=True, **request))
    return kernel.flaw(case, text)


@pytest.mark.parametrize("kernel", [*INSTALLED, *OPTIONAL])
def test_a_program_runs_and_its_answer_is_checked(kernel, run, needs, built):
    program, metric, spoilings = (INSTALLED | OPTIONAL)[kernel]
    (needs if kernel in INSTALLED else built)(program)
    ranks = 1 if kernel in ("nwchem", "hpcc") else 2
    entry = run(kernel, ranks=ranks)
    assert values(entry)[metric] > 0 and values(entry)["wall_time"] > 0 and "user_time" in values(entry)
    assert program in entry.run.environment["executable"] and entry.run.version
    for pattern, replacement, complaint in spoilings:
        assert complaint in flaw(re.sub(pattern, replacement, output(entry)), kernel=kernel, ranks=ranks)


@pytest.mark.parametrize(
    ("tests", "program", "metrics"),
    [
        ("all", "IMB-MPI1", {"exchange_max_bandwidth", "reduce_scatter_min_time", "scatterv_min_time"}),
        (
            "one-sided",
            "IMB-EXT",
            {"window_min_time", "accumulate_aggregate_min_time", "bidir_put_non_aggregate_max_bandwidth"},
        ),
    ],
)
def test_imb_has_more_tests(run, built, tests, program, metrics):
    built(program)
    assert metrics <= values(run("imb", ranks=2, parameters={"tests": tests})).keys()


@pytest.mark.parametrize(("api", "files"), [("mpiio", "shared"), ("mpiio", "per-rank"), ("posix", "shared")])
def test_ior_uses_the_interface_that_is_asked_for(run, built, api, files):
    built("ior")
    entry = run("ior", ranks=2, parameters={"api": api, "files": files})
    assert values(entry)["write_bandwidth"] > 0
    assert re.search(rf"api +: {api.upper()}", output(entry))
    assert ("single-shared-file" in output(entry)) == (files == "shared")


@pytest.mark.parametrize(
    ("api", "nodes", "direct", "reads"),
    [
        ("posix", 1, True, True),
        ("posix", 1, False, False),
        ("mpiio", 1, True, False),
        ("hdf5", 2, False, True),
    ],
)
def test_ior_times_no_read_that_the_page_cache_would_serve(api, nodes, direct, reads):
    kernel, case = resolve(Request(kernel="ior", directory="/scratch", nodes=nodes, parameters={"api": api}))
    assert ("-r" in kernel.recipe(replace(case, direct=direct)).command) == reads


@pytest.mark.parametrize(("kernel", "program"), [("hpcc", "hpcc"), ("lammps", "lmp")])
def test_the_launcher_of_another_mpi_is_caught_at_once(run, needs, kernel, program):
    mpiexec = str(MPICH_PREFIX / "bin" / "mpiexec")
    needs(program, mpiexec)
    assert "started 2 worlds of one rank" in cause(run(kernel, ranks=2, launcher=(mpiexec,)))


def test_the_probe_sees_a_known_delay_and_keeps_its_samples(run, slowfs):
    storage = slowfs(latency_us=5000)
    entry = run("probe", directory=str(storage.path), ranks=2, parameters={"size": "4k", "rounds": 10})
    assert values(entry)["write_4KiB_x2_median"] >= 0.005 and values(entry)["wall_time"] >= 0.1
    assert gzip.decompress(entry.files[SAMPLES]).count(b",write,") == 20
    assert entry.run.environment["file system type"].startswith("fuse")


def test_the_metadata_probe_times_four_operations(run):
    assert {f"{op}_x1_rate" for op in ("create", "stat", "open", "remove")} < values(run("metadata")).keys()


def test_a_probe_that_reaches_its_budget_is_suspect(run):
    entry = run("probe", max_bytes=40 * 2**20)
    assert entry.run.status == "suspect" and "--max-bytes" in entry.run.cause


def test_a_trace_is_replayed_as_a_kernel(run, cli, slowfs, tmp_path):
    writer = ["dd", "if=/dev/zero", f"of={tmp_path}/data", "bs=4k", "count=10"]
    cli("trace", "--out", "trace", "--", *writer)
    storage = slowfs(latency_us=10_000)
    replayed = values(
        run("replay", directory=str(storage.path), parameters={"trace": str(tmp_path / "trace")})
    )
    assert replayed["bytes_written"] == 40960 and 0.1 <= replayed["replay_time"] < replayed["wall_time"]
    assert not any(storage.path.iterdir())
    assert "no-such-trace" in cause(run("replay", parameters={"trace": "/no-such-trace"}))
