import json
import re
import subprocess

import pytest
from longpole._inputs import parse_output
from tools.views import values

FORMATS = ("normal", "json", "terse")


def test_clients_add_up(text):
    (run,) = parse_output(text("fio-two-clients.txt"))
    assert (run.status, run.subject.parameters["engine"], run.node_list) == (
        "ok",
        "libaio",
        ("node1", "node2"),
    )
    assert (values(run)["read_bandwidth"], values(run)["read_iops"]) == (16_384_000, 4000)
    assert values(run)["read_clat_mean"] == pytest.approx(500e-6)
    (terse,) = parse_output(text("fio-two-clients.terse"))
    assert (terse.status, values(terse)["read_iops"]) == ("ok", pytest.approx(3994, abs=1))


def test_a_client_s_json_has_each_job_s_own_options(text):
    whole = text("fio-two-clients-two-jobs.json")
    for report in (whole, whole[whole.index("{") :]):
        (run,) = parse_output(report)
        assert (run.status, run.subject.nodes) == ("ok", 2)
        assert run.subject.parameters["wr"].startswith("write:4KiB:null")
        assert values(run)["wr_write_iops"] == pytest.approx(4000, rel=0.01)


def test_a_client_that_did_not_report_fails_the_run(text):
    (run,) = parse_output(text("fio-two-clients.txt").partition("<node2> \n")[0])
    assert (run.status, run.cause) == ("failed", "only 1 of 2 clients reported")
    (run,) = parse_output(text("fio-two-clients.terse").rpartition("\n\n")[0])
    assert run.status == "failed"


@pytest.mark.parametrize("form", FORMATS)
def test_clients_interim_reports_count_once(text, form):
    (run,) = parse_output(text(f"fio-clients-interim.{form}"))
    assert [values(run)["rd_read_iops"], values(run)["wr_write_iops"]] == pytest.approx(
        [2000, 1000], rel=0.01
    )


@pytest.mark.parametrize("form", [*FORMATS, "all"])
def test_groups_that_ran_in_turn_do_not_add_up(text, form):
    (run,) = parse_output(text(f"fio-in-turn.{form}"))
    rates = {name: value for name, value in values(run).items() if name.endswith("iops")}
    right = {"a_group0_read_iops": 500, "a_group1_read_iops": 1000, "a_group2_write_iops": 500}
    assert rates == pytest.approx(right, rel=0.01)


def test_two_runs_in_two_formats_stay_two(text):
    for forms in (("normal", "json"), ("terse", "normal"), ("normal", "terse"), ("terse", "json")):
        assert len(parse_output("".join(text(f"fio-in-turn.{form}") for form in forms))) == 2, forms


def test_terse_lines_add_up_only_within_one_report(text):
    def rates(name):
        return [(run.status, round(values(run)["read_iops"], -2)) for run in parse_output(text(name))]

    assert rates("fio-appended.terse") == [("ok", 1000), ("ok", 1000), ("ok", 500), ("ok", 300)]
    assert rates("fio-interim.terse") == [("ok", 500)]
    (unknown,) = parse_output(re.sub(r";[\d.]+%;", ";0.000000%;", text("fio-appended.terse")))
    assert unknown.status == "suspect"


def test_jobs_of_several_names_have_their_group_s_total(text):
    report = json.loads(text("fio-in-turn.json"))
    report["jobs"][1] |= {"jobname": "b", "groupid": 0}
    (run,) = parse_output(json.dumps(report, indent=2))
    assert values(run)["group0_total_read_iops"] == pytest.approx(1500, rel=0.01)


@pytest.mark.parametrize("form", FORMATS)
def test_an_interrupted_run_is_suspect(text, form):
    (run,) = parse_output(text(f"fio-interrupted.{form}"))
    assert (run.status, run.cause) == ("suspect", "fio: terminating on signal 2")


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("fio-impossible-latency.txt", ("", ""), "25.74 s is longer than its run of 0.256 s"),
        ("fio-fdatasync.txt", ("avg=88.29", "avg=8829"), "above its maximum"),
        ("fio-fdatasync.txt", ("BW=648KiB", "BW=648MiB"), "bandwidth is not"),
        ("fio-fdatasync.txt", ("  cpu ", "errors : total=3, first_error=5/<I/O error>\ncpu "), "total=3"),
    ],
)
def test_figures_that_contradict_each_other_are_suspect(text, name, change, cause):
    (run,) = parse_output(text(name).replace(*change))
    assert run.status == "suspect"
    assert cause in run.cause


def test_the_latency_of_syncs_is_kept(text):
    (run,) = parse_output(text("fio-fdatasync.txt"))
    assert (run.status, values(run)["sync_lat_p99"], values(run)["write_clat_p99"]) == (
        "ok",
        7.963e-3,
        408e-6,
    )


def test_percentiles_that_the_user_chose_are_kept(text):
    chosen = re.sub(r"(?s)\|  1.00th=\[   10\].*?99.99th", "| 99.999th", text("fio-fdatasync.txt"), count=1)
    assert values(parse_output(chosen)[0])["write_clat_p99.999"] == 408e-6


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize(
    ("options", "metric"),
    [
        ("--name=a --rw=randrw --unified_rw_reporting=1", "mixed"),
        ("--group_reporting --name=a --prioclass=2 --prio=1 --name=b --prioclass=3", "read"),
    ],
)
def test_options_that_change_a_report_s_layout(needs, tmp_path, form, options, metric):
    needs("fio")
    command = f"fio --ioengine=null --size=400k --rate_iops=1000 --output-format={form} {options}"
    (run,) = parse_output(subprocess.check_output(command.split(), cwd=tmp_path, text=True))
    assert (run.status, [name for name in values(run) if "iops" in name]) == ("ok", [f"{metric}_iops"])
    assert values(run)[f"{metric}_bandwidth"] == pytest.approx(4096 * values(run)[f"{metric}_iops"], rel=0.1)


def test_a_job_with_nearly_all_of_its_group_s_bandwidth_is_not_alone(text):
    (run,) = parse_output(text("fio-unequal.terse"))
    assert values(run)["read_iops"] == 1998
