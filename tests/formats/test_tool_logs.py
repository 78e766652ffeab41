import gzip
import importlib.util
import sys
from pathlib import Path

import longpole
import numpy as np
import pytest
from formats.inspection import label_rows, warnings_of
from longpole._base.errors import InputError
from longpole._inputs import read_samples
from longpole._inputs.darshan.log import Component, target_of
from longpole._models.groups import Grouping

DATA = Path(__file__).parent / "data"
TIMED_WRITE = """allocating local memory for write of 536870912 bytes
write complete: calloc 0.000012 open 0.001000 write 11.150000 close 0.000100 free 0.000200 total 11.151312
can't open file: 'x' error: 'No space left on device'
writecomplete:calloc0.000012open0.002000write12.250000close0.000100free0.000200total12.252312
"""


def fio_fields(name):
    return [[int(field, 0) for field in line.split(",")] for line in (DATA / name).read_text().splitlines()]


@pytest.mark.parametrize("name", ["mixed_clat.1.log", "offsets_clat.1.log"])
def test_a_fio_log_gives_nanoseconds_by_direction_and_size(name):
    samples, rows = read_samples(DATA / name), fio_fields(name)
    assert (samples.values.tolist(), samples.unit, samples.warnings) == ([row[1] for row in rows], "ns", ())
    assert samples.kinds == ("op", "bytes")
    assert label_rows(samples, "op") == [("read", "write")[row[2]] for row in rows]


@pytest.mark.parametrize("row", ["5, 900, 1, 512", "5, 900, 1, 512, 0, 0, 77", "5, 900, 1500, 1, 0, 0"])
def test_older_and_newer_fio_layouts_are_read(saved, row):
    samples = read_samples(saved(f"{row}\n{row}\n", "job_lat.1.log.node7"))
    assert (samples.values.tolist(), samples.labels["op"].names) == ([900, 900], ("write",))


def test_fio_logs_that_are_not_of_single_latencies_say_so(read):
    assert list(warnings_of(read_samples(DATA / "windows_clat.1.log"))) == ["window_averages"]
    assert list(warnings_of(read((DATA / "mixed_bw.1.log").read_text()))) == ["fio_log_assumed"]
    for name, what in [("mixed_bw.1.log", "bandwidth"), ("mixed_iops.1.log", "IOPS")]:
        with pytest.raises(InputError, match=f"log of {what}"):
            read_samples(DATA / name)


def test_a_log_that_may_be_in_microseconds_needs_its_unit(saved):
    log = saved("".join(f"{end}, 900, 1, 4096\n" for end in range(1, 200)), "job_clat.1.log")
    with pytest.raises(InputError, match="If fio 2 wrote this log, say --unit us"):
        read_samples(log)
    assert [read_samples(log, unit=unit).unit for unit in ("us", "ns")] == ["us", "ns"]


def test_averages_of_windows_predict_nothing(tmp_path):
    log, trace = DATA / "windows_clat.1.log", tmp_path / "trace"
    longpole.trace(["cp", log, tmp_path / "copy"], trace)
    for question in (lambda: longpole.predict(log, 512), lambda: longpole.forecast(trace, log)):
        with pytest.raises(InputError, match=r"needs single requests\. Run fio with --log_avg_msec=0"):
            question()


def test_fio_requests_within_one_millisecond_keep_their_order(saved):
    nanoseconds = np.random.default_rng(1).lognormal(11.5, 1.2, 2000).astype(int)
    rows = zip(np.cumsum(nanoseconds) // 10**6, nanoseconds, strict=True)
    log = saved("".join(f"{end}, {latency}, 1, 4096, 0\n" for end, latency in rows), "job_clat.1.log")
    (group,) = Grouping().split(read_samples(log))
    assert nanoseconds.max() > 2e6
    assert list(group.values) == list(nanoseconds)


def test_total_and_completion_latencies_are_kept_apart(saved):
    samples = read_samples(
        [DATA / "mixed_lat.1.log", DATA / "mixed_clat.1.log", saved("", "mixed_slat.1.log")]
    )
    assert samples.kinds == ("op", "bytes", "latency")
    assert label_rows(samples, "latency") == ["lat"] * 32 + ["clat"] * 32
    assert list(warnings_of(samples)) == ["files_differ", "empty_files"]


def test_ior_requests_are_read_with_their_ranks(reference):
    paths = sorted(reference.glob("ior-csv/ops-*.csv"))
    samples = read_samples(paths, labels=["rank"])
    expected = np.concatenate([np.loadtxt(path, delimiter=",", skiprows=1)[:, 1] for path in paths])
    assert (samples.values.tolist(), samples.unit) == (expected.tolist(), "s")
    assert label_rows(samples, "rank") == [0] * 32 + [1] * 32


def test_ior_ranks_are_told_apart_by_access(read):
    header = "access,rank,runtime-with-openclose,runtime,throughput-withopenclose,throughput"
    samples = read(f"{header}\nwrite,0,2.5e-02,2.0e-02,8e+07,1e+08\nread,0,1.5e-02,1.0e-02,1e+08,2e+08\n")
    assert (samples.values.tolist(), samples.unit, samples.kinds) == ([0.02, 0.01], "s", ("access",))


def test_the_operations_of_mdtest_are_kept_apart(saved):
    paths = [saved("time,runtime,tp\n0,1e-05,1e5\n", f"m-File {op}-00000.csv") for op in ("stat", "removal")]
    assert label_rows(read_samples(paths), "op") == ["File stat", "File removal"]


def test_reports_without_samples_say_how_to_get_them(reference):
    for name, fix in [
        ("ior-csv/aborted.txt", "savePerOpDataCSV"),
        ("outputs/fio/mixed.json", "write_lat_log"),
    ]:
        with pytest.raises(InputError, match=fix):
            read_samples(reference / name)


def test_write_complete_lines_are_read_with_or_without_spaces(read):
    samples = read(TIMED_WRITE + "write complete: calloc 0.0")
    assert (samples.values.tolist(), samples.unit) == ([11.15, 12.25], "s")
    assert samples.labels["bytes"].names == (512 << 20,)
    assert list(warnings_of(samples)) == ["cut_short", "failed_requests"]
    assert read(TIMED_WRITE, column="open").values.tolist() == [0.001, 0.002]
    with pytest.raises(InputError, match="line 2"):
        read(TIMED_WRITE.replace("11.150000", ""))


@pytest.fixture
def bad_ost():
    """An example that comes with the darshan package."""
    if not (package := importlib.util.find_spec("darshan")):
        pytest.skip("the darshan package is not installed")
    return Path(package.origin).parent / "examples" / "example_logs" / "sample-badost.darshan"


def test_darshan_counters_show_the_bad_ost(read, bad_ost):
    samples = read(gzip.compress(bad_ost.read_bytes()), labels=["target", "rank"])
    on_14 = np.array(label_rows(samples, "target")) == 14
    assert (len(samples.values), len(samples.labels["target"].names), samples.unit) == (2048, 24, "s")
    assert np.median(samples.values[on_14]) == pytest.approx(510, abs=1)
    assert np.median(samples.values[~on_14]) == pytest.approx(11, abs=1)
    assert list(warnings_of(samples)) == ["totals_not_requests"]


def test_darshan_traces_count_each_request_once(bad_ost):
    samples = read_samples(bad_ost.with_name("ior_hdf5_example.darshan"), labels=["host"])
    assert sorted(label_rows(samples, "op")) == ["read"] * 36 + ["write"] * 23
    assert sum(label_rows(samples, "bytes")) == 4_202_504 + 4_195_800
    assert np.all(np.diff(samples.starts) >= 0)


def test_a_darshan_trace_that_ran_out_of_memory_says_so(reference):
    samples = read_samples(reference / "darshan" / "partial_data_dxt.darshan")
    assert (len(samples.values), list(warnings_of(samples))) == (65_536, ["partial_log"])


def test_a_request_is_given_to_an_ost_only_if_it_lies_on_one():
    layout = [Component(100, [9], 0, 200), Component(100, [4, 5, 6], 200)]
    targets = [
        target_of(layout, *span) for span in [(0, 199), (200, 299), (300, 310), (250, 350), (150, 250)]
    ]
    np.testing.assert_equal(targets, [9, 6, 4, np.nan, np.nan])


def test_a_damaged_darshan_log_is_refused_quietly(read, bad_ost, capfd):
    with pytest.raises(InputError, match="damaged"):
        read(bad_ost.read_bytes()[:150_000])
    assert capfd.readouterr() == ("", "")


def test_a_missing_extra_is_named(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(InputError, match=r"pip install 'longpole\[parquet\]'"):
        read(b"PAR1\x15\0")
