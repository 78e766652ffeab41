import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import longpole
import pytest
from longpole._features.monitor.due import due_slot
from longpole._features.monitor.jobs.job import Job
from longpole._features.monitor.schedule import schedule_of
from longpole._store import Store
from monitor.sites import AWKWARD, Site, gated, shell

from testbed.system import wait_until

HOUR = 3600


@pytest.mark.parametrize(
    ("now", "slot"),
    [(HOUR / 2, None), (HOUR - 1, HOUR), (HOUR + 500, HOUR), (9.5 * HOUR, 9 * HOUR), (-5 * HOUR, None)],
    ids=["too soon", "cron is a moment early", "a late tick", "after an outage", "the clock went back"],
)
def test_runs_keep_their_rhythm(now, slot):
    assert due_slot(HOUR, 0.0, now) == slot


def test_a_kernel_runs_with_no_configuration(cli_json, tmp_path):
    (place := tmp_path / AWKWARD).mkdir()
    (run,) = cli_json("kernel", "run", "probe", "--dir", place, "--quick", "--note", "by hand")["runs"]
    assert (run["status"], run["subject"]["file_system"], run["notes"]) == ("ok", str(place), ["by hand"])
    assert [stored.id for stored in Store().runs()] == [run["id"]]
    assert not list(place.iterdir()) and not list(Store().path.glob("jobs/*"))


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("hpc", {}, "hpcc"),
        ("hpcc", {"program": "/nowhere/hpcc"}, "no such executable"),
        ("probe", {"directories": "/nowhere"}, "no directory /nowhere"),
        ("probe", {"nodes": 2}, 'scheduler="slurm"'),
        ("probe", {"partition": "main"}, 'scheduler="slurm"'),
        ("probe", {"scheduler": "pbs"}, '"local", "slurm"'),
        ("probe", {"repeat": 0}, "at least 1"),
        ("probe", {"config": "/nowhere.toml"}, "longpole init"),
    ],
)
def test_a_slip_is_an_error_and_no_run(name, options, words):
    with pytest.raises(longpole.InputError, match=words):
        longpole.run_kernel(name, **options)
    assert not Store().path.exists()


def test_the_list_has_the_sites_own_kernels(cli, tmp_path):
    site = Site(tmp_path, {"mine": shell("true"), "gone": {"command": "no-such-program"}})
    listed = cli("kernel", "list", "--config", site.config).stdout
    assert re.search(r"probe +built in.*mine +/\S*sh .*gone +not found: no-such-program", listed, re.DOTALL)


def test_a_tick_with_nothing_to_do_makes_nothing():
    assert [warning.code for warning in longpole.tick().warnings] == ["no_configuration"]
    assert not Store().path.exists()


def test_ticks_submit_collect_and_keep_to_max_queued(tmp_path):
    site = Site(tmp_path, {"a": gated(tmp_path, "a"), "b": shell("exit 7")}, max_queued=1)
    assert len(longpole.tick(config=site.config, dry_run=True).submitted) == 1 and not site.store.exists()

    first, again = longpole.tick(config=site.config), longpole.tick(config=site.config)
    assert [job.subject.kernel for job in first.submitted + again.submitted] == ["a"]
    assert [(job.subject.kernel, job.reason) for job in again.deferred] == [("b", "max_queued = 1")]

    (tmp_path / "a.go").touch()
    last = longpole.tick(config=site.config, wait=True)
    assert [job.state for job in last.collected] == ["completed", "failed"] and "7" in last.runs[1].cause
    assert not longpole.tick(config=site.config).submitted and len(site.runs()) == 2

    schedule = schedule_of(Store(site.store))
    assert [job.run for job in schedule.ended] == [run.id for run in reversed(last.runs)]
    assert [(due.next - due.last).days for due in schedule.resources[0].appointments] == [1, 1]


def test_a_burst_takes_turns_and_stops_at_the_node_hours(tmp_path):
    alone = {"command": ["sh", "-c", 'mkdir "$0" && sleep 0.3 && rmdir "$0"', tmp_path / "turn"]}
    kernels = [{"name": "alone", "time_limit": "59m"}]  # with the start and the clean-up, one node-hour
    site = Site(tmp_path, {"alone": alone}, kernels, max_node_hours_per_week=2.5)
    burst = longpole.tick(config=site.config, burst=3, note="before")
    assert (len(burst.submitted), len(burst.deferred), burst.warnings) == (2, 1, ())

    Site(tmp_path, {"alone": alone}, kernels, max_node_hours_per_week=1)
    spent = longpole.tick(config=site.config, wait=True)
    assert [(run.status, run.notes) for run in spent.runs] == [("ok", ("before",))] * 2
    assert not spent.submitted and [job.state for job in spent.unfinished] == ["waiting"]
    assert {warning.code for warning in spent.warnings} == {"node_hours_cap"}


def test_a_crash_while_collecting_neither_loses_nor_doubles_the_run(tmp_path, monkeypatch):
    site = Site(tmp_path, {"a": shell("true")})
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Job, "remove", lambda job: 1 / 0)
        longpole.tick(config=site.config, wait=True)
    assert not longpole.tick(config=site.config).submitted
    assert len(site.runs()) == len(schedule_of(Store(site.store)).ended) == 1 and not site.unfinished()


def test_damaged_jobs_do_not_stop_the_others(tmp_path):
    site = Site(tmp_path, {"a": {"command": ["sh", "-c", 'echo ran >> "$0"', tmp_path / "count"]}})
    (job,) = longpole.tick(config=site.config).submitted
    wait_until((site.store / "jobs" / job.id / "ended").exists, "the job")
    (site.store / "jobs" / job.id / "progress.json").write_text("")
    (stray := site.store / "jobs" / "20260101T000000-stray").mkdir()
    (stray / "job.json").write_text("{")
    result = longpole.tick(config=site.config, wait=True)
    assert [warning.code for warning in result.warnings] == ["job_unreadable"] and site.unfinished() == [
        stray
    ]
    assert [run.status for run in site.runs()] == ["ok"] and (tmp_path / "count").read_text() == "ran\n"


def test_another_hosts_job_is_left_to_run(tmp_path, monkeypatch):
    site = Site(tmp_path, {"a": gated(tmp_path, "a")})
    (job,) = longpole.tick(config=site.config).submitted
    monkeypatch.setattr("socket.gethostname", lambda: "login2")
    meanwhile = longpole.tick(config=site.config, wait=True)
    (tmp_path / "a.go").touch()
    assert (len(meanwhile.unfinished), meanwhile.submitted, meanwhile.collected) == (1, (), ())
    wait_until((site.store / "jobs" / job.id / "ended").exists, "the job")
    assert [run.status for run in longpole.tick(config=site.config).runs] == ["ok"]


def test_a_job_that_dies_with_its_host_is_recorded_as_lost(tmp_path):
    site = Site(tmp_path, {"a": shell("true")}, setup=["echo $$ > pid.new", "mv pid.new pid", "sleep 60"])
    (job,) = longpole.tick(config=site.config).submitted
    wait_until((pid := site.store / "jobs" / job.id / "pid").exists, "the job")
    os.kill(int(job.number), signal.SIGKILL)
    assert [job.state for job in longpole.tick(config=site.config).unfinished] == ["running"]
    os.killpg(int(pid.read_text()), signal.SIGKILL)
    ended = longpole.tick(config=site.config, wait=True)
    assert ended.collected[0].state == "lost" and "killed" in ended.runs[0].cause


def test_stopping_kernel_run_cancels_its_job(tmp_path):
    site = Site(tmp_path, {"a": gated(tmp_path, "a")})
    with subprocess.Popen(site.argv("kernel", "run", "a"), stderr=subprocess.DEVNULL) as process:
        wait_until((tmp_path / "a.began").exists, "the kernel")
        process.terminate()
    assert process.returncode == 1 and not site.unfinished()
    assert [(run.status, run.cause) for run in site.runs()] == [("failed", "The job was cancelled.")]


def test_modules_are_loaded_without_a_login_shell(tmp_path, monkeypatch, needs):
    needs("modulecmd")
    (tmp_path / "solver").write_text("#%Module\nsetenv RATE 42\nsetenv PYTHONHOME /nowhere\n")
    monkeypatch.setenv("MODULEPATH", str(tmp_path))
    monkeypatch.delenv("PYTHONPATH", raising=False)
    custom = dict.fromkeys("ab", shell("echo rate $RATE", metrics={"rate": {"pattern": r"rate (\d+)"}}))
    kernels = [{"name": "a", "modules": ["solver"]}, {"name": "b", "modules": ["absent; true"]}]
    loaded, absent = longpole.tick(config=Site(tmp_path, custom, kernels).config, wait=True).runs
    assert [metric.value for metric in loaded.metrics if metric.name == "rate"] == [42]
    assert absent.status == "failed" and "absent; true" in absent.cause


def test_the_manuals_demonstration_fills_a_store(cli, tmp_path):
    manual = (Path(__file__).parents[2] / "docs/reference/dashboard.md").read_text()
    arguments = shlex.split(re.search(r"\$ longpole (kernel run .*--store demo)", manual)[1])
    cli(*arguments, "--repeat", 1)
    assert {run.status for run in Store(tmp_path / "demo").runs()} == {"ok"}
