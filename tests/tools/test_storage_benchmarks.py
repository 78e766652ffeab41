import json
import re
from pathlib import Path

import numpy as np
import pytest
from longpole import InputError
from longpole._base.read_options import ReadOptions
from longpole._inputs import parse_output, read_runs, read_samples
from tools.views import codes, groups, values

MIB = 2**20
OUTPUTS = Path(__file__).parents[1] / "outputs/data"


def test_ior_s_banner_above_its_json_is_no_run(text):
    (run,) = parse_output(text("ior-3.2-banner.json"))
    assert (run.status, run.version) == ("ok", "3.2.0")


def test_ior_may_move_less_than_its_blocks_only_under_a_stonewall(text):
    stonewalled = text("ior-stonewall.txt")
    (run,) = parse_output(stonewalled.replace(" -D 1", ""))
    assert (run.status, run.subject.parameters["stonewall"]) == ("ok", "1")
    (run,) = parse_output(re.sub(" -D 1|stonewallingTime.*", "", stonewalled))
    assert (run.status, run.cause) == ("suspect", "a write moved 2.8886 MiB, and not its 8,192 MiB")


@pytest.mark.parametrize(
    ("name", "pattern", "new", "cause"),
    [
        ("ior.txt", r"(?m)^(write +\S+ +\S+ +)\S+(?=.*POSIX)", r"\g<1>1.00", "outside the range"),
        ("ior.txt", r"(?s)(Command line +: \S+)(.*repetitions +: )3", r"\1 -T 1\g<2>9", "-T ended"),
        ("ior.csv", r"write,", "write,-", "negative|moved"),
        ("mdtest.txt", r"(File stat +)(\S+ +){3,6}(?=\S+\n)", r"\1inf inf inf ", "cannot be"),
        ("imb.txt", r"(?m)^ +8 +\d+ .*", "8 time-out.; Time limit is over", "larger messages"),
        ("lammps.txt", "Loop time", "WARNING: Wall time limit reached\nLoop time", "limit reached"),
        ("npb-cg.txt", r"(Mop/s/process += +)", r"\g<1>99", "faster than all"),
    ],
)
def test_a_run_that_was_stopped_or_contradicts_itself_is_suspect(name, pattern, new, cause):
    whole = (OUTPUTS / name).read_text()
    assert {run.status for run in parse_output(whole)} == {"ok"}
    suspects = [run for run in parse_output(re.sub(pattern, new, whole)) if run.status == "suspect"]
    assert re.search(cause, suspects[0].cause)


def test_a_run_that_a_job_prints_twice_is_one():
    lammps = (OUTPUTS / "lammps.txt").read_text()
    assert parse_output(lammps * 2) == parse_output(lammps)
    summary = "IO500 version x\n[SCORE ] Bandwidth 4.000000 GiB/s : IOPS 9.000000 kiops : TOTAL 6.000000\n"
    result = "[run]\nversion = x\n[SCORE]\nMD = 9.000000\nBW = 4.000000\nSCORE = 6.000000\n"
    assert [run.status for run in parse_output(summary + result)] == ["ok"]
    assert parse_output(summary.replace("TOTAL 6", "TOTAL 7"))[0].status == "suspect"


@pytest.mark.parametrize("save", [str, lambda text: text.replace(",", ";").replace(".", ",")])
def test_mdtest_s_ranks_leave_out_the_row_of_all(text, write, save):
    path = write(save(text("mdtest-per-rank.csv")))
    samples = read_samples(path, column="time-File creation", labels=["rank"])
    assert (len(samples.values), np.median(samples.values), samples.unit) == (8, pytest.approx(9.35), "s")


def test_mdtest_s_phases_are_kept_apart(data):
    found = groups(read_samples(data / "mdtest-ranks.csv"))
    assert list(found) == [(f"file_{op}",) for op in ("creation", "stat", "read", "removal")]
    assert found["file_stat",][1] == 6.4134597778e-05


def test_ioping_s_requests_are_samples(data):
    samples = read_samples(data / "ioping.txt")
    assert (len(samples.values), np.median(samples.values)) == (7, pytest.approx(402.1e-6))
    assert (list(groups(samples)), samples.unit) == ([("read", 4096)], "s")


@pytest.mark.parametrize("name", ["ioping-whole.txt", "ioping.json"])
def test_ioping_s_warm_up_is_left_out(data, text, name):
    samples = read_samples(data / name)
    assert (len(samples.values), codes(samples)) == (7, {"warmup"})
    first, second = parse_output(text(name) + "\n" + text(name))
    assert first == second
    assert values(first)["mean_latency"] == pytest.approx(samples.values.mean(), rel=1e-3)


def test_ioping_s_statistics_alone_are_a_run(text):
    (run,) = parse_output(text("ioping-whole.txt").partition("\n\n")[2])
    assert values(run)["bandwidth"] == pytest.approx(4096 * values(run)["iops"], rel=0.01)
    assert run.environment["directory"] == "/scratch"


ELBENCHO = """\
ISO date,label,path type,paths,hosts,threads,dirs,files,file size,block size,direct IO,random,IO depth,\
operation,time ms [first],time ms [last],entries/s [last],IOPS [last],MiB/s [first],MiB/s [last],\
entries [last],MiB [last],IO lat us [min],IO lat us [avg],IO lat us [max],version,command
2026-03-01T02:00:00.125+0100,,dir,1,2,4,1,5,104857600,1048576,1,0,1,\
WRITE,1500,2000,20,2000,2200,2000,40,4000,100,3900,9000,3.0-35,"elbencho" "-w" "-r" "/gpfs/fast/me"
2026-03-01T02:00:02.250+0100,,dir,1,2,4,1,5,104857600,1048576,1,0,1,\
READ,900,1000,40,4000,4100,4000,40,4000,100,1900,8000,3.0-35,"elbencho" "-w" "-r" "/gpfs/fast/me"
"""


def test_elbencho_s_phases_are_one_run():
    first, second = parse_output(ELBENCHO + ELBENCHO.partition("\n")[2].replace("03-01", "03-02"))
    assert (first.status, first.subject, first.time.isoformat()) == (
        "ok",
        second.subject,
        "2026-03-01T02:00:00+01:00",
    )
    assert (first.subject.nodes, first.subject.ranks, first.environment["directory"]) == (2, 8, "/gpfs/fast")
    right = {"write_bandwidth": 2000 * MIB, "write_first_done_bandwidth": 2200 * MIB, "read_lat_mean": 1.9e-3}
    assert values(first).items() >= right.items()


@pytest.mark.parametrize(
    ("change", "status"),
    [((",40,4000,100,1900", ",30,4000,100,1900"), "suspect"), ((",900,1000,", ",900,3000,"), "suspect")],
)
def test_elbencho_s_flawed_runs(change, status):
    assert [run.status for run in parse_output(ELBENCHO.replace(*change))] == [status]
    assert [run.status for run in parse_output(ELBENCHO[:-70])] == ["failed"]


def test_elbencho_s_json_has_the_subject_of_its_csv():
    settings = {"path_type": "dir", "paths": "1", "hosts": "2", "threads": "4", "dirs": "1", "files": "5"}
    settings |= {"file_size": "104857600", "block_size": "1048576", "direct_io": "true", "io_depth": "1"}
    mixed = {"rwmix_read": {"bytes/s": "500"}, "latency": {"IO": {"avg_us": "7", "max_us": "9"}}}
    done = {"elapsed_time_ms": "2000", "bytes/s": "1500", "bytes": "3000"}
    phase = {"phase_type": "RWMIX25", "config": settings, "first_done": done, "last_done": done | mixed}
    (run,) = parse_output(json.dumps(phase, separators=(",", ":")).replace("/", "\\/"))
    assert run.subject == parse_output(ELBENCHO)[0].subject
    right = {"rwmix25_write_bandwidth": 1500, "rwmix25_read_bandwidth": 500, "rwmix25_write_lat_mean": 7e-6}
    assert {name: values(run)[name] for name in right} == pytest.approx(right)


def operations(*lines):
    return "".join(
        f'{{ "date": "2026-03-01T02:00:00.{time:03}+0100", "worker_rank": {rank}, "op_name": "pwrite", '
        f'"entry_name": "5", "offset": 0, "length": 4096, "is_finished": {str(state != "start").lower()}, '
        f'"is_error": {str(state == "error").lower()} }}\n'
        for time, rank, state in lines
    )


def test_elbencho_s_log_pairs_each_worker_s_lines(write):
    lines = [
        (0, 0, "start"),
        (1, 1, "start"),
        (31, 1, "end"),
        (50, 0, "end"),
        (60, 0, "start"),
        (90, 0, "error"),
    ]
    samples = read_samples(write(operations(*lines, (95, 1, "start"))))
    assert list(groups(samples)["pwrite", 4096]) == [0.05, 0.03]
    assert codes(samples) == {"failed_requests", "cut_short"}
    with pytest.raises(InputError, match="steps of 1 ms"):
        read_samples(write(operations((0, 0, "start"), (0, 0, "end"))))
    with pytest.raises(InputError, match="--iodepth"):
        read_samples(write(operations((0, 0, "start"), (0, 1, "start"))))


WARP = """\
Report: GET. Concurrency: 8. Ran: 57s
 * Average: 100.00 MiB/s, 50.00 obj/s
 * Reqs: Avg: 160.0ms, 50%: 150.0ms, 90%: 200.0ms, 99%: 400.0ms, Fastest: 9.0ms, Slowest: 1200.0ms
 * TTFB: Avg: 20ms, Best: 1ms, Median: 15ms, 99th: 90ms, Worst: 1m1.5s StdDev: 9ms

Throughput, split into 57 x 1s:
 * Fastest: 120.0MiB/s, 60.00 obj/s

──────────────────────────────────

Report: STAT. Concurrency: 8. Ran: 57s
 * Average: 30.00 obj/s
"""
OLD_WARP = """\
Mixed operations.
Operation: GET, 60%, Concurrency: 8, Ran 57s.
 * Throughput: 100.00 MiB/s, 50.00 obj/s

Operation: STAT, 40%, Concurrency: 8, Ran 57s.
Errors: 3
 * Throughput: 30.00 obj/s

Cluster Total: 100.00 MiB/s, 80.00 obj/s over 57s.
"""


def test_warp_s_reports_old_and_new():
    new, old = parse_output(WARP + OLD_WARP)
    assert (new.subject, new.status, old.status) == (old.subject, "ok", "suspect")
    assert values(old) == {"get_bandwidth": 100 * MIB, "get_object_rate": 50, "stat_object_rate": 30}
    assert values(new).items() >= (values(old) | {"get_p99_latency": 0.4, "get_max_first_byte": 61.5}).items()


def test_warp_s_json():
    window = {"dur_avg_millis": 10, "dur_median_millis": 9, "dur_99_millis": 30, "slowest_millis": 50}
    get = {
        "throughput": {"measure_duration_millis": 2000, "bytes": 800, "objects": 8, "ops": 8},
        "requests_by_client": {"a": [{"single_sized_requests": window}]},
    }
    total = {"total_errors": 0, "concurrency": 8, "start_time": "2026-03-01T02:00:00.123456789Z"}
    report = {"v": 2, "commandline": "warp get --obj.size=1MiB", "total": total, "by_op_type": {"GET": get}}
    (run,) = parse_output(json.dumps(report, indent=2))
    assert (values(run)["get_bandwidth"], values(run)["get_p99_latency"]) == (400, 0.03)
    assert (run.subject.parameters["object_size"], run.time.hour) == ("1MiB", 2)


def test_warp_s_log_is_samples_and_one_run(write):
    heading = "idx\tthread\top\tclient_id\tn_objects\tbytes\tendpoint\tfile\terror\tstart\tduration_ns\n"
    rows = "".join(
        f"{at}\t{at % 2}\tGET\tc\t1\t1024\ts3\tf\t{'gone' * (at == 99)}\t"
        f"2026-03-01T02:00:{at // 2:02}.5Z\t{10**9}\n"
        for at in range(100)
    )
    path = write(heading + rows + "# warp get\n")
    assert list(groups(read_samples(path))["GET", 1024]) == [1] * 99
    (run,) = read_runs(path).runs
    assert (run.cause, values(run)["get_bandwidth"]) == ("1 request failed", pytest.approx(2048))
    assert read_runs(write(heading + rows[:-20])).runs[0].status == "failed"


DLIO = {
    "start": "2026-03-01T02:00:00.250000",
    "num_accelerators": 4,
    "num_hosts": 2,
    "metric": {
        "train_au_mean_percentage": 85.5,
        "train_au_meet_expectation": "fail",
        "train_throughput_mean_samples_per_second": 200.0,
        "train_io_mean_MB_per_second": 400.0,
        "save_checkpoint_io_mean_GB_per_second": 2.0,
        "load_checkpoint_io_mean_GB_per_second": float("nan"),
    },
    "end": "2026-03-01T02:10:00.250000",
}
DLIO_LOG = """\
[OUTPUT] 2026-03-01T02:00:00.500000 Running DLIO [Training] with 4 process(es)
[OUTPUT] 2026-03-01T02:00:01.000000 Starting epoch 1: 50 steps expected
[METRIC] ==========================================================
[METRIC] Number of Simulated Accelerators: 4
[METRIC] Training Accelerator Utilization [AU] (%): 85.5000 (0.1000)
[METRIC] Training Throughput (samples/second): 200.0000 (1.0000)
[METRIC] Training I/O Throughput (MB/second): 400.0000 (2.0000)
[METRIC] Checkpoint save I/O Throughput (GB/second): 2.0000 (0.0000)
[METRIC] ==========================================================
"""
DLIO_RESULTS = [
    {
        "run_id": "unet3d/20260301_015950",
        "benchmark_type": "training",
        "model": "unet3d",
        "metrics": DLIO["metric"],
    }
]


@pytest.mark.parametrize("output", [json.dumps(DLIO, indent=4), DLIO_LOG, json.dumps(DLIO_RESULTS, indent=2)])
def test_dlio_s_megabytes_are_binary(output):
    (run,) = parse_output(output)
    assert (run.status, run.subject.parameters["sample_size"]) == ("ok", "2MiB")
    assert {name: value for name, value in values(run).items() if name != "wall_time"} == {
        "train_bandwidth": 400 * MIB,
        "train_samples_per_second": 200,
        "train_utilization": 85.5,
        "checkpoint_save_bandwidth": 2 * 2**30,
    }
    assert [run.status for run in parse_output(output[:-90])] == ["failed"]


def test_a_folder_with_every_report_of_a_run_has_it_once(write, tmp_path):
    for day in ("03-01", "03-02"):
        write(json.dumps(DLIO, indent=4).replace("03-01", day), f"{day}/summary.json")
        write(DLIO_LOG.replace("03-01", day), f"{day}/dlio.log")
    write(json.dumps(DLIO_RESULTS, indent=2), "results.json")
    write(ELBENCHO, "results.csv")
    write(ELBENCHO.replace(",2200,", ",,"), "same.csv")
    runs = read_runs(tmp_path).runs
    assert [Path(run.source).name for run in runs] == ["summary.json", "summary.json", "results.csv"]


def test_elbencho_s_table_after_a_spreadsheet_or_with_a_column_named(write):
    saved = ELBENCHO.replace(",", ";").replace("104857600", "104.857.600").replace(";4000;", ";4000,00;")
    assert parse_output(saved) == parse_output(ELBENCHO)
    path = write(ELBENCHO, "results.csv")
    assert list(read_samples(path, column="IO lat us [avg]").values) == [3900, 1900]
    runs = read_runs(path, ReadOptions(columns=("IOPS [last]",))).runs
    assert [list(values(run).values()) for run in runs] == [[2000], [4000]]


def test_ioping_s_raw_and_quiet_statistics(text):
    line = "5 4372347 1144 4683983 33560 874469 3931551 1530276 6 9721091\n"
    first, _ = parse_output(line * 2)
    assert values(first) == {
        "mean_latency": 874.469e-6,
        "max_latency": 3931.551e-6,
        "iops": 1144,
        "bandwidth": 4683983,
    }
    assert parse_output(line.replace("1144", "2144")) == []
    (quiet,) = parse_output(text("ioping-quiet.json"))
    assert values(quiet)["mean_latency"] == 31.515e-6


def test_ioping_s_reads_and_writes_are_kept_apart():
    lines = (
        f"4 KiB {arrow} . (ext4 /dev/vda): request={count} time={time} us\n"
        for count, (arrow, time) in enumerate([("<<<", 30), (">>>", 4000)] * 2, 1)
    )
    (run,) = parse_output("".join(lines))
    assert (values(run)["read_median_latency"], values(run)["write_median_latency"]) == (30e-6, 4e-3)


@pytest.mark.parametrize("layout", [{"indent": 2}, {"separators": (",", ":")}])
def test_ioping_s_json_may_be_laid_out_again(text, write, layout):
    again = json.dumps(json.loads(text("ioping.json")), **layout)
    assert parse_output(again) == parse_output(text("ioping.json"))
    assert list(read_samples(write(again)).values) == list(read_samples(write(text("ioping.json"))).values)
