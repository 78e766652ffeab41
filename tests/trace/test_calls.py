"""What is recorded of each call on a file."""

import errno
import os
import re

import pytest


@pytest.mark.parametrize(
    "flags", [(), ("-D_FORTIFY_SOURCE=2",), ("-D_FORTIFY_SOURCE=2", "-D_FILE_OFFSET_BITS=64")]
)
def test_every_variant_of_read_and_write_has_its_offset(traced, program, flags):
    trace = traced(program("transfers", *flags))
    assert trace.spans("write", "file") == [(0, 10), (100, 5), (10, 3), (200, 3), (13, 3)]
    assert trace.spans("read", "file") == [(0, 1), (200, 3), (1, 3), (50, 3), (20, 7), (4, 8), (12, 1)]
    assert trace.spans("write", "copy") == [(0, 7), (7, 8), (15, 1)]
    assert trace.find("read", offset=200)[0].length == 10
    assert not trace.find("inherit", file="file")


def test_a_position_is_followed_through_dup_seek_fork_and_append(traced, program):
    spans = traced(program("positions")).spans("write", "file")
    assert spans == [(0, 1), (1, 2), (10, 3), (13, 4), (17, 5), (22, 6)]


def test_streams_are_recorded_as_they_reach_the_kernel(traced, program):
    trace = traced(program("streams", "-D_FORTIFY_SOURCE=2"))
    assert trace.spans("write", "text") == [(0, 15), (15, 4)]
    assert trace.calls(file="text") == ["open", "stat", "write", "close", "open", "stat", "write"]
    assert trace.spans("write", "other") == trace.spans("read", "other")[:1] == [(0, 5)]
    assert trace.moved("write")["wide"] == 4


def test_metadata_calls_name_one_file_by_whatever_path(traced, program):
    trace = traced(program("metadata"))
    assert " ".join(trace.calls(file="folder/a")) == (
        "open truncate allocate advise lock lock sync sync stat close stat access read_link"
        " set_attributes set_owner rename"
    )
    assert trace.calls(file="folder") == ["make_directory", "open", "list", "close"]
    assert trace.calls(file="folder/c") == ["make_directory", "remove_directory"]
    assert [(event.call, event.result) for event in trace.find(file="folder/b")] == [
        ("unlink", 0),
        ("stat", -errno.ENOENT),
    ]
    assert [event.size for event in trace.find("stat", file="folder/a")] == [200, 200]
    locks = [(lock.kind, lock.offset, lock.length, lock.whole_file) for lock in trace.find("lock")]
    assert locks == [(1, 10, 20, False), (0, 0, 0, True)]
    assert trace.find("open", file="folder/a")[0].flags == os.O_RDWR | os.O_CREAT


def test_temporary_files_are_created_and_the_unnamed_unlinked(traced, program):
    trace = traced(program("temporary"))
    named, unnamed = trace.moved("write")
    assert re.fullmatch(r"named\w{6}", named)
    assert trace.calls(file=unnamed) == ["open", "unlink", "stat", "write", "close"]


def test_asynchronous_calls_are_submitted_and_completed(traced, program):
    trace = traced(program("asynchronous"))
    assert trace.calls(file="file") == ["open", "write", "complete", "read", "complete"]
    assert (trace.spans("write", "file"), trace.spans("read", "file")) == ([(50, 100)], [(120, 30)])


def test_a_pipe_with_a_closed_files_number_is_not_that_file(traced, program):
    assert traced(program("reused")).moved("write") == {"first": 1, "second": 1, "third": 1}


def test_names_that_are_not_text_stay_apart(traced):
    trace = traced("touch", os.fsdecode(b"a\xff"), r"a\xff", "a\nb é")
    assert [event.file for event in trace.find("open")] == [r"a\xff", r"a\x5cxff", "a\nb é"]


def test_system_files_are_left_out_unless_asked_for(traced, tmp_path):
    script = "mkdir -p in; cat /etc/passwd /proc/uptime > in/a; cp in/a b; echo > /dev/null"
    trace = traced("sh", "-c", script)
    assert (set(trace.moved("read")), set(trace.moved("write"))) == ({"in/a"}, {"in/a", "b"})
    (tmp_path / "link").symlink_to("in")
    narrow = traced("sh", "-c", script, only=["link", "/etc/passwd"])
    assert {event.file for event in narrow.events if hasattr(event, "file")} == {"in", "in/a", "/etc/passwd"}


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the versions are those of x86-64")
def test_calls_keep_their_meaning_under_an_old_glibc(traced, program):
    old = program("old_dlsym", "-shared", "-fPIC")
    trace = traced("sh", "-c", f"LD_PRELOAD=$LD_PRELOAD:{old} {program('versioned')}")
    assert 100 in [event.size for event in trace.find("stat")]


def test_times_from_the_processors_counter_agree_with_the_clock(traced, program, tmp_path):
    trace = traced(program("stamped"))
    zero = trace.manifest["hosts"][0]["zero"]
    times = [time - zero for time in memoryview((tmp_path / "times").read_bytes()).cast("q")]
    writes = zip(trace.find("write", file="file"), times[:-1], times[1:], strict=True)
    assert max(max(before - write.start, write.end - after) for write, before, after in writes) < 1000
