"""Real programs, and replays."""

import json
import subprocess
import sys
from pathlib import Path

import longpole
import pytest
from diagnose import jobs
from forecast.worlds import codes

LONGPOLE = Path(sys.executable).with_name("longpole")


@pytest.mark.parametrize("recorder", ["longpole", "strace"])
def test_small_blocks_of_dd(recorder, slowfs, needs, tmp_path):
    disk, trace = slowfs(latency_us=5000), tmp_path / "dd.trace"
    tracer = [LONGPOLE, "trace", "--out", trace, "--"]
    if recorder == "strace":
        needs("strace")
        tracer = ["strace", "-f", "-ttt", "-T", "-o", trace]
    subprocess.run([*tracer, "dd", "if=/dev/zero", f"of={disk.path}/out", "bs=4k", "count=100"], check=True)
    argv = [LONGPOLE, "diagnose", trace, "--dir", disk.path, "--json"]
    first = json.loads(subprocess.run(argv, check=True, capture_output=True).stdout)["findings"][0]
    assert (first["code"], first["files"]) == ("small_writes", [f"{disk.path}/out"])
    assert min(first["saving"]["value"], first["measured_saving"]) > 0.25
    assert [path.name for path in disk.path.iterdir()] == ["out"]


def test_writes_under_o_dsync_are_syncs_and_are_replayed_without_it(slowfs, tmp_path):
    disk = slowfs(sync_us=100_000, cached=True)
    command = ["dd", "if=/dev/zero", f"of={disk.path}/out", "bs=1M", "count=12", "oflag=dsync"]
    longpole.trace(command, out=tmp_path / "job.trace")
    result = longpole.diagnose(tmp_path / "job.trace", directory=disk.path)
    assert result.findings[0].code == "needless_syncs"
    assert result.findings[0].message.startswith("12 syncs")
    assert result.findings[0].measured_saving > 0.3


def test_the_replays_keep_the_jobs_computation(slowfs, tmp_path):
    disk = slowfs(latency_us=2000)
    script = f"sleep 0.3; dd if=/dev/zero of={disk.path}/out bs=4k count=100"
    longpole.trace(["sh", "-c", script], out=tmp_path / "job.trace")
    result = longpole.diagnose(tmp_path / "job.trace", directory=disk.path)
    assert result.replayed_seconds - result.findings[0].measured_saving > 0.3


@pytest.mark.parametrize(
    "job",
    [
        jobs.reopening,
        jobs.small_files,
        jobs.independent_io,
        jobs.one_rank_io,
        jobs.no_prefetch,
        jobs.few_workers,
        jobs.blocking_checkpoints,
    ],
    ids=lambda job: job.__name__,
)
def test_rewritten_traces_replay(job, draft, tmp_path):
    job(draft, False)
    (place := tmp_path / "place").mkdir()
    result = longpole.diagnose(draft.save(), directory=place)
    assert result.findings[0].measured_saving < result.replayed_seconds
    assert not list(place.iterdir())


def test_what_a_replay_cannot_try_is_not_measured(draft, tmp_path):
    jobs.slow_target(draft, False)
    result = longpole.diagnose(draft.save(), directory=tmp_path)
    assert (result.findings[0].measured_saving, result.replayed_seconds) == (None, None)
    assert "not_replayed" in codes(result)


def test_a_trace_of_dftracer_has_the_time_that_show_gives():
    path = Path(__file__).parents[1] / "tools" / "data" / "dftracer.pfw.gz"
    result = longpole.diagnose(path)
    assert result.seconds == pytest.approx(longpole.show(path).seconds)
    assert "dftracer_lacks" in codes(result)


def test_what_is_no_trace_is_refused(tmp_path):
    (table := tmp_path / "times.csv").write_text("seconds\n1\n2\n")
    with pytest.raises(longpole.InputError, match="is not a trace"):
        longpole.diagnose(table)
