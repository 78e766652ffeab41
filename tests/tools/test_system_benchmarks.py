import longpole
import pytest
from longpole._base.runs import OUTPUT
from longpole._features.runs.reparse import parse_again
from longpole._inputs import parse_output, read_runs
from tools.views import values


def test_hpl_gives_a_run_for_each_test(text):
    whole = text("hpl.txt")
    second = whole[whole.index("T/V") :].replace("  192 ", "  256 ").replace("PASSED", "FAILED")
    good, bad = parse_output(whole.replace("End of Tests.\n", second))
    assert values(good) == {"hpl": 100.02e9, "hpl_time": 53.33}
    assert (good.status, good.subject.ranks, good.version) == ("ok", 4, "2.3")
    assert (bad.status, bad.subject.parameters["nb"]) == ("suspect", "256")


def test_hpl_s_rate_must_fit_its_time(text):
    assert parse_output(text("hpl.txt").replace("53.33", "5.33"))[0].status == "suspect"
    assert parse_output(text("hpl.txt").partition("e+02")[0] + "e+0")[0].status == "failed"


def test_nccl_is_one_run(text):
    (run,) = parse_output(text("nccl.txt"))
    assert (run.status, run.subject.ranks, run.subject.parameters["test"]) == ("ok", 8, "all_reduce")
    right = {"max_bus_bandwidth": 172.43e9, "mean_bus_bandwidth": 40.1e9, "time_8B": 20e-6}
    assert values(run).items() >= (right | {"bus_bandwidth_1MiB": 60.19e9}).items()


def test_nccl_s_debug_lines_may_break_its_rows(text):
    whole = text("nccl.txt")
    noisy = whole.replace("-1    30.49", "-1node1:7:9 [0] NCCL INFO Connected all rings\n    30.49")
    assert parse_output(noisy) == parse_output(whole)


@pytest.mark.parametrize(
    ("change", "status"),
    [
        (("172.43      0  1362", "172.43     12  1362"), "suspect"),
        (("1362.18   98.53", "1362.18    9.85"), "suspect"),
        (("0 OK", "1 FAILED"), "suspect"),
        (("# Avg bus bandwidth", "node1: Test NCCL failure common.cu:1"), "failed"),
    ],
)
def test_nccl_s_flawed_runs(text, change, status):
    assert parse_output(text("nccl.txt").replace(*change))[0].status == status


def test_reframe_s_units_show_a_fall(data):
    (event,) = longpole.watch(data / "reframe-perflog.log").events
    assert (event.verdict, round(event.members[0].change_percent, 1)) == ("worse", -24.8)
    assert read_runs(data / "reframe-perflog.log").runs[0].metrics[0].unit == "B/s"


def test_a_job_that_missed_reframe_s_reference_keeps_its_figures(data):
    old, new = read_runs(data / "reframe-3.log").runs[-1], read_runs(data / "reframe-4.log").runs[-1]
    assert old.subject.parameters == new.subject.parameters
    assert values(old) == values(new) == {"triad": 9882.3e6, "elapsed": 2.5}
    assert old.status == new.status == "ok"


def test_reframe_s_job_without_figures_failed(text):
    runs = parse_output(text("reframe-4.log").replace("9882.3", "None").replace("|2.5|", "|None|"))
    assert [run.status for run in runs] == ["ok", "failed"] * 2


def test_a_log_that_has_grown_keeps_the_identity_of_its_runs(text, write):
    for name, count in (("reframe-3.log", 2), ("reframe-4.log", 3), ("fio-appended.terse", 4)):
        start = "".join(text(name).splitlines(keepends=True)[:count])
        before, after = (
            [each.identity for each in read_runs(write(log)).entries] for log in (start, text(name))
        )
        assert before == after[: len(before)] != after


def test_every_run_can_be_read_again_from_what_is_stored(data):
    for path in data.iterdir():
        if not path.name.startswith(("README", "strace", "darshan", "dftracer")):
            for entry in read_runs(path).entries:
                assert parse_again(entry.run, entry.files[OUTPUT]) == entry.run, path.name


@pytest.mark.parametrize("cells", ["MB/s|ref=None (l=None, u=None)|nodes=1,git=1a", "MB/s"])
def test_a_site_may_move_the_cells_of_reframe_3(cells):
    (run,) = parse_output(
        f"2020-10-14T09:33:34+01:00|reframe 3.3|A on elm:cpu using gnu|jobid=3|bw=65.5|{cells}\n"
    )
    assert (values(run), run.subject.parameters["system"]) == ({"bw": 65.5e6}, "elm:cpu")


def test_reframe_4_s_rows_may_begin_like_the_lines_of_3():
    (run,) = parse_output(
        "job_completion_time|version|info|jobid|rate_value|rate_unit\n"
        "2026-03-01T10:00:00|reframe 4.3.2|A %size=1 /52e1ce98 @elm:cpu+gnu|7|0.5|Gflops/seconds\n"
    )
    assert values(run) == {"rate": 5e8}
