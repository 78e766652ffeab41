import json
import re

import pytest
from longpole._inputs import parse_output, read_runs

MIB = 2**20
GOOD = (
    *("ior.txt", "ior-verbose.json", "ior-script.txt", "mdtest.txt", "imb.txt", "osu-allreduce.txt"),
    *("osu-latency.txt", "npb-cg.txt", "npb-is.txt", "fio.txt", "fio.json", "lammps.txt"),
)


@pytest.fixture
def text(outputs):
    return lambda name: (outputs / name).read_text()


def values(run):
    return {metric.name: metric.value for metric in run.metrics}


def cell(text, pattern):
    return float(re.findall(pattern, text, re.MULTILINE)[-1])


def test_ior_gives_the_mean_of_its_repetitions(text, outputs):
    (run,) = parse_output(text("ior.txt"), time_zone="+02:00")
    assert values(run)["write_bandwidth"] == pytest.approx(
        cell(text("ior.txt"), r"^write +\S+ +\S+ +(\S+)") * MIB
    )
    assert run.time.isoformat() == "2026-12-25T15:09:27+02:00"
    each = [values(run)["write_bandwidth"] for run in read_runs(outputs / "ior.txt", iterations=True).runs]
    assert len(set(each)) == 3
    assert sum(each) / 3 == pytest.approx(values(run)["write_bandwidth"], rel=1e-4)


@pytest.mark.parametrize("names", [("ior.txt", "ior-verbose.json"), ("fio.txt", "fio.json")])
def test_the_formats_of_one_tool_give_one_subject(text, names):
    (one,), (other,) = (parse_output(text(name)) for name in names)
    assert one.subject == other.subject
    assert values(one).keys() <= values(other).keys()


def test_ior_s_json_may_be_broken(text):
    whole = text("ior-verbose.json")
    with pytest.raises(json.JSONDecodeError):
        json.loads(whole)
    broken = whole.replace("]\n", "\n", 1).replace('"iops"', 'WARNING: {0,4} "odd"\n"iops"')
    broken = broken.replace('"OPsMax"', '"bwMeanMIB": 1, "OPsMax"')
    assert parse_output(broken) == parse_output(whole)
    assert values(parse_output(broken)[0])["read_bandwidth"] == pytest.approx(
        cell(whole, r'"bwMeanMIB": ([\d.]+)') * MIB
    )


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", ";").replace(".", ",").replace("1024,", "1.024,"),
        lambda text: text.replace("1024.0000", '"1,024"').replace("write", "Write"),
        lambda text: text.replace("\nread", "\nWARNING: slow, very slow\nread"),
        lambda text: "\n".join(",".join(reversed(line.split(","))) for line in text.splitlines()),
    ],
)
def test_ior_s_csv_however_it_was_saved(text, save):
    (run,) = parse_output(save(text("ior.csv")))
    assert [run] == parse_output(text("ior.csv"))
    assert values(run)["write_bandwidth"] == pytest.approx((428.0776 + 498.0176 + 484.9467) / 3 * MIB)


def test_ior_s_csv_of_one_row_or_cut_short(text):
    heading, first, second, *_ = text("ior.csv").splitlines(keepends=True)
    assert values(parse_output(heading + first)[0])["write_iops"] == 6951.7651
    assert parse_output(heading + first + second[:9])[0].status == "failed"


def test_fio_s_nan_is_not_json_but_is_read(text):
    odd = re.sub(r'"bw_dev" : [\d.]+', '"bw_dev" : -nan', text("fio.json"))
    assert odd != text("fio.json")
    assert parse_output(odd) == parse_output(text("fio.json"))


def test_each_test_of_a_script_is_a_run(text):
    runs = parse_output(text("ior-script.txt"))
    assert [run.subject.parameters["transfer_size"] for run in runs] == ["64KiB", "256KiB"]
    assert values(runs[1])["read_bandwidth"] == pytest.approx(
        cell(text("ior-script.txt"), r"^read +(\S+)") * MIB
    )


def test_mdtest_gives_the_mean_of_iterations_not_of_ranks(text):
    runs = parse_output(text("mdtest.txt"))
    assert [run.subject.ranks for run in runs] == [1, 2]
    rates = text("mdtest.txt").rpartition("SUMMARY time")[0]
    assert values(runs[1])["file_stat"] == cell(rates, r"File stat .* (\S+) +\S+$")


def test_fio_s_clones_add_up_over_the_time_of_the_slowest(text):
    summary = cell(text("fio.txt"), r"READ: bw=(\S+)MiB/s") * MIB
    assert values(parse_output(text("fio.txt"))[0])["read_bandwidth"] == pytest.approx(summary, rel=0.005)
    reads = [job["read"] for job in json.loads(text("fio.json"))["jobs"]]
    overall = 1000 * sum(read["io_bytes"] for read in reads) / max(read["runtime"] for read in reads)
    assert values(parse_output(text("fio.json"))[0])["read_bandwidth"] == pytest.approx(overall, rel=1e-4)
    assert values(parse_output(text("fio-terse.txt"))[0])["write_bandwidth"] == (46666 + 48000) * 1024


@pytest.mark.parametrize(("name", "bandwidth"), [("fio-bits.txt", "read"), ("fio-mixed.txt", "mixed")])
def test_fio_s_other_ways_to_report_give_bytes_a_second(text, name, bandwidth):
    found = values(parse_output(text(name))[0])
    assert found[f"{bandwidth}_bandwidth"] == pytest.approx(4096 * found[f"{bandwidth}_iops"], rel=0.01)


def test_fio_s_interim_reports_are_not_runs(text):
    def reported(*steps):
        report, texts = json.loads(text("fio.json")), []
        for size, milliseconds in steps:
            for job in report["jobs"]:
                job["write"]["io_bytes"] = job["write"]["runtime"] = 0
                job["read"] |= {"io_bytes": size, "runtime": milliseconds, "bw_bytes": size / milliseconds}
            texts.append(json.dumps(report, indent=2))
        return [values(run)["read_bandwidth"] for run in parse_output("\n".join(texts))]

    assert reported((100, 10), (300, 20), (800, 40), (800, 40)) == [40]
    assert reported((800, 20), (800, 40)) == [80, 40]  # two hosts that began together


def test_imb_s_megabyte_is_found_from_its_rows(text):
    def bandwidth(printed):
        table = f"#bytes #repetitions t[usec] Mbytes/sec\n4194304 10 1000.00 {printed}\n"
        report = re.sub(r"#bytes #repetitions +t\[usec\][^#]*", table, text("imb.txt"))
        return values(parse_output(report)[0])["pingpong_max_bandwidth"]

    assert bandwidth("4000.00") == 4194304e3
    assert bandwidth("4194.30") == 4194300e3


def test_npb_counts_flops_only_where_it_has_them(text):
    (cg,), (sort,) = parse_output(text("npb-cg.txt")), parse_output(text("npb-is.txt"))
    assert (cg.subject.parameters, cg.subject.ranks) == ({"benchmark": "cg", "class": "S"}, 2)
    rates = [next(metric for metric in run.metrics if metric.name == "rate") for run in (cg, sort)]
    assert [(rate.value, rate.unit) for rate in rates] == [(675.89e6, "flop/s"), (302.35e6, "op/s")]


def test_osu_s_newer_columns():
    heading = "# OSU MPI-CUDA Non-blocking Allreduce Latency Test v7.4\n# Datatype: MPI_INT.\n"
    table = "# Size  Overall(us)  Compute(us)  Pure Comm.(us)  Overlap(%)  Validation\n"
    (run,) = parse_output(heading + table + "4  9.00  5.00  4.50  11.10  Fail\n")
    assert values(run) == {"latency_4B": 9e-6, "communication_time_4B": 4.5e-6, "overlap_4B": 11.1}
    assert run.status == "suspect"


@pytest.mark.parametrize("speed", ["0.05 days/ns", "20 ns/day"])
def test_namd_2_and_3_give_the_same_speed(speed):
    log = f"Info: NAMD 3.0 for Linux\nInfo: Benchmark time: 8 CPUs 0.00864 s/step {speed} 0 MB memory\n"
    found = values(parse_output(log + "WallClock: 9.5  CPUTime: 9.1  Memory: 512.0 MB\n")[0])
    assert (found["ns_per_day"], found["days_per_ns"], found["wall_time"]) == (20, 0.05, 9.5)


@pytest.mark.parametrize(
    ("name", "change", "status", "cause"),
    [
        ("ior-wrong-data.txt", ("", ""), "suspect", "Incorrect data on read"),
        ("npb-cg.txt", ("  SUCCESSFUL", "UNSUCCESSFUL"), "suspect", "unsuccessful"),
        ("fio-failed.txt", ("", ""), "failed", "/nonexistent/a"),
        ("fio.json", ('"error" : 0', '"error" : 28'), "failed", "error 28"),
        ("nwchem-failed.txt", ("", ""), "failed", "failed opening basis file"),
        ("osu-latency.txt", ("\n64 ", "\nslurmstepd: JOB 7 CANCELLED AT noon\n"), "failed", "CANCELLED"),
    ],
)
def test_a_flagged_run_has_its_cause(text, name, change, status, cause):
    (run,) = parse_output(text(name).replace(*change))
    assert (run.status, bool(run.metrics)) == (status, status == "suspect")
    assert cause in run.cause


@pytest.mark.parametrize("name", GOOD)
def test_a_cut_never_gives_a_wrong_value(text, name):
    whole = text(name)
    right = [values(run) for run in parse_output(whole)]
    statuses = set()
    for end in range(0, len(whole), len(whole) // 60):
        for run, all_values in zip(parse_output(whole[:end]), right, strict=False):
            statuses.add(run.status)
            # IOR's rows and its summary round differently.
            right_ones = {name: all_values[name] for name in values(run)}
            assert values(run) == pytest.approx(right_ones, rel=1e-4, abs=5e-6 * (run.tool == "ior")), end
    assert "failed" in statuses


@pytest.mark.parametrize("label", ["0: ", "[1,0]<stdout>:", "\x1b[0m  "])
def test_a_job_s_log_of_many_tools_with_labelled_lines(text, label):
    names = [
        name for name in GOOD if name not in ("ior-script.txt", "fio.json", "osu-latency.txt", "npb-is.txt")
    ]
    log = "".join(f"{label}{line}\r\n" for name in names for line in text(name).splitlines())
    assert parse_output(log) == [run for name in names for run in parse_output(text(name))]


@pytest.mark.parametrize("label", ["2026-03-01T10:00:00.1234567Z ", "[2026-03-01 10:00:00] 0: "])
def test_the_times_that_a_ci_log_puts_before_each_line_are_ignored(text, label):
    labelled = "".join(label + line for line in text("ior.txt").splitlines(keepends=True))
    assert parse_output(labelled) == parse_output(text("ior.txt"))


@pytest.mark.parametrize("name", ["ior.txt", "mdtest.txt"])
def test_a_relative_path_is_placed_by_the_path_that_the_tool_prints(text, name):
    relative = text(name).replace("/scratch/run", "run")
    run, *_ = parse_output(re.sub(r"(?m)^(Path *: ).*", r"\1/gpfs/fast/me/run", relative))
    assert run.environment["directory"] == "/gpfs/fast"
