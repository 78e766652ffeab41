"""What a run measures, and the file that it leaves."""

import csv
import os
import re
import statistics
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from itertools import groupby, pairwise
from urllib.parse import unquote

import pandas
import pytest
from longpole._base.sample_file import COLUMNS
from longpole._features.probe.arguments import probe
from longpole._features.probe.options import ParsedOptions, Step
from longpole._features.probe.run import run_cycle


def by_round(rows):
    return [list(group) for _, group in groupby(rows, key=lambda row: row["round"])]


def span(row):
    start = float(row["start"])
    return start, start + float(row["open_seconds"]) + float(row["seconds"])


@pytest.mark.parametrize("pattern", [[], ["--back-to-back"]])
@pytest.mark.parametrize("op", ["write", "read"])
def test_every_round_has_a_row_for_each_rank(cli_json, place, out, rows, header, op, pattern):
    arguments = ["--op", op, "--size", "8k", "--rounds", 21, "--concurrency", 3, *pattern]
    answer = cli_json("probe", place, "--out", out, *arguments)
    rounds = by_round(rows(out))
    assert (answer["n"], answer["stopped"]) == (63, "rounds")
    assert [group[0]["round"] for group in rounds] == [str(number) for number in range(21)]
    assert all([row["rank"] for row in group] == ["0", "1", "2"] for group in rounds)
    assert {(row["op"], row["bytes"], row["cache"], row["error"]) for row in rows(out)} == {
        (op, "8192", "bypass", "")
    }
    assert header(out)["pattern"] == ("back-to-back" if pattern else "rounds")
    assert not any(place.iterdir())


def test_the_header_says_where_and_how(slowfs, out, header):
    fs = slowfs()
    result = probe(fs.path, out=out, size="4k", rounds=1)
    settings = header(out)
    assert out.read_text().startswith("# longpole samples 1\n")
    assert settings == result.settings
    assert settings["filesystem"].startswith("fuse")
    assert settings["mount_point"] == settings["directory"] == str(fs.path)
    assert "rw" in settings["mount_options"].split(",")
    assert (settings["host"], settings["kernel"]) == (os.uname().nodename, os.uname().release)
    assert settings["bypass"] == "direct"
    assert datetime.fromisoformat(settings["started"]).tzinfo


def test_times_are_never_below_the_known_delay(slowfs, out, rows):
    probe(slowfs(latency_us=3000).path, out=out, op="write,read", size="4k", rounds=10, concurrency=2)
    for row in rows(out):
        assert float(row["seconds"]) - float(row["sync_seconds"]) >= 0.003
        assert float(row["open_seconds"]) > 0 and float(row["close_seconds"]) > 0
        assert (float(row["sync_seconds"]) > 0) == (row["op"] == "write")
    assert min(float(row["start"]) for row in rows(out)) == 0


def test_a_round_overlaps_itself_and_not_the_next(slowfs, out, rows):
    probe(slowfs(latency_us=50_000).path, out=out, size="4k", rounds=7, concurrency=4)
    rounds = [list(zip(*map(span, group), strict=True)) for group in by_round(rows(out))]
    assert statistics.median(min(ends) - max(starts) for starts, ends in rounds) > 0
    assert all(max(ends) <= min(starts) for (_, ends), (starts, _) in pairwise(rounds))


def test_back_to_back_ranks_do_not_wait_for_a_slow_one(slowfs, place, out, rows):
    slowfs(place / "slow", latency_us=100_000)
    slowfs(place / "fast")
    probe(place, out=out, size="4k", rounds=4, targets=["slow", "fast"], back_to_back=True)
    slow, fast = by_round(rows(out))[-1]
    assert (slow["target"], fast["target"]) == ("slow", "fast")
    assert float(fast["start"]) < span(by_round(rows(out))[-2][0])[1]


def test_a_sweep_interleaves_its_sizes_and_numbers_rounds_throughout(place, out, rows):
    probe(place, out=out, op=["write", "read"], size="4k..20k", concurrency="1,2", rounds=2)
    rounds = by_round(rows(out))
    cycle = [(str(k * 1024), m, op) for k in (4, 8, 16, 20) for m in (1, 2) for op in ("write", "read")]
    assert [(group[0]["bytes"], len(group), group[0]["op"]) for group in rounds] == cycle * 2
    assert len({group[0]["round"] for group in rounds}) == 32


@pytest.mark.parametrize(("concurrency", "each"), [(None, 6), (1, 2), (2, 4), (6, 12)])
def test_targets_get_equal_shares(place, out, rows, concurrency, each):
    for name in "abc":
        (place / name).mkdir()
    probe(place, out=out, size="4k", rounds=6, targets=list("abc"), concurrency=concurrency)
    assert Counter(row["target"] for row in rows(out)) == dict.fromkeys("abc", each)
    assert not list(place.glob("*/*"))


def test_odd_names_stay_text_in_one_table(tmp_path, out, rows, header):
    names = ["=1+1", "-x", "a#b", 'a,"b', "a\nb", "x;=1", "100%25", "é", "back\\", os.fsdecode(b"\xff")]
    directory = tmp_path / 'd,=1;+2 #"\n'
    for name in names:
        (directory / name).mkdir(parents=True)
    probe(directory, out=out, size="4k", rounds=1, targets=names)
    table = pandas.read_csv(out, comment="#")
    assert tuple(table.columns) == COLUMNS
    assert [unquote(name, errors="surrogateescape") for name in table["target"]] == names
    assert header(out)["directory"] == str(directory)
    for delimiter in ",;":
        for line in csv.reader(out.read_text().splitlines(), delimiter=delimiter):
            assert not any(re.match(r"\s*[=+@-]", cell) for cell in line)


def test_a_gz_name_gets_gzip(place, tmp_path):
    result = probe(place, out=tmp_path / "s.csv.gz", size="4k", rounds=9000, cache="keep")
    assert len(pandas.read_csv(result.out, comment="#")) == result.n == 9000


def test_the_data_does_not_compress(running, place, out):
    running(place, out, "--interval", "2ms", "--op", "read")
    [data] = [path.read_bytes() for path in place.glob("*/*")]
    assert len(zlib.compress(data)) >= len(data) > 4096


def test_reads_move_on_through_their_own_file(place, out, rows):
    probe(place, out=out, op="read", size="4k", rounds=5)
    assert [int(row["offset"]) for row in rows(out)] == [block * 4096 for block in range(5)]


def test_pacing_spaces_the_rounds(place, out, rows):
    result = probe(place, out=out, size="4k", rounds=4, interval="100ms")
    assert result.seconds >= 0.3
    assert len(rows(out)) == 4


def test_a_cycle_weights_its_steps_and_reports_progress(slowfs, out, rows):
    cycle = [Step("write", 4096, 1)] * 3 + [Step("read", 4096, 4)]
    seen = []
    options = ParsedOptions(duration=1.5, budget_is_goal=True)
    result = run_cycle(slowfs(latency_us=1000).path, cycle, out, options, seen.append)
    assert (result.stopped, result.warnings, result.n) == ("duration", (), len(rows(out)))
    assert [len(group) for group in by_round(rows(out))][:4] == [1, 1, 1, 4]
    assert sum(step.n for step in result.steps) == result.n
    fractions = [state.fraction for state in seen]
    assert fractions == sorted(fractions) and 0 < fractions[-1] <= 1


def test_the_library_works_off_the_main_thread(place, out):
    with ThreadPoolExecutor() as pool:
        assert pool.submit(probe, place, out=out, size="4k", rounds=3).result().n == 3
