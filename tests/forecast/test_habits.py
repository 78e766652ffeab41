"""The probe does what the program did, and the forecast charges each call only for its own work."""

import csv
import itertools
import os

import longpole
import pytest
from forecast.worlds import BLOCK, codes, constant, median, writers
from pytest import approx

SYNC = {"Sync": {"data_only": False}}


def forecast(trace, storage):
    return longpole.forecast(trace, storage, runs=20)


def write_files(draft, flags=os.O_WRONLY | os.O_CREAT, size=0, first=None, last=None, files=1):
    main = draft.main()
    for name in range(files):
        with main.open(f"/d/{name}", flags, size) as file:
            if first:
                file.call(first)
            for block in range(4):
                file.write(BLOCK, block * BLOCK)
            if last:
                file.call(last)
    return draft.save()


def read_through(node, path, size=4096, blocks=64):
    with node.open(path, os.O_RDONLY, size * blocks) as file:
        for block in range(blocks):
            file.read(size, block * size)


def probed(trace, place, op, **options):
    result = longpole.probe_for(trace, place, out=place / "out.csv", launcher="local", rounds=8, **options)
    lines = (line for line in result.out.read_text().splitlines() if not line.startswith("#"))
    assert not list(place.glob("longpole-scratch*"))
    return result, [row for row in csv.DictReader(lines) if row["op"] == op]


@pytest.mark.parametrize(
    ("program", "files", "blocks", "closes"),
    [
        ({}, "appended", [0, 1, 2, 3] * 2, [3, 7]),
        ({"first": {"Truncate": {"length": 4 * BLOCK}}}, "sparse", [0, 1, 2, 3] * 2, [3, 7]),
        ({"flags": os.O_WRONLY, "size": 4 * BLOCK}, "open", [0] * 8, []),
    ],
)
def test_the_probe_grows_its_files_as_the_program_did(draft, tmp_path, program, files, blocks, closes):
    result, rows = probed(write_files(draft, **program), tmp_path, "write")
    assert result.settings["files"] == files
    assert [int(row["offset"]) // BLOCK for row in rows] == blocks
    assert [number for number, row in enumerate(rows) if float(row["close_seconds"])] == closes


def write_log(draft):
    """As SQLite does: each page follows a short header, and a sync follows each pair."""
    with draft.main().open("/d/log") as file:
        for frame in range(8):
            file.write(24, frame * 4120)
            file.write(4096, frame * 4120 + 24)
            file.call(SYNC)
        file.read(4096, 24)
    return draft.save()


def test_a_log_is_probed_with_unaligned_appends(draft, tmp_path):
    result, rows = probed(write_log(draft), tmp_path, "write-unaligned")
    assert [int(row["offset"]) for row in rows] == [4097 * block for block in range(8)]
    assert {("write", 32), ("sync-appended", 4120), ("read-patched", 4096)} <= {
        (step.op, step.size) for step in result.steps
    }


def test_an_unaligned_write_has_its_own_price(draft, samples):
    samples.settings["files"], samples.offset = "appended", lambda request: request % 2 * 4097
    turns = itertools.cycle([1, 2])
    samples.add(lambda random: next(turns), op="write-unaligned", size=4097)
    samples.add(constant(1), size=32)
    samples.add(constant(100), op="sync", size=4096)
    samples.add(constant(10), op="sync-appended", size=4120)
    samples.add(constant(0.001), op="read", size=4096)
    assert median(forecast(write_log(draft), samples.path)) == approx(8 * (1 + 2) + 100 + 7 * 10, rel=0.02)


@pytest.mark.parametrize(("files", "op"), [(2, "sync-appended"), (1, "sync")])
def test_ranks_that_sync_one_file_do_so_in_the_probe(draft, tmp_path, files, op):
    for rank in draft.ranks(2):
        with rank.open(f"/d/{rank.id % files}") as file:
            for step in range(8):
                file.write(BLOCK, (2 * step + rank.id) * BLOCK)
                file.call(SYNC)
    _, rows = probed(draft.save(), tmp_path, op)
    places = [{row["offset"] for row in rows if row["rank"] == rank} for rank in "01"]
    assert all(places)
    assert places[0].isdisjoint(places[1]) == (files == 1)


@pytest.mark.parametrize("op", ["read", "write"])
@pytest.mark.parametrize("files", [1, 4])
def test_random_requests_to_one_file_are_spread_over_one_as_long(draft, tmp_path, op, files):
    length = 256 * BLOCK
    for rank in draft.ranks(4):
        with rank.open(f"/d/{rank.id % files}", os.O_RDWR | os.O_DIRECT, length) as file:
            for step in range(8):
                getattr(file, op)(BLOCK, length - (1 + 4 * step + rank.id) * BLOCK)
    _, rows = probed(draft.save(), tmp_path, op)
    quarters = {4 * int(row["offset"]) // length for row in rows}
    assert quarters == ({0, 1, 2} if files == 1 else {0})


def test_the_probe_begins_with_what_costs_most(draft, tmp_path):
    main = draft.main()
    for name in range(100):
        main.call(f"/d/{name}", "SetAttributes")
    read_through(main, "/d/input", blocks=1)
    result, _ = probed(draft.save(), tmp_path, "chmod")
    order = result.settings["op"].split(",")
    assert order.index("chmod") < order.index("stream") > order.index("lookup-new")


def test_a_shared_file_grows_without_holes_at_each_level(draft, tmp_path):
    for rank in draft.ranks(2):
        with rank.open("/d/shared") as file:
            for step in range(8):
                file.write(BLOCK, (2 * step + rank.id) * BLOCK)
    _, rows = probed(draft.save(), tmp_path, "write")
    for level in (1, 2):
        offsets = sorted(int(row["offset"]) for row in rows if row["concurrency"] == str(level))
        assert offsets == [block * BLOCK for block in range(8 * level)]


def test_a_small_byte_budget_reaches_every_level(draft, tmp_path):
    _, rows = probed(writers(draft, 4, 8), tmp_path, "write", max_bytes=16 * BLOCK)
    assert {row["concurrency"] for row in rows} == {"1", "2", "4"}


@pytest.mark.parametrize(
    ("program", "bypass", "synced"),
    [
        ({}, "none", []),
        ({"last": SYNC}, "none", [4 * BLOCK]),
        ({"flags": os.O_WRONLY | os.O_CREAT | os.O_DSYNC}, "sync", []),
    ],
)
def test_the_probe_syncs_as_the_program_did(draft, tmp_path, program, bypass, synced):
    plan = longpole.probe_for(write_files(draft, **program), tmp_path, out=tmp_path / "o.csv", dry_run=True)
    assert plan.settings["bypass"] == bypass
    assert [step.size for step in plan.steps if step.op == "sync"] == synced


def test_an_input_is_streamed_at_the_programs_own_size(draft, tmp_path):
    read_through(draft.main(), "/d/input", size=1000)
    result, rows = probed(draft.save(), tmp_path, "stream")
    assert not codes(result) - {"memory_filesystem"}
    assert [(row["cache"], int(row["offset"])) for row in rows] == [("bypass", 1000 * n) for n in range(8)]


@pytest.mark.parametrize(("files", "milliseconds"), [("streamed", 64), ("kept", 1 + 63 * 8 / 32)])
def test_read_ahead_is_inferred_only_if_it_was_not_measured(draft, samples, files, milliseconds):
    read_through(draft.main(), "/d/input")
    samples.settings["files"] = files
    samples.add(constant(1), op="read", size=4096, cache="bypass")
    samples.add(constant(8), op="read", size=128 << 10, cache="bypass")
    assert median(forecast(draft.save(), samples.path)) == approx(milliseconds, rel=0.01)


@pytest.mark.parametrize(("hosts", "milliseconds"), [(1, 1), (2, 10)])
@pytest.mark.parametrize("first_call", ["read", "write"])
def test_a_host_has_cached_only_what_it_has_seen(draft, samples, hosts, milliseconds, first_call):
    first, second = draft.ranks(2, hosts)
    with first.open("/d/f", os.O_RDWR, BLOCK) as file:
        getattr(file, first_call)(BLOCK)
    read_through(second.until(100), "/d/f", BLOCK, 1)
    samples.add(constant(1))
    samples.add(constant(1), op="read")
    samples.add(constant(10), op="read", cache="bypass")
    assert median(forecast(draft.save(), samples.path)) == approx(100 + milliseconds, abs=0.1)


@pytest.mark.parametrize(("last", "milliseconds"), [(None, 4 * 2), (SYNC, 4 * 2 + 3)])
def test_a_direct_write_does_not_pay_for_the_probes_sync(draft, samples, last, milliseconds):
    trace = write_files(draft, os.O_WRONLY | os.O_CREAT | os.O_DIRECT, last=last)
    samples.settings["bypass"], samples.sync = "direct", 3
    assert median(forecast(trace, samples.add(constant(5), cache="bypass"))) == approx(milliseconds, rel=0.01)


def test_what_a_close_flushes_is_counted(draft, samples):
    samples.settings["files"], samples.closing = "appended", lambda request: 20 * (request % 4 == 3)
    result = forecast(write_files(draft, files=3), samples.add(constant(1)))
    assert median(result) == approx(3 * (4 + 20), rel=0.01)
    assert "written_on_close" in codes(result)


def test_other_calls_on_names_are_drawn_too(draft, samples):
    main = draft.main()
    main.call("/d/missing", {"Stat": {"size": 0}}, -2).call("/d/a", "SetAttributes")
    main.call("/d/a", {"Rename": {"to": draft.file("/d/b")}})
    for op, milliseconds in {"stat": 1, "chmod": 10, "create": 100}.items():
        samples.add(constant(milliseconds), op=op, size=0)
    assert median(forecast(draft.save(), samples.path)) == approx(111, rel=0.001)


def test_samples_of_overwriting_are_no_match_for_appending(draft, samples):
    samples.settings["files"] = "open"
    result = forecast(writers(draft, 2, 4), samples.add(constant(1), cache="bypass"))
    assert "unmeasured_growth" in codes(result)
    (advice,) = (warning.advice for warning in result.warnings if "--for" in (warning.advice or ""))
    assert str(draft.folder) in advice


@pytest.mark.parametrize(("milliseconds", "warned"), [(10, True), (1000, False)])
def test_a_cache_that_may_fill_is_said(draft, samples, milliseconds, warned):
    result = forecast(writers(draft, 1, 8, size=64 << 20), samples.add(constant(milliseconds), size=64 << 20))
    assert ("cache_may_fill" in codes(result)) == warned


def test_another_tools_samples_count_beside_the_probes(draft, samples, tmp_path):
    (log := tmp_path / "job_clat.1.log").write_text(
        "".join(f"{n}, 7000000, 1, {BLOCK}, 0\n" for n in range(50))
    )
    both = {"both": [samples.add(constant(1), op="read"), log]}
    assert median(forecast(writers(draft, 1, 10), both)) == approx(70, rel=0.01)
