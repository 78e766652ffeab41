"""Other people's outputs, with the values that they are known to hold."""

import json

import pytest
from longpole._base.runs import OUTPUT
from longpole._features.runs.reparse import parse_again
from longpole._inputs import read_runs

SIZES = {
    **{"KiB/s": 2**10, "MiB/s": 2**20, "GiB/s": 2**30, "MB/s": 1e6, "GB/s": 1e9, "us": 1e-6, "ns": 1e-9},
    **{"kop/s": 1e3, "GUP/s": 1e9, "Gflop/s": 1e9, "Tflop/s": 1e12},
}
BYTES = {0: "0B", 1: "1B", 4: "4B", 8: "8B", 4194304: "4MiB"}


def name_of(value):
    job = f"{value['job']}_" if "job" in value else ""
    size = f"_{BYTES[value['bytes']]}" if "bytes" in value else ""
    return job + value["name"].removesuffix("_avg") + size


def test_every_expected_value_is_matched(reference):
    expected = json.loads((reference / "outputs/expected.json").read_text())
    for path, facts in expected.items():
        reading = read_runs(reference / "outputs" / path)
        runs = reading.runs
        status = facts["status"].removesuffix(" run")
        assert [(run.tool, run.status) for run in runs] == [(facts["tool"], status)] * facts["runs"], path
        assert runs[0].version == facts["version"] or facts["format"] == "latency-log", path
        for value in facts["values"]:
            metrics = {metric.name: metric.value for metric in runs[value.get("run", 1) - 1].metrics}
            right = value["value"] * SIZES.get(value["unit"], 1)
            # fio also prints B/s, which has more digits than its KiB/s.
            margin = 1024 if value["unit"] == "KiB/s" else 0
            assert metrics[name_of(value)] == pytest.approx(right, rel=1e-9, abs=margin), (path, value)
        for entry in reading.entries:
            assert parse_again(entry.run, entry.files[OUTPUT]) == entry.run, path


def test_the_paper_s_metrics_are_there(reference):
    mpi, one_sided = read_runs(reference / "outputs/imb/mpi1-and-ext.txt").runs
    collectives = (
        "allgather allgatherv allreduce alltoall alltoallv bcast gather gatherv reduce reduce_scatter"
    )
    assert {metric.name for metric in mpi.metrics} >= {
        *(f"{name}_max_bandwidth" for name in ("exchange", "pingping", "pingpong", "sendrecv")),
        *(f"{name}_min_time" for name in [*collectives.split(), "scatter", "scatterv"]),
        "barrier_time",
    }
    assert {metric.name for metric in one_sided.metrics} >= {
        *(
            f"{way}_{call}_{mode}_max_bandwidth"
            for way in ("unidir", "bidir")
            for call in ("get", "put")
            for mode in ("aggregate", "non_aggregate")
        ),
        *("accumulate_aggregate_min_time", "accumulate_non_aggregate_min_time", "window_min_time"),
    }


def test_ior_s_twenty_runs_are_twenty_subjects(reference):
    runs = read_runs(reference / "outputs/ior/3.0.1-twenty-runs.txt").runs
    assert len({run.subject for run in runs}) == 20
    assert {(run.subject.nodes, run.subject.ranks, len(run.node_list)) for run in runs} == {(8, 96, 8)}


def test_ior_s_csv_files_and_its_abort(reference):
    (summary,) = read_runs(reference / "ior-csv/summary.csv").runs
    assert summary.metrics[0].value == pytest.approx((161.2372 + 223.8126) / 2 * 2**20)
    (aborted,) = read_runs(reference / "ior-csv/aborted.txt").runs
    assert aborted.status == "failed"
    assert "No such file or directory" in aborted.cause
    (ranks,) = read_runs(reference / "ior-csv/ranks.csv").runs
    assert {metric.name: metric.value for metric in ranks.metrics}["write_max_latency"] == 2.4762868881e-02
