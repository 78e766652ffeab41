"""On the real Slurm. Its jobs are slow to start and slower to time out, so cases run side by side."""

import json
import os
import shutil
import sys
from contextlib import ExitStack

from longpole._features.monitor.schedulers.slurm_endings import logged
from longpole._store import Store
from monitor.sites import AWKWARD, Site, by_kernel, gated, shell

NO_ACCOUNTING = {"AccountingStorageType": "accounting_storage/none"}


def wait_for_start(hosts, folder, *names):
    hosts.wait_until(lambda: all((folder / f"{name}.began").exists() for name in names), f"{names} to begin")


def test_each_way_to_end_is_recorded_with_its_cause(slurm, openmpi, hosts, tmp_path):
    folder = tmp_path / AWKWARD
    custom = {name: gated(folder, name) for name in ("slow", "cancelled", "stranded")}
    custom |= {name: shell("true") for name in ("refused", "unready", "killed", "held")}
    custom["failing"] = shell("exit 3")
    settings = {
        "slow": {"sbatch_options": ["--nodelist=n1"]},
        "cancelled": {"sbatch_options": ["--nodelist=n1"]},
        "stranded": {"sbatch_options": ["--nodelist=n4", "--exclusive"]},
        "refused": {"sbatch_options": ["--partition=nowhere"]},
        "unready": {"setup": ["ls /no/such/module"]},
        "killed": {"setup": ["kill -KILL $$"]},
        "held": {"sbatch_options": ["--hold"]},
        "probe": {"nodes": 2, "quick": True, "directories": [folder], "sbatch_options": ["--nodelist=n2,n3"]},
    }
    kernels = [{"name": name, **settings.get(name, {})} for name in (*custom, "probe")]
    kernels[3:] = [{"sbatch_options": ["--exclude=n1,n4"], **kernel} for kernel in kernels[3:]]
    site = Site(folder, custom, kernels, hosts=hosts)

    first = site.tick()
    numbers = {name: job["number"] for name, job in by_kernel(first["submitted"]).items()}
    wait_for_start(hosts, folder, "slow", "cancelled", "stranded")
    # Slurm's shortest limit is a minute. It looks for overdue jobs twice a minute.
    hosts.run("scontrol", "update", f"JobId={numbers['slow']}", "EndTime=now+1")
    hosts.run("scancel", numbers["cancelled"], numbers["held"])
    with slurm.node_down("n4"):
        hosts.wait_until(lambda: slurm.job_state(numbers["stranded"]) == "NODE_FAIL", "the node's failure")
    last = site.tick("--wait")

    jobs, runs = (by_kernel(first[key] + last[key]) for key in ("collected", "runs"))
    expected = {
        "slow": ("timed_out", "reached its time limit"),
        "cancelled": ("cancelled", "was cancelled by user 0"),
        "held": ("cancelled", "was cancelled"),
        "stranded": ("node_failed", "node failure"),
        "refused": ("refused", "Invalid partition name"),
        "unready": ("failed", "/no/such/module"),
        "killed": ("failed", "signal 9"),
        "failing": ("failed", "exit code 3"),
    }
    for name, (state, words) in expected.items():
        assert (jobs[name]["state"], runs[name]["status"]) == (state, "failed"), runs[name]
        assert words in runs[name]["cause"]
    # Once Slurm has forgotten a job, only its log can tell.
    for name, state in (("slow", "TIMEOUT"), ("cancelled", "CANCELLED")):
        assert logged(Store(site.store).read(runs[name]["id"], "job.log").decode()).state == state
    assert runs["stranded"]["node_list"] == ["n4"] and runs["slow"]["environment"]
    assert (runs["probe"]["status"], runs["probe"]["node_list"]) == ("ok", ["n2", "n3"])
    assert runs["probe"]["source"] == f"Slurm job {numbers['probe']}"
    assert len(site.runs()) == len(kernels) and not site.unfinished() and not list(tmp_path.rglob("pwned"))
    hosts.wait_until(lambda: len(slurm.idle_nodes()) == 4, "the nodes to return")


def test_without_accounting_the_controller_tells_the_cause(slurm, hosts, tmp_path):
    env = [slurm.client_settings(**NO_ACCOUNTING), "SQUEUE_STATES=RUNNING", "SQUEUE_PARTITION=other"]
    assert "disabled" in hosts.attempt("env", *env, "sacct").stderr
    custom = {"cancelled": gated(tmp_path, "cancelled"), "fine": shell("true"), "held": shell("true")}
    kernels = [{"name": "cancelled"}, {"name": "fine"}]
    site = Site(tmp_path / "back\\slash%j", custom, kernels, hosts=hosts)
    impatient = Site(
        tmp_path / "b", custom, [{"name": "held"}], hosts=hosts, sbatch_options=["--hold"], max_wait="1s"
    )
    with hosts.popen(*impatient.argv("tick", "--wait", env=env)) as waiting:
        number = site.tick(env=env)["submitted"][0]["number"]
        wait_for_start(hosts, tmp_path, "cancelled")
        hosts.run("scancel", number)
        runs = by_kernel(site.tick("--wait", env=env)["runs"])
        (expired,) = json.loads(waiting.communicate(timeout=90)[0])["collected"]
    assert runs["fine"]["status"] == "ok"
    assert runs["cancelled"]["cause"] == f"Slurm job {number} was cancelled (CANCELLED)."
    assert expired["state"] == "expired" and "JobHeld" in expired["reason"]


def test_killed_and_overlapping_ticks_submit_each_job_once(slurm, hosts, tmp_path):
    site = Site(tmp_path, {name: shell("true") for name in "abc"}, hosts=hosts, sbatch_options=["--hold"])
    (wrappers := tmp_path / "bin").mkdir()
    # The tick dies once Slurm has taken a job and before it learns the number, and then before Slurm has one.
    for script in ('/usr/bin/sbatch "$@"; kill -KILL $PPID', "kill -KILL $PPID"):
        (wrappers / "sbatch").write_text(f"#!/bin/sh\n{script}\n")
        (wrappers / "sbatch").chmod(0o755)
        done = hosts.attempt(*site.argv("tick", env=[f"PATH={wrappers}:{os.environ['PATH']}"]))
        assert done.returncode and not done.stdout

    with ExitStack() as running:
        ticks = [running.enter_context(hosts.popen(*site.argv("tick"))) for _ in range(3)]
        results = [json.loads(tick.communicate(timeout=90)[0]) for tick in ticks]
    assert sorted(job["subject"]["kernel"] for result in results for job in result["submitted"]) == ["b", "c"]
    queued = dict(line.split() for line in hosts.run("squeue", "-h", "-tPD", "-o%i %j").splitlines())
    assert sorted(queued.values()) == ["longpole-a", "longpole-b", "longpole-c"]

    hosts.run("scontrol", "release", ",".join(queued))
    site.tick("--wait")
    assert sorted((run.status, run.source) for run in site.runs()) == [
        ("ok", f"Slurm job {n}") for n in sorted(queued)
    ]


def test_an_unreachable_controller_loses_nothing(slurm, hosts, tmp_path):
    site = Site(tmp_path, {"running": gated(tmp_path, "running"), "later": shell("true")}, hosts=hosts)
    # From inside a job, as under scrontab, whose own size must not pass to the jobs that it submits.
    site.tick("--kernel", "running", env=["SLURM_JOB_ID=999", "SLURM_NTASKS=99", "SLURM_MEM_PER_NODE=1"])
    wait_for_start(hosts, tmp_path, "running")
    with slurm.controller_frozen():
        (tmp_path / "running.go").touch()
        during = site.tick(env=[slurm.client_settings(MessageTimeout=1)])
    assert [warning["code"] for warning in during["warnings"]] == ["scheduler_unreachable"]
    assert not during["collected"] and not during["submitted"]
    site.tick("--wait")
    assert [(run.subject.kernel, run.status) for run in site.runs()] == [("running", "ok"), ("later", "ok")]


def test_init_finds_the_cluster_and_kernel_run_needs_no_configuration(slurm, hosts, tmp_path):
    def longpole(*arguments):
        argv = ["env", f"XDG_CONFIG_HOME={tmp_path}", sys.executable, "-m", "longpole", *arguments]
        return json.loads(hosts.run(*argv, "--store", tmp_path / "store", "--json"))

    submitted = longpole("kernel", "run", "metadata", "--dir", tmp_path, "--quick", "--scheduler", "slurm")
    assert (submitted["runs"], submitted["jobs"][0]["state"]) == ([], "queued")
    (run,) = longpole("tick", "--wait")["runs"]
    assert run["status"] == "ok" and run["node_list"] != ["n0"]

    found = longpole("init", "--dir", tmp_path, "--quick")
    assert (found["resource"], found["scheduler"], found["partition"]) == ("testbed", "slurm", "main")
    assert run["subject"] in found["subjects"]


def test_a_job_that_runs_on_another_cluster_of_a_federation_has_not_ended(slurm, hosts, tmp_path):
    """The test bed has one cluster, so squeue is made to add the row that the job's origin would have."""
    site = Site(tmp_path, {"waiting": gated(tmp_path, "waiting")}, hosts=hosts)
    site.tick()
    wait_for_start(hosts, tmp_path, "waiting")
    (squeue := tmp_path / "squeue").touch(0o755)
    for edit in ("p; s/RUNNING/REVOKED/", "s/RUNNING/REVOKED/"):
        squeue.write_text(f'#!/bin/sh\n{shutil.which("squeue")} "$@" | sed "{edit}"\n')
        assert len(site.tick(env=[f"PATH={tmp_path}:{os.environ['PATH']}"])["unfinished"]) == 1
    (tmp_path / "waiting.go").touch()
    assert [run["status"] for run in site.tick("--wait")["runs"]] == ["ok"]
