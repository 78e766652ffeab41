"""The gate passes only when it has looked and found nothing."""

import csv
import io
from pathlib import Path

import longpole
import numpy as np
import pytest
from longpole._features.compare.export import as_csv
from longpole._features.compare.text import headline

DATA = Path(__file__).parents[1]


def noisy(level, n, seed=0):
    return level * (1 + 0.02 * np.random.default_rng(seed).normal(size=n))


@pytest.fixture
def sides(tmp_path):
    """Writes two tables with one header."""

    def write(header, before, after):
        paths = tmp_path / "before.csv", tmp_path / "after.csv"
        for path, rows in zip(paths, (before, after), strict=True):
            path.write_text("".join(f"{row}\n" for row in [header, *rows]))
        return paths

    return write


def answer(*sides, **options):
    gate = longpole.compare(*sides, **options).gate
    return gate.outcome, [one.code for one in gate.unknowns]


def test_steady_runs_pass_and_each_outcome_has_its_exit_code(cli, cli_json, sides):
    gate = "--fail-on-regression"
    assert cli_json("compare", *sides("seconds", noisy(9, 5), noisy(9, 5, 1)), gate)["gate"] == {
        "outcome": "passed",
        "unknowns": [],
    }
    files = sides("read_s,write_s", ["1,1"], ["6.49,1"])
    text = cli("compare", *files, gate, code=4).stdout
    assert "Cannot tell" in text
    assert "none shows a change" not in text
    assert cli_json("compare", *files)["gate"]["outcome"] == "cannot_tell"


def test_the_same_values_get_one_verdict_whatever_holds_them(sides):
    rng = np.random.default_rng(1)
    before, after = (np.repeat(rng.normal(10, 1, 20), 100) + rng.normal(0, 0.1, 2000) for _ in range(2))
    before, after = before.round(4), (after - after.mean() + before.mean() + 0.3).round(4)
    results = [
        longpole.compare(*sides("latency_ms", before, after)),
        longpole.compare(
            *sides("latency_ms", *([f"{x:.4f}{'0' * 200}" for x in v] for v in (before, after)))
        ),
        longpole.compare(*sides("latency_ms,status", *([f"{x},ok" for x in v] for v in (before, after)))),
        longpole.compare(*sides("op,latency_ms", *([f"read,{x}" for x in v] for v in (before, after)))),
        longpole.compare(before, after, unit="ms"),
    ]
    first, *others = (result.metrics[0] for result in results)
    assert (first.welch.p < 0.001, first.verdict) == (True, "no_evidence")
    for other in others:
        assert (other.verdict, other.unit, other.p_corrected) == (
            first.verdict,
            "ms",
            pytest.approx(first.p_corrected),
        )


@pytest.mark.parametrize("n", [10, 30_000])
@pytest.mark.parametrize(("header", "row"), [("iops", "{1}"), ("timestamp,bw (MiB/s)", "{0},{1}")])
def test_a_halved_rate_is_worse_in_a_file_of_any_size(sides, header, row, n):
    rows = ([row.format(1_700_000_000 + i, x) for i, x in enumerate(noisy(level, n))] for level in (900, 450))
    (metric,) = longpole.compare(*sides(header, *rows)).metrics
    assert (metric.verdict, metric.before.mean) == ("worse", pytest.approx(900, rel=0.02))


def test_a_direction_is_never_guessed(sides):
    files = sides("result", noisy(900, 10), noisy(450, 10))
    assert answer(*files) == answer(noisy(900, 10), noisy(450, 10)) == ("cannot_tell", ["unknown_direction"])
    assert [answer(*files, better=way)[0] for way in ("larger", "smaller")] == ["failed", "passed"]
    assert answer(noisy(900, 10), noisy(900, 10, 1)) == ("passed", [])


def test_a_renamed_log_of_fio_may_hold_rates(sides):
    rows = (
        [f"{500 * i}, {x:.0f}, 1, 4096, 0" for i, x in enumerate(noisy(level, 50))] for level in (9e5, 45e4)
    )
    files = sides("", *rows)
    for file in files:
        file.write_text(file.read_text().lstrip())
    (metric,) = longpole.compare(*files).metrics
    assert (metric.better, metric.unit, metric.verdict) == (None, None, "no_evidence")
    assert answer(*files) == ("cannot_tell", ["unknown_direction"])
    assert (answer(*files, better="larger")[0], answer(*files, unit="ns")[0]) == ("failed", "passed")
    assert {series.better for series in longpole.watch(files).series} == {None}


@pytest.mark.parametrize(
    ("failed", "outcome"), [(1, "passed"), (3, "cannot_tell"), (18, "failed"), (20, "failed")]
)
def test_runs_that_begin_to_fail_are_a_regression(sides, failed, outcome):
    after = ["0,failed"] * failed + [f"{x},ok" for x in noisy(10, 20 - failed)]
    result = longpole.compare(*sides("seconds,status", [f"{x},ok" for x in noisy(10, 20)], after))
    assert (result.gate.outcome, result.regressions) == (outcome, outcome == "failed")
    assert (f"{failed} of 20 runs failed after" in headline(result)) == (outcome != "passed")
    *_, row = csv.DictReader(io.StringIO(as_csv(result)))
    if outcome == "failed":
        assert (row["metric"], float(row["after_mean"])) == ("failed_runs", failed / 20)


def test_requests_that_begin_to_fail_or_have_no_value_do_not_pass(sides):
    def after(*rows):
        good = [f"write,{x}," for x in noisy(10, 500)]
        return answer(*sides("op,latency_ms,error", good, [*good, *rows]))

    assert after() == ("passed", [])
    assert after(*["write,0.1,EIO"] * 30) == ("failed", [])
    assert after("write,10,timeout") == after(*["write,,"] * 100) == ("cannot_tell", ["more_failures"])


def test_jobs_that_died_before_they_printed_anything_do_not_pass(tmp_path):
    text = (DATA / "outputs/data/npb-cg.txt").read_text()
    for side, good in (("before", 6), ("after", 2)):
        (tmp_path / side).mkdir()
        for job in range(6):
            (tmp_path / side / f"slurm-{job}.out").write_text(text if job < good else "Segmentation fault\n")
    assert answer(tmp_path / "before", tmp_path / "after") == ("cannot_tell", ["more_failures"])


@pytest.mark.parametrize(("after", "code"), [("invalid", "more_failures"), ("odd", "status_assumed")])
def test_runs_that_may_be_wrong_do_not_pass(sides, after, code):
    rows = ([f"{x},{status}" for x in noisy(10, 8)] for status in ("ok", after))
    assert answer(*sides("seconds,status", *rows)) == ("cannot_tell", [code])


@pytest.mark.parametrize(
    ("n", "outcome"), [(4, "cannot_tell"), (6, "cannot_tell"), (8, "failed"), (20, "failed")]
)
@pytest.mark.parametrize("straggler", [100, 1e4])
def test_a_doubled_median_is_not_hidden_by_an_earlier_straggler(n, outcome, straggler):
    result = longpole.compare([straggler, *noisy(10, n - 1)], noisy(20, n), unit="s")
    assert result.gate.outcome == outcome
    assert ("% in the median" in headline(result)) == (outcome == "failed")


def test_a_large_loss_that_two_runs_cannot_prove_does_not_pass():
    assert answer([10, 11], [30, 90], unit="s") == ("cannot_tell", ["too_noisy"])
    assert answer([3, 3], [4, 4], unit="s") == ("cannot_tell", ["too_noisy"])
    assert answer([3, 3], [3, 3], unit="s") == ("passed", [])


def test_a_straggler_among_steady_runs_does_not_blind_the_gate():
    assert answer(noisy(10, 12), [*noisy(10, 11, 1), 500], unit="s") == ("passed", [])


def test_a_metric_that_is_gone_does_not_pass():
    before = {"read_s": noisy(1, 9), "write_s": noisy(2, 9)}
    assert answer(before, {"read_s": noisy(1, 9)}) == ("cannot_tell", ["not_measured"])
    assert answer({"read_s": noisy(1, 9)}, before) == ("passed", [])


def test_a_file_that_was_cut_short_does_not_pass(sides):
    rows = [f"{run},{x},{x}" for run, x in enumerate(noisy(10, 20))]
    files = sides("run,read_s,write_s", rows, rows)
    with files[1].open("a") as file:
        file.write("20,9")
    assert answer(*files) == ("cannot_tell", ["cut_short"])
