from pathlib import Path
from statistics import median

import longpole
import pytest
from longpole import InputError
from longpole._base.read_options import ReadOptions
from longpole._base.runs import Metric, Subject
from longpole._inputs import read_runs, read_samples

FAULTS = Path(__file__).parents[1] / "formats" / "data"


@pytest.fixture
def read(write):
    return lambda text, **options: read_runs(write(text), ReadOptions(**options))


def values(run):
    return {metric.name: metric.value for metric in run.metrics}


@pytest.mark.parametrize(
    ("title", "metric"),
    [
        ("write (MiB/s)", Metric("write", 2 * 2**20, "B/s", "larger")),
        ("write [MB/s]", Metric("write", 2e6, "B/s", "larger")),
        ("write_GiB_s", Metric("write", 2 * 2**30, "B/s", "larger")),
        ("link Gbps", Metric("link", 2.5e8, "B/s", "larger")),
        ("link_MBps", Metric("link", 2e6, "B/s", "larger")),
        ("link (mbps)", Metric("link", 2, "mbps", "larger")),
        ("lat_us", Metric("lat", 2e-6, "s", "smaller")),
        ("read_iops", Metric("read_iops", 2, "op/s", "larger")),
        ("hpl GFLOPS", Metric("hpl", 2e9, "flop/s", "larger")),
        ("speed (ns/day)", Metric("speed", 2, "ns/day", "larger")),
        ("time (s)", Metric("time", 2, "s", "smaller")),
        ("runtime", Metric("runtime", 2, None, "smaller")),
        ("bandwidth", Metric("bandwidth", 2, None, "larger")),
        ("value", Metric("value", 2, None, None)),
    ],
)
def test_a_title_gives_name_unit_and_direction(read, title, metric):
    assert read(f"date,{title}\n2024-01-01,2\n").runs[0].metrics == (metric,)


def test_units_in_cells_are_converted(read):
    runs = read("date,bw\n2024-01-01,900 MB/s\n2024-01-02,1.1 GB/s\n").runs
    assert [values(run) for run in runs] == [{"bw": 9e8}, {"bw": 1.1e9}]
    with pytest.raises(InputError, match="line 3"):
        read("date,bw\n2024-01-01,900 MB/s\n2024-01-02,1.1\n")


def test_unit_names_a_unit_and_does_not_convert(read):
    assert values(read("date,value\n2024-01-01,5\n", unit="ms").runs[0]) == {"value": 0.005}
    with pytest.raises(InputError, match="does not convert"):
        read("date,lat_us\n2024-01-01,5\n", unit="ms")


@pytest.mark.parametrize(
    "text", ["3.5\n1.5\n2.5\n", "time,value\n0,3.5\n1,1.5\n2,2.5\n", "run,value\n7,3.5\n8,1.5\n9,2.5\n"]
)
def test_without_dates_the_rows_keep_their_order(read, text):
    assert [(run.time, values(run)) for run in read(text).runs] == [
        (None, {"value": x}) for x in (3.5, 1.5, 2.5)
    ]


def test_a_column_of_times_beside_dates_is_a_metric(read):
    assert values(read("date,time,bw\n2024-01-01,1,7\n2024-01-02,2,8\n").runs[1]) == {"time": 2, "bw": 8}


def test_columns_give_the_subject(read):
    text = "when,benchmark,cluster,nodes,size,hosts,status,bw\n2024-01-01,ior,elm,2,4k,n1 n2,TIMEOUT,\n"
    run, _ = read(text + "2024-01-02,ior,elm,2,4k,n1 n3,ok,5.5\n").runs
    assert run.subject == Subject("ior", "elm", nodes=2, parameters={"size": "4k"})
    assert (run.status, run.node_list) == ("failed", ("n1", "n2"))


@pytest.mark.parametrize(("title", "codes"), [("exit_code", "0 1 137"), ("ExitCode", "0:0 1:0 0:9")])
def test_a_row_with_an_exit_code_has_failed(read, title, codes):
    rows = [f"2024-01-0{day},5.5,{code}\n" for day, code in enumerate(codes.split(), 1)]
    runs = read(f"date,bw,{title}\n{''.join(rows)}").runs
    assert [run.status for run in runs] == ["ok", "failed", "failed"]


@pytest.mark.parametrize(
    ("titles", "directions"), [("x,lat_ms", ["larger", "smaller"]), ("up_time,idle_time", ["larger"] * 2)]
)
def test_better_does_not_turn_a_latency_beside_other_metrics_round(read, titles, directions):
    (run,) = read(f"date,{titles}\n2024-01-01,1.5,2.5\n", better="larger").runs
    assert [metric.better for metric in run.metrics] == directions


def test_a_column_of_percentages_is_a_metric(read):
    (run,) = read("date,bw,efficiency\n2024-01-01,1.5,85.5%\n").runs
    assert run.metrics[1] == Metric("efficiency", 85.5, "%", "larger")


def test_a_long_table_has_one_run_for_each_time_and_subject(read):
    rows = [
        "2024-01-01,a,bw,1,MB/s",
        "2024-01-01,b,bw,2,MB/s",
        "2024-01-01,a,open,3,ms",
        "2024-01-01,a,bw,4,MB/s",
    ]
    runs = read("\n".join(["time,kernel,metric,value,unit", *rows])).runs
    assert [(run.subject.kernel, values(run)) for run in runs] == [
        ("a", {"bw": 1e6, "open": 0.003}),
        ("b", {"bw": 2e6}),
        ("a", {"bw": 4e6}),
    ]


def test_text_that_runs_side_by_side_tells_series_apart(read):
    rows = [f"2024-01-0{day},{site},v{day // 3},{day}.5" for day in range(1, 6) for site in ("east", "west")]
    runs = read("\n".join(["date,site,firmware,value", *rows])).runs
    assert [run.subject.parameters for run in runs[:2]] == [{"site": "east"}, {"site": "west"}]
    assert [run.environment for run in (runs[0], runs[-1])] == [{"firmware": "v0"}, {"firmware": "v1"}]


def test_a_metric_that_begins_late_is_read(read):
    runs = read("date,old,new\n" + "2024-01-01,1.5,\n" * 400 + "2024-01-02,1.5,2.5\n").runs
    assert values(runs[-1]) == {"old": 1.5, "new": 2.5}


def test_columns_can_be_chosen(read):
    run = read("built,ran,a,b\n2020-01-01,2024-01-01,1,2\n", columns=("b",), time_column="ran").runs[0]
    assert (run.time.year, values(run)) == (2024, {"b": 2})


@pytest.mark.parametrize(
    ("rows", "code"),
    [
        ("2024-01-02,ior,,", "empty_rows"),
        ("2024-01-02,ior,inf,2", "empty_cells"),
        ("2024-01-02,IOR,1,2", "names_alike"),
    ],
)
def test_what_is_left_out_or_looks_mistyped_is_reported(read, rows, code):
    reading = read(f"date,kernel,a,b\n2024-01-01,ior,1,2\n{rows}\n")
    assert [warning.code for warning in reading.warnings] == [code]


@pytest.mark.parametrize("separator", "|,;")
def test_a_duration_is_no_time_of_day(read, separator):
    text = "Start|Elapsed|State\n2024-01-01|1-00:12:30|COMPLETED\n2024-01-02|00:00:01.5|COMPLETED\n"
    runs = read(text.replace("|", separator)).runs
    assert [(run.time.minute, run.metrics[0].value, run.metrics[0].unit) for run in runs] == [
        (0, 87150, "s"),
        (0, 1.5, "s"),
    ]


def test_a_version_is_no_metric(read):
    run = read("Zeit,client version,bw\n" + "1700000000,2.12,5\n" * 5 + "1700086400,2.15,6\n").runs[-1]
    assert (run.time.year, run.environment, values(run)) == (2023, {"client_version": "2.15"}, {"bw": 6})


def test_ior_s_rows_with_dates_added_are_a_table(read, outputs):
    heading, row, *_ = (outputs / "ior.csv").read_text().splitlines()
    runs = read(f"date,{heading}\n2024-01-01,{row}\n2024-01-02,{row}\n").runs
    assert [(run.time.day, run.subject.parameters["access"]) for run in runs] == [(1, "write"), (2, "write")]
    assert values(runs[0])["bw"] == pytest.approx(428.0776 * 2**20)


def test_doubtful_columns_and_statuses_are_reported(read):
    reading = read("time,status,write_time\n1.2,ok,1700000000\n1.9,grey,1800000000\n")
    assert [(run.time, values(run)) for run in reading.runs[:1]] == [(None, {"write_time": 1.7e9})]
    assert [warning.code for warning in reading.warnings] == ["columns_left_out", "status_assumed"]


def test_prose_is_no_table(write):
    text = "osu_bw: invalid option\nUsage: osu_bw [options]\noptions:\nsee the manual\nExit code: 1\n"
    with pytest.raises(InputError, match=r"not the output of .*\bior\b"):
        read_runs(write(text, "job.out"))


def test_min_beside_a_unit_is_a_minimum():
    metrics = {metric.name: metric for metric in read_runs(FAULTS / "min-is-minutes.csv").runs[0].metrics}
    for name in ("lat_us_min", "IO lat us [min]"):
        assert metrics[name] == Metric(name, 100e-6, "s", "smaller")
    assert metrics["MiB/s [last]"] == Metric("MiB/s [last]", 3000 * 2**20, "B/s", "larger")
    samples = read_samples(FAULTS / "min-is-minutes.csv", column="IO lat us [min]")
    assert (median(samples.values), samples.unit) == (103, "us")


def test_small_integers_named_for_hosts_are_a_count(read):
    runs = read_runs(FAULTS / "hosts-is-a-count.csv").runs
    assert {(run.subject.nodes, run.node_list) for run in runs} == {(4, ()), (1, ())}
    assert longpole.watch(FAULTS / "hosts-is-a-count.csv").events == ()
    assert read("date,num_hosts,bw\n2024-01-01,4,1.5\n").runs[0].subject.nodes == 4
    assert read("date,hosts,bw\n2024-01-01,000123,1.5\n").runs[0].subject.nodes is None


@pytest.mark.parametrize(
    ("titles", "cells"),
    [
        ("bw_value,bw_unit,open,open_unit", "2,MB/s,3,ms"),
        ("Unit (bw),open unit,bw,open", "MB/s,ms,2,3"),
        ("bw,unit,open,unit", "2,MB/s,3,ms"),
        ("bw,unit,open_ms", "2,MB/s,3"),
        ("bw_MB_s,open,unit", "2,3,ms"),
    ],
)
def test_each_value_takes_the_unit_of_its_own_column(read, titles, cells):
    (run,) = read(f"date,{titles}\n2024-01-01,{cells}\n").runs
    assert [(metric.value, metric.unit) for metric in run.metrics] == [(2e6, "B/s"), (0.003, "s")]
    assert not run.environment


def test_what_no_measurement_gives_is_left_out_and_counted(read):
    rows = ["2024-01-01,-1,2,-3", "2024-01-02,5,18446744073709551615,1"]
    reading = read("\n".join(["date,bw (MB/s),latency,clock_offset_ms", *rows]))
    assert [list(values(run)) for run in reading.runs] == [
        ["latency", "clock_offset"],
        ["bw", "clock_offset"],
    ]
    (warning,) = reading.warnings
    assert (warning.code, "line 2: bw -1, line 3: latency" in warning.message) == ("impossible_values", True)


@pytest.mark.parametrize(
    "title", ["#hosts", "NNodes", "hostcount", "Hosts (n)", "nodes used", "client_nodes"]
)
def test_any_name_for_a_number_of_machines(read, title):
    (run,) = read(f"date,{title},bw\n2024-01-01,4,1.5\n").runs
    assert (run.subject.nodes, values(run)) == (4, {"bw": 1.5})


@pytest.mark.parametrize("title", ["servers", "n_clients", "gpus", "osts"])
def test_other_counts_tell_series_apart(read, title):
    (run,) = read(f"date,{title},bw\n2024-01-01,4,1.5\n").runs
    assert (run.subject.parameters, values(run)) == ({title: "4"}, {"bw": 1.5})


@pytest.mark.parametrize(
    ("titles", "cells"), [("MB/s p50", "2"), ("bw,uom", "2,MB/s"), ("a,a uom", "2,MB/s")]
)
def test_further_places_of_a_unit(read, titles, cells):
    (metric,) = read(f"date,{titles}\n2024-01-01,{cells}\n").runs[0].metrics
    assert (metric.value, metric.unit) == (2e6, "B/s")


@pytest.mark.parametrize(
    "text",
    [
        "8+0 records in\n8+0 records out\n8388608 bytes (8.4 MB, 8.0 MiB) copied, 0.5 s, 16.8 MB/s\n",
        "MemTotal: 16384 kB\nMemFree: 1234 kB\nCached: 999 kB\n",
        "2;job;0;0;4000;3996;999;1001\n",
    ],
)
def test_an_unknown_program_s_figures_are_no_runs(read, text):
    with pytest.raises(InputError, match=r"no header|neither a header"):
        read(text)
