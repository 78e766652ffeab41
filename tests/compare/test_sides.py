"""Whatever the two sides come from, the same numbers reach the tests."""

import csv
import io
from datetime import datetime, timedelta, timezone
from pathlib import Path

import longpole
import numpy as np
import pytest
from longpole._base.runs import Entry, Metric, Run, Subject
from longpole._features.compare.export import as_csv, as_markdown
from longpole._store import Store

BEFORE, AFTER = [10.1, 9.8, 10.0, 10.3, 9.8], [12.2, 11.9, 12.0, 11.6, 12.3]
START = datetime(2026, 3, 1, tzinfo=timezone.utc)


def lines(path, *rows):
    path.write_text("".join(f"{row}\n" for row in rows))
    return path


def codes(result):
    return [warning.code for warning in result.warnings]


@pytest.fixture
def store(tmp_path):
    """A patch on 6 March slows one kernel of two. A last run fails, with a figure that means nothing."""
    runs = [
        Run(
            "ior",
            "failed" if day == 10 else "ok",
            (Metric("wall_time", value, "s", "smaller"), Metric("files", 100 + day // 5 * 50 + day % 5)),
            Subject("ior", nodes=nodes),
            START + timedelta(days=day),
            environment={"linux": "6.1.3" if day >= 5 else "5.14", "mpi": "4.1"},
        )
        for nodes, values in ((1, [*BEFORE, *BEFORE]), (2, [*BEFORE, *AFTER, 1.0]))
        for day, value in enumerate(values)
    ]
    Store(tmp_path / "store").record(map(Entry, runs))
    return tmp_path / "store"


@pytest.mark.parametrize(
    "division",
    [
        {"split_at": "2026-03-06T00:00Z"},
        {"after_runs": "linux=6.1*"},
        {"before_runs": "linux=5.14", "after_runs": "2026-03-06T00:00Z.."},
        {"before_runs": "2026-02-01..2026-03-06T00:00Z"},
    ],
)
def test_the_store_is_divided_by_date_period_or_environment(store, division):
    result = longpole.compare(store=store, metrics="wall*", **division)
    assert [(each.subject.nodes, each.verdict) for each in result.metrics] == [
        (1, "no_evidence"),
        (2, "worse"),
    ]
    assert result.metrics[1].change_percent == pytest.approx(20)
    assert [each.to_dict() for each in result.environment] == [
        {"name": "linux", "before": "5.14", "after": "6.1.3"}
    ]
    assert codes(result) == ["failed_runs"]


def test_a_metric_with_no_direction_is_no_regression(store):
    result = longpole.compare(store=store, split_at="2026-03-06T00:00Z", nodes=1)
    assert [(each.different, each.verdict) for each in result.metrics] == [
        (False, "no_evidence"),
        (True, "no_evidence"),
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split_at": "2027-01-01"}, "nothing is after: .* The runs are from 2026"),
        ({"before_runs": "2026-03-10T12:00Z.."}, "no value before.* All of its runs failed"),
        ({"split_at": "2026-03-06", "metrics": "speed"}, 'no metric is named "speed". There are: wall_time'),
        ({"split_at": "2026-03-06", "kernel": "namd"}, "no run in"),
        ({"before_runs": "mpi=4.1", "after_runs": "linux=6*"}, "on both sides"),
        ({"after_runs": "march"}, "neither a period"),
        ({}, "name BEFORE and AFTER"),
    ],
)
def test_a_question_with_no_answer_says_why(store, options, message):
    with pytest.raises(longpole.InputError, match=message):
        longpole.compare(store=store, **options)


def test_runs_are_chosen_in_files_as_in_the_store(tmp_path):
    rows = (f"2026-03-0{day},{kernel},{day}.5" for day in range(1, 9) for kernel in ("ior", "namd"))
    history = lines(tmp_path / "a.csv", "date,kernel,seconds", *rows)
    (split,) = longpole.compare(history, split_at="2026-03-05", kernel="ior", since="2026-03-02").metrics
    assert (split.subject.kernel, split.before.n, split.after.n) == ("ior", 3, 4)
    assert len(longpole.compare(history, history, kernel="n*").metrics) == 1
    with pytest.raises(longpole.InputError, match="single values"):
        longpole.compare(BEFORE, BEFORE, kernel="ior")


def test_tables_keep_the_first_ones_unit_and_know_their_directions(tmp_path):
    before = lines(
        tmp_path / "a.csv",
        "run,latency (ms),bandwidth (MB/s)",
        *(f"{i},{v},{v}" for i, v in enumerate(BEFORE)),
    )
    after = lines(
        tmp_path / "b.csv", "bandwidth (MB/s);latency (ms)", *(f"{v};{v}".replace(".", ",") for v in AFTER)
    )
    result = longpole.compare(before, after)
    assert [(each.unit, each.verdict) for each in result.metrics] == [("ms", "worse"), ("MB/s", "better")]
    assert [each.after.mean for each in result.metrics] == pytest.approx([12, 12])
    assert codes(result) == []


def test_units_are_converted_or_refused(tmp_path):
    before = lines(tmp_path / "a.csv", "latency_ms", *BEFORE)
    (metric,) = longpole.compare(before, {"latency_us": np.array(AFTER) * 1000}).metrics
    assert (metric.unit, metric.after.mean) == ("ms", pytest.approx(12))
    with pytest.raises(longpole.InputError, match="has no unit after"):
        longpole.compare(before, AFTER)


def test_numbers_may_stand_in_a_row_a_column_or_memory(tmp_path):
    row = lines(tmp_path / "row.txt", " ".join(map(str, BEFORE)))
    for after in (AFTER, lines(tmp_path / "column.txt", *AFTER)):
        (metric,) = longpole.compare(row, after).metrics
        assert (metric.before.n, metric.change_percent) == (5, pytest.approx(20))
    table = lines(tmp_path / "a.csv", "open_seconds,close_seconds", *(f"{v},{v}" for v in BEFORE))
    result = longpole.compare(table, {"Close (s)": AFTER, "open_seconds": BEFORE})
    assert [(each.unit, each.verdict) for each in result.metrics] == [("s", "no_evidence"), ("s", "worse")]


def test_runs_pair_up_by_the_settings_that_vary_within_a_side(tmp_path):
    def table(name, file_system, counts, values):
        rows = (f"{file_system},{nodes},{value * nodes}" for nodes in counts for value in values)
        return lines(tmp_path / name, "fs,nodes,seconds", *rows)

    before = table("a.csv", "old", (1, 2), BEFORE)
    result = longpole.compare(before, table("b.csv", "new", (4, 2), AFTER))
    assert [(each.subject.nodes, round(each.change_percent)) for each in result.metrics] == [(2, 20)]
    assert codes(result) == ["sides_differ", "unpaired", "not_measured"]
    assert ["4 nodes" in one.message for one in result.warnings] == [False, True, False]
    assert ["1 node" in one.message for one in result.warnings] == [False, False, True]
    with pytest.raises(longpole.InputError, match=r"differ in nodes \(1, then 4\)"):
        longpole.compare(before, table("c.csv", "old", (4, 8), AFTER))


def test_repetitions_stand_in_for_runs_only_when_there_is_one_run(tmp_path):
    data = Path(__file__).parents[1] / "outputs/data/ior.txt"
    (folder := tmp_path / "runs").mkdir()
    for copy in range(2):
        (folder / f"{copy}.txt").write_text(data.read_text())
    (metric,) = longpole.compare(data, folder, metrics="write_bandwidth").metrics
    assert (metric.before.n, metric.after.n) == (3, 2)


def test_one_dated_table_can_be_split(tmp_path):
    rows = (f"2026-03-{day + 1:02},{value}" for day, value in enumerate(BEFORE + AFTER))
    result = longpole.compare(lines(tmp_path / "history.csv", "date,seconds", *rows), split_at="2026-03-06")
    assert result.metrics[0].change_percent == pytest.approx(20)


def test_two_probes_are_compared_kind_by_kind(tmp_path):
    for name in ("a.csv", "b.csv"):
        longpole.probe(
            tmp_path, out=tmp_path / name, op=["write", "read"], size="4k", rounds=30, concurrency=1
        )
    result = longpole.compare(tmp_path / "a.csv", tmp_path / "b.csv")
    assert {each.subject.parameters["op"] for each in result.metrics} == {"write", "read"}
    assert {(each.unit, each.better, each.before.n) for each in result.metrics} == {("s", "smaller", 30)}


def test_correlated_requests_do_not_pass_for_a_change(tmp_path):
    rng = np.random.default_rng(1)
    for name in ("a.csv", "b.csv"):
        load = np.repeat(rng.normal(10, 1, 40), 100) + rng.normal(0, 0.1, 4000)
        lines(tmp_path / name, "op,latency_ms", *(f"write,{value}" for value in load))
    (metric,) = longpole.compare(tmp_path / "a.csv", tmp_path / "b.csv").metrics
    assert metric.welch.p < 0.001
    assert metric.verdict == metric.ranks.verdict == "no_evidence"


def test_users_text_stays_text_in_the_exports():
    name = "=HYPERLINK(1) | <b>x</b>"
    result = longpole.compare({name: AFTER}, {name: BEFORE})
    (row,) = csv.DictReader(io.StringIO(as_csv(result)))
    assert (row["metric"], float(row["change_percent"])) == (f"'{name}", pytest.approx(-100 / 6))
    assert r"| =HYPERLINK(1) \| \<b\>x\</b\> | 12.0 ± 0.274 | 5 | 10.0 ± 0.212 | 5 |" in as_markdown(result)


def test_a_regression_fails_the_job_only_when_asked(cli, cli_json, tmp_path):
    before, after = (
        lines(tmp_path / "a.txt", "seconds", *BEFORE),
        lines(tmp_path / "b.txt", "seconds", *AFTER),
    )
    assert (
        "Worse: +18.2%"
        in cli("compare", before, after, "--percent-of", "average", "--report", "a.html").stdout
    )
    assert '"type": "box"' in (tmp_path / "a.html").read_text()
    (metric,) = cli_json("compare", before, after, "--fail-on-regression", code=3)["metrics"]
    assert (metric["verdict"], metric["change_percent"]) == ("worse", pytest.approx(20))
    assert (
        ",better,"
        in cli("compare", after, before, "--fail-on-regression", "--format", "csv").stdout.split("\n")[1]
    )


def test_one_run_a_side_gives_the_change_and_no_verdict():
    result = longpole.compare([2.0], [3.0], unit="s")
    (metric,) = result.to_dict()["metrics"]
    assert (metric["change_percent"], metric["welch"]["p"], metric["verdict"]) == (50, None, "no_evidence")
    assert codes(result) == ["too_few_runs"]


def test_a_change_that_only_the_correction_takes_back_is_explained(cli, tmp_path):
    for name, shift in (("before.csv", 0), ("after.csv", 0.36)):
        lines(tmp_path / name, "a_s,b_s,c_s", *(f"{value + shift},{value},{value}" for value in BEFORE))
    text = " ".join(cli("compare", "before.csv", "after.csv").stdout.split())
    assert "none shows a change Taken alone, a" in text
    assert "by tail" not in text
