"""What is known of a request before it runs."""

from dataclasses import replace

import msgspec
import pytest
from longpole._base.errors import InputError
from longpole._base.runs import Subject
from longpole._features.kernels.catalogue import catalogue, find_program, resolve, subject_of
from longpole._features.kernels.launchers import launcher_for
from longpole._features.kernels.request import Custom, Pattern, Request


def subject(kernel, **options):
    return subject_of(Request(kernel=kernel, **{"directory": "/scratch", **options}))


def executable(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o755)
    return path


def test_a_request_survives_being_written_to_a_file():
    custom = Custom(command=("app", "a b"), metrics={"rate": Pattern(r"(\d+)", "MB/s")}, mpi=True)
    request = Request(kernel="app", custom=custom, nodes=2, launcher=("srun",), time_limit=1.5)
    assert msgspec.json.decode(msgspec.json.encode(request), type=Request) == request


def test_only_storage_kernels_have_a_series_for_each_directory():
    assert subject("ior", directory="/scratch/me/", resource="x") == Subject("ior", "x", "/scratch/me", 1, 1)
    assert subject("HPCC", nodes=2, ranks=8) == Subject("hpcc", "", "", 2, 8)


def test_spellings_of_one_setting_are_one_series():
    assert subject("ior", parameters={"api": "POSIX", "block": "524288k"}) == subject("ior")
    assert subject("ior", parameters={"block": 2**30}).parameters == {"block": "1GiB"}
    assert subject("ior", quick=True).parameters == {"input": "quick"}


@pytest.mark.parametrize(
    ("kernel", "options", "ranks"),
    [
        ("lammps", {"nodes": 3}, 3),
        ("lammps", {"launcher": "mpirun -np 6 --bind-to core"}, 6),
        ("lammps", {"launcher": ("srun", "--ntasks=4")}, 4),
        ("fio", {"nodes": 2, "ranks": 64}, 2),
        ("imb", {}, 2),
        ("imb", {"nodes": 4, "ranks": 64}, 4),
        ("osu", {"ranks": 64}, 2),
        ("npb", {"nodes": 2, "ranks": 96}, 64),
    ],
)
def test_a_kernel_takes_the_ranks_that_it_can_use(kernel, options, ranks):
    assert subject(kernel, **options).ranks == ranks


@pytest.mark.parametrize(
    ("kernel", "options", "message"),
    [
        ("lamps", {}, 'Did you mean "lammps"'),
        ("ior", {"parameters": {"blocks": "1g"}}, 'Did you mean "block"'),
        ("ior", {"parameters": {"api": "s3"}}, "not one of posix, mpiio, hdf5"),
        ("ior", {"parameters": {"block": "6m"}}, "no multiple of its transfer"),
        ("fio", {"parameters": {"size": "1MB"}}, "multiple of 4KiB"),
        ("mdtest", {"parameters": {"items": -1}}, "whole number"),
        ("ior", {"directory": None}, "needs a directory"),
        ("hpcc", {"nodes": 0}, "at least 1"),
        ("hpcc", {"nodes": 2, "ranks": 3}, "Try --ranks 4"),
        ("hpcc", {"ranks": 2, "launcher": "mpirun -n 4"}, "launcher starts 4 ranks"),
        ("hpcc", {"time_limit": 0}, "more than zero"),
        ("imb", {"ranks": 1}, "--ranks 2 or more"),
        ("osu", {"nodes": 4}, "one node or two"),
        ("npb", {"nodes": 3}, "power of two"),
        ("npb", {"ranks": 8, "parameters": {"test": "bt"}}, "1, 4, 16"),
        ("replay", {}, "needs a trace"),
        ("ior", {"custom": Custom(command="x")}, "built-in"),
        ("ours", {"custom": Custom(command=" ")}, "is empty"),
        ("ours", {"custom": Custom(command="app 'x")}, "cannot be split"),
        ("ours", {"custom": Custom(command="app >log")}, "without a shell"),
        ("ours", {"custom": Custom(command="app", valid="(")}, '"valid" .* not a regular expression'),
        (
            "ours",
            {"custom": Custom(command="app", metrics={"t": Pattern("t")})},
            "metrics.t.pattern.*one group",
        ),
        ("ours", {"custom": Custom(command="app", inputs=("a/in", "b/in"))}, "two files named in"),
    ],
)
def test_a_mistake_is_named(kernel, options, message):
    with pytest.raises(InputError, match=message):
        subject(kernel, **options)


@pytest.mark.parametrize(
    ("given", "started"),
    [
        ("mpirun", "mpirun -n 8"),
        ("srun --mpi=pmix", "srun --nodes=2 --mpi=pmix -n 8"),
        ("mpiexec -np 8", "mpiexec -np 8"),
        ("jsrun -n{nodes} -a{ranks_per_node}", "jsrun -n2 -a4"),
        ("./start-ranks", "./start-ranks"),
    ],
)
def test_a_launcher_is_told_the_size_of_the_job(given, started):
    _, case = resolve(Request(kernel="hpcc", nodes=2, ranks=8, launcher=given))
    assert str(launcher_for(case)) == started


def test_programs_are_found_under_their_debian_and_upstream_names(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    programs = {"nwchem": "nwchem.openmpi", "lammps": "lmp_mpi", "npb": "cg.B.1", "ours": "app"}
    for name in programs.values():
        executable(tmp_path / name)
    kernels = catalogue({"ours": Custom(command="app --fast")})
    found = {kernel.name: kernel.program and kernel.program.name for kernel in kernels if kernel.available}
    assert found == programs | {"probe": None, "metadata": None, "replay": None}


def test_a_program_may_be_named_by_its_path_or_its_folder(tmp_path):
    program = executable(tmp_path / "mpi" / "pt2pt" / "osu_latency")
    for given in (program, program.parent, tmp_path):
        assert find_program(Request(kernel="osu", program=str(given))) == program


def test_a_missing_program_says_what_was_looked_for_and_where_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=r"no nwchem or nwchem\.openmpi .* PATH.*package is nwchem-openmpi"):
        find_program(Request(kernel="nwchem"))
    with pytest.raises(InputError, match=r'"/opt/none/hpcc": no such executable'):
        find_program(Request(kernel="hpcc", program="/opt/none/hpcc"))


def test_mdtest_is_told_to_shift_by_one_node():
    kernel, case = resolve(Request(kernel="mdtest", directory="/scratch", nodes=4, ranks=16))
    command = kernel.recipe(case).command
    assert command[command.index("-N") + 1] == "1"


def test_fios_direct_requests_are_whole_pages(monkeypatch):
    monkeypatch.setattr("mmap.PAGESIZE", 65536)
    kernel, case = resolve(Request(kernel="fio", directory="/scratch"))
    for direct, size in ((True, 65536), (False, 4096)):
        assert kernel.recipe(replace(case, direct=direct)).command.count(f"--bs={size}") == 2
