"""Requests other than plain reads and writes: metadata, split requests, and both ways of caching at once."""

import statistics
from collections import Counter
from itertools import groupby

import pytest
from longpole import InputError, fit
from longpole._features.probe.arguments import probe
from longpole._features.probe.result import ProbeError

METADATA = ["create", "stat", "open", "chmod", "remove"]


@pytest.mark.parametrize("back_to_back", [False, True])
def test_metadata_requests_move_no_bytes(place, out, rows, back_to_back):
    result = probe(place, out=out, op=METADATA, concurrency="1,3", rounds=20, back_to_back=back_to_back)
    assert Counter((row["op"], row["bytes"], row["error"]) for row in rows(out)) == {
        (op, "0", ""): 80 for op in METADATA
    }
    assert all(float(row["seconds"]) > 0 for row in rows(out))
    assert all((float(row["close_seconds"]) > 0) == (row["op"] in ("create", "open")) for row in rows(out))
    assert (result.stopped, result.bytes_moved) == ("rounds", 0) and not any(place.iterdir())


def test_metadata_is_measured_once_beside_a_sweep_of_sizes(cli, place, out):
    shown = cli("probe", place, "--out", out, "--op", "write,stat", "--size", "4k,8k", "--rounds", 30).stdout
    assert shown.count("stat") == 1
    groups = fit(out, model="gev").groups
    assert [(group.key["op"], group.key["bytes"]) for group in groups] == [
        ("stat", 0),
        ("write", 4096),
        ("write", 8192),
    ]


def test_files_do_not_pile_up(running, place, out, rows, wait_until):
    running(place, out, "--op", "create,stat,open,write", "--files", "fresh", "--concurrency", "2")
    wait_until(lambda: len(rows(out)) > 200)
    assert len(list(place.glob("*/*"))) < 50


def test_a_byte_budget_alone_does_not_let_metadata_run_for_a_day(place, out):
    assert probe(place, out=out, op="stat", max_bytes="1GiB", dry_run=True).limits.duration == 60


def test_both_ways_of_caching_take_turns(place, out, rows, header):
    probe(place, out=out, size="4k", cache="bypass,keep", rounds=3)
    assert [(row["cache"], row["sync_seconds"] == "0") for row in rows(out)] == [
        ("bypass", False),
        ("keep", True),
    ] * 3
    assert (header(out)["cache"], header(out)["files"]) == ("bypass,keep", "kept,open")


@pytest.fixture
def targets(place):
    for name in "abcd":
        (place / name).mkdir()
    return list("abcd")


def requests(rows):
    """Each whole with its parts."""
    groups = (list(group) for _, group in groupby(rows, key=lambda row: (row["round"], row["rank"])))
    return [(whole, parts) for whole, *parts in groups]


@pytest.mark.parametrize("files", ["kept", "open", "fresh"])
def test_a_split_request_has_a_row_for_the_whole_and_for_each_part(place, targets, out, rows, files):
    arguments = {"op": "write,read", "size": "64k", "stripe_count": "1,2,4", "concurrency": 2, "files": files}
    result = probe(place, out=out, targets=targets, rounds=4, **arguments)
    assert result.n == len(rows(out)) == 2 * 2 * 4 * (2 + 3 + 5)
    for whole, parts in requests(rows(out)):
        count = int(whole["stripe_count"])
        assert (whole["target"], whole["bytes"], int(whole["stripe_size"])) == ("*", "65536", 65536 // count)
        assert len(parts) == len({part["target"] for part in parts}) == count
        assert {(part["op"], part["bytes"], part["stripe_count"], part["stripe_size"]) for part in parts} == {
            (f"{whole['op']}-part", whole["stripe_size"], whole["stripe_count"], whole["stripe_size"])
        }
        first = min(float(part["start"]) for part in parts)
        last = max(float(part["start"]) + float(part["seconds"]) for part in parts)
        assert float(whole["seconds"]) == pytest.approx(last - first, abs=1e-9)
    shares = Counter((row["stripe_count"], row["target"]) for row in rows(out) if row["target"] != "*")
    assert shares == {(str(count), target): 4 * count for count in (1, 2, 4) for target in targets}
    assert not list(place.glob("*/*"))


def test_the_parts_are_under_way_at_once_and_their_overhead_is_reported(slowfs, out, rows):
    fs = slowfs(latency_us=50_000)
    for name in "abc":
        (fs.path / name).mkdir()
    result = probe(fs.path, out=out, targets=list("abc"), stripe_count=3, size="12k", rounds=7)
    overheads = [
        float(whole["seconds"]) - max(float(part["seconds"]) for part in parts)
        for whole, parts in requests(rows(out))
    ]
    assert len(overheads) == 7 and statistics.median(overheads) < 0.05
    expected = pytest.approx(statistics.median(overheads), rel=2e-3, abs=1e-9)
    assert result.merge_overhead == result.steps[0].merge_overhead == expected


@pytest.mark.parametrize(("size", "shares"), [("26k", [10, 8, 8]), ("18k", [8, 6, 4]), ("6k", [4, 2])])
def test_stripes_are_dealt_round_the_targets(place, targets, out, rows, size, shares):
    probe(place, out=out, targets=targets, stripe_count=3, stripe_size="4k", size=size, rounds=1)
    assert [int(row["bytes"]) / 1024 for row in rows(out)[1:]] == shares


def test_a_failed_part_fails_the_whole(slowfs, place, out, rows):
    (place / "well").mkdir()
    slowfs(place / "full", quota_bytes=0)
    with pytest.raises(ProbeError, match="full: Disk quota"):
        probe(place, out=out, targets=["well", "full"], stripe_count=2, size="8k", files="fresh")
    assert [(row["target"], row["error"]) for row in rows(out)] == [
        ("*", "EDQUOT"),
        ("well", ""),
        ("full", "EDQUOT"),
    ]


def test_a_hung_part_is_named(running, slowfs, place, out, rows):
    (place / "well").mkdir()
    fs = slowfs(place / "hung")
    arguments = ["--target=well", "--target=hung", "--stripe-count=2", "--files=open", "--timeout=1s"]
    process = running(place, out, *arguments, "--interval=2ms")
    fs.configure(latency_us=60e6)
    assert f"{fs.path} did not answer" in process.communicate(timeout=60)[1]
    assert {row["target"]: row["error"] for row in rows(out)[-3:]} == {
        "*": "timeout",
        "well": "",
        "hung": "timeout",
    }


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"stripe_count": 5}, "there are 4"),
        ({"stripe_count": 0}, "from 1 to 2,000"),
        ({"stripe_size": "4k"}, "needs --stripe-count"),
        ({"shared_file": True}, "at most one --target"),
        ({"api": "mpiio"}, "needs ranks"),
        ({"api": "hdf5"}, '"posix", "mpiio"'),
        ({"hints": "cb_nodes=2"}, "is for MPI-IO"),
        ({"hints": "cb_nodes"}, "not a hint"),
        ({"cache": "bypass,drop"}, '"bypass", "keep"'),
    ],
)
def test_what_cannot_be_measured_is_refused(place, targets, out, arguments, cause):
    with pytest.raises(InputError, match=cause):
        probe(place, out=out, targets=targets, **arguments)
    assert not list(place.glob("*/*")) and not out.exists()
