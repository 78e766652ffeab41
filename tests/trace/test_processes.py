"""Nodes, and the faults that other tracers have had with them."""

import ctypes.util
import errno
import signal

import pytest


def test_every_way_to_start_a_process_makes_a_node_that_is_joined(traced, program):
    trace = traced(program("children"))
    children = [f"main.{number}" for number in range(1, 8)]
    assert list(trace.nodes) == ["main", *children]
    assert trace.writers("file") == ["main", *children, "main"]
    for call in ("spawn", "join"):
        assert [event.child for event in trace.find(call, node="main")] == children


def test_the_child_of_vfork_leaves_its_parents_descriptors_alone(traced, program):
    trace = traced(program("vforking"))
    assert (trace.spans("write", "mine"), trace.spans("write", "theirs")) == ([(0, 1)], [(0, 3), (3, 2)])
    assert trace.writers("theirs") == ["main.1", "main"]


def test_each_thread_is_a_node_however_it_ends(traced, program):
    trace = traced(program("threads"))
    threads = ["main.1", "main.2", "main.3"]
    assert [len(trace.find("write", node=thread)) for thread in threads] == [2000] * 3
    assert [event.child for event in trace.find("join")] == threads
    assert {node.process for node in trace.nodes.values()} == {0}
    assert {event.node for event in trace.find("exchange", medium=4)} == {"main", *threads}, "the barrier"


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_shell_that_forks_a_lot(traced, shell):
    script = "for i in 1 2 3 4 5 6; do (echo $(echo $i | cat) >> all) & done; wait; cat all > copy"
    trace = traced(shell, "-c", script)
    assert trace.moved("write") == {"all": 12, "copy": 12}
    assert sorted(trace.writers("all")) == [f"main.{number}" for number in range(1, 7)]


def test_waiting_for_a_child_is_not_computation(traced):
    (join,) = traced("sh", "-c", "sleep 0.5 & wait").find("join")
    assert join.end - join.start > 0.25e9


@pytest.mark.parametrize("number", [None, signal.SIGTERM, signal.SIGKILL])
def test_nothing_is_lost_at_a_sudden_end(traced, program, number):
    trace = traced(program("ending"), *[int(number)] if number else [], code=128 + number if number else 0)
    assert trace.spans("write", "file") == [(offset, 1) for offset in range(3000)]


def test_the_program_notices_nothing(traced, program):
    trace = traced(program("unchanged"), code=7)
    assert trace.find("open", file="absent")[0].result == -errno.ENOENT
    assert trace.find("read", file="file")[0].result == -errno.EBADF


def test_a_signal_handler_may_write_at_any_moment(traced, program, tmp_path):
    moved = traced(program("interrupted")).moved("write")
    assert moved == {name: (tmp_path / name).stat().st_size for name in ("file", "ticks")}


def test_a_signal_handler_may_have_a_small_stack(traced, program):
    trace = traced(program("cramped", "-Wl,-z,now"))
    assert trace.moved("write") == {"partial": 2, "saved": 1, "n" * 255: 1}
    assert [event.to for event in trace.find("rename")] == ["saved", "n" * 255]


def test_a_working_directory_may_have_a_long_path(traced):
    folder = f"{'a' * 200}/{'b' * 200}"
    trace = traced("sh", "-c", f"mkdir -p {folder}; cd {folder}; mkdir new")
    assert trace.find("make_directory")[-1].file == f"{folder}/new"


@pytest.mark.parametrize("allocator", ["jemalloc", "tcmalloc_minimal"])
def test_another_allocator_does_not_deadlock(traced, program, allocator):
    library = ctypes.util.find_library(allocator) or pytest.skip(f"{allocator} is not installed")
    trace = traced(program("threads"), variables={"LD_PRELOAD": library})
    assert trace.moved("write") == {"file": 6000}


def test_a_second_preloaded_tool_works_too(traced, program, tmp_path):
    tool = program("other_tool", "-shared", "-fPIC")
    assert traced(program("ending"), variables={"LD_PRELOAD": str(tool)}).moved("write") == {"file": 3000}
    assert (tmp_path / "tool saw write").exists()


def test_a_spool_that_cannot_be_mapped_is_written(traced, program):
    assert traced(program("unmappable"), program("ending")).moved("write") == {"file": 3000}
