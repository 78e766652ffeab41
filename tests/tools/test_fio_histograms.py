import subprocess

import numpy as np
import pytest
from longpole import InputError
from longpole._inputs import read_runs, read_samples
from longpole._inputs.formats import fio_histogram
from tools.views import codes, groups, values


@pytest.fixture
def fio(needs, tmp_path):
    needs("fio")

    def run(options):
        common = "--name=a --filename=f --size=2m --rw=randrw --output-format=json+ --output=report.json"
        subprocess.run(["fio", *common.split(), *options.split()], cwd=tmp_path, check=True)
        return tmp_path

    return run


def test_the_bins_of_json_plus_are_the_requests_of_the_latency_log(fio):
    folder = fio("--write_lat_log=x --fdatasync=100")
    binned, logged = (groups(read_samples(folder / name)) for name in ("report.json", "x_clat.1.log"))
    assert len(binned.pop(("sync", ""))) > 0
    assert binned.keys() == logged.keys()
    for key, latencies in logged.items():
        assert np.sort(binned[key]) == pytest.approx(np.sort(latencies), rel=1 / 64)
    assert "sync_lat_p99" in values(read_runs(folder / "report.json").runs[0])
    with pytest.raises(InputError, match="It has clat"):
        read_samples(folder / "report.json", column="slat")


@pytest.mark.parametrize("coarseness", [0, 3])
def test_a_histogram_log_has_the_requests_up_to_its_last_row(fio, coarseness):
    logs = f"--write_lat_log=x --write_hist_log=x --log_hist_msec=20 --log_hist_coarseness={coarseness}"
    folder = fio(f"--rate_iops=1000 {logs}")
    binned, logged = (groups(read_samples(folder / f"x_{log}.1.log")) for log in ("clat_hist", "clat"))
    assert binned
    for key, latencies in binned.items():
        first = np.sort(logged[key][: len(latencies)])
        assert np.sort(latencies) == pytest.approx(first, rel=2**coarseness / 64)


def test_a_histogram_is_one_run_in_no_order(data):
    samples = read_samples(data / "fio_clat_hist.1.log.gz")
    assert codes(samples) == {"histogram"}
    reads = groups(samples)["read", 4096]
    assert len(reads) == 202
    assert 0.35 < np.mean(np.diff(reads) > 0) < 0.65
    (run,) = read_runs(data / "fio_clat_hist.1.log.gz").runs
    assert (values(run)["write_rows"], "write_first_latency" in values(run)) == (202, False)


def test_fio_2_counts_microseconds_in_fewer_bins(write):
    samples = read_samples(write("10, 0, 4096" + ", 0" * 100 + ", 1" + ", 0" * 1115 + "\n"))
    assert (samples.unit, *samples.values) == ("ns", 100_500)


def test_a_last_row_that_is_cut_short_is_left_out(text, write):
    whole = text("fio_clat_hist.1.log")
    assert "cut_short" in codes(read_samples(write(whole[:-50])))
    with pytest.raises(InputError, match="line 2"):
        read_samples(write(whole.replace("\n103, 0,", "\n103, x,")))


def test_too_many_requests_are_thinned_evenly(write, monkeypatch):
    monkeypatch.setattr(fio_histogram, "_MOST_SAMPLES", 1000)
    samples = read_samples(write(f"10, 0, 4096, {99 * 10**9}" + ", 0" * 27 + f", {10**9}\n"))
    assert (len(samples.values), np.sum(samples.values > 64), "thinned" in codes(samples)) == (1000, 10, True)
