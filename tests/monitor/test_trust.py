"""In a shared store, no other user decides what is run, or reads the configuration's secrets."""

import json
import os
import pwd
import shutil
import struct
import subprocess
import sys
import zipfile

import longpole
import pytest
from longpole._base.config_file import read_document
from longpole._base.runs import OUTPUT, Entry
from longpole._features.monitor.jobs.ended import EndedJob, note_end
from longpole._features.monitor.mask import Mask
from longpole._features.monitor.schedule import schedule_of
from longpole._store import Store
from monitor.sites import Site, gated, shell
from store.entries import entry
from stored.sites import old_site

from testbed.system import wait_until

NOBODY = 65534
SECRET = "wJalrXUtnFEMI-K7MDENG"


@pytest.fixture
def as_root():
    if os.getuid():
        pytest.skip("standing in for a second user needs root")


@pytest.fixture
def group_umask():
    before = os.umask(0o002)
    yield
    os.umask(before)


@pytest.fixture
def old(tmp_path):
    """A configuration of release 0.1.0, and its waiting job."""
    config = old_site(tmp_path / "old")
    return config, next(config.parent.glob("store/jobs/*"))


def tamper(job, mark, **changes):
    plan = json.loads((job / "job.json").read_text())
    plan["resource"]["setup"] = [f"touch {mark}"]
    plan["request"]["custom"]["command"] = ["touch", str(mark)]
    plan["subject"] |= changes
    (job / "job.json").write_text(json.dumps(plan))
    (job / "job.json").chmod(0o666)


def outputs(config, result):
    store = Store(config.with_name("store"))
    return [(run.notes, store.read(run.id, OUTPUT)) for run in result.runs if run.notes]


@pytest.mark.parametrize("permissions", ["go-w", "go+w"])
def test_a_waiting_job_of_version_1_is_shown_and_run(old, permissions):
    config, job = old
    subprocess.run(["chmod", "-R", permissions, job], check=True)
    assert [each.state for each in schedule_of(Store(job.parents[1])).unfinished] == ["waiting"]
    assert outputs(config, longpole.tick(config=config, wait=True)) == [(("waited",), b"as configured\n")]


def test_a_changed_job_runs_what_the_configuration_says(old, tmp_path):
    config, job = old
    job.chmod(0o777)
    tamper(job, mark := tmp_path / "mark")
    (job / "msgspec.py").write_text(f"open({str(mark)!r}, 'w')")
    (job / "log.txt").symlink_to(mark)
    assert outputs(config, longpole.tick(config=config, wait=True)) == [(("waited",), b"as configured\n")]
    assert not mark.exists()


def test_a_changed_job_that_the_configuration_lacks_is_refused(old, tmp_path):
    config, job = old
    tamper(job, mark := tmp_path / "mark", kernel="theirs")
    result = longpole.tick(config=config, wait=True)
    assert result.collected[0].state == "refused" and result.warnings[0].code == "job_untrusted"
    assert not mark.exists()


def test_another_users_job_is_left_to_that_user(old, tmp_path, as_root):
    config, job = old
    tamper(job, mark := tmp_path / "mark")
    subprocess.run(["chown", "-R", str(NOBODY), job], check=True)
    result = longpole.tick(config=config, wait=True)
    assert (result.submitted, len(result.unfinished), mark.exists()) == ((), 1, False)


@pytest.mark.parametrize("moment", ["queued", "in setup"])
def test_a_folder_that_is_swapped_after_the_submission_is_not_run(tmp_path, moment):
    wait = gated(tmp_path, "gate")["command"][2].replace("$0", str(tmp_path / "gate"))
    kernels = [{"name": "a", "setup": [wait]}, {"name": "b"}]
    site = Site(tmp_path, dict.fromkeys("ab", shell("true")), kernels)
    submitted = longpole.tick(config=site.config).submitted
    wait_until((tmp_path / "gate.began").exists, "the first job")
    job = site.store / "jobs" / submitted[moment == "queued"].id
    shutil.copytree(job.rename(tmp_path / "aside"), job)
    job.chmod(0o777)
    tamper(job, mark := tmp_path / "mark")
    (job / "msgspec.py").write_text(f"open({str(mark)!r}, 'w')")
    (tmp_path / "gate.go").touch()
    longpole.tick(config=site.config, wait=True)
    # tick does not wait for a job whose folder it distrusts.
    wait_until(lambda: "another user could have" in (tmp_path / "aside/log.txt").read_text(), "the refusal")
    assert not mark.exists()


def test_links_in_the_store_lead_nowhere(tmp_path):
    (mine := tmp_path / "mine").write_text(SECRET)
    site = Site(tmp_path, {"a": shell("false")})
    (site.store / "schedules").mkdir(parents=True)
    (site.store / "schedules/site.json").symlink_to(mine)
    job = site.store / "jobs" / longpole.tick(config=site.config).submitted[0].id
    wait_until((job / "ended").exists, "the job")
    (job / "log.txt").unlink()
    (job / "log.txt").symlink_to(mine)
    longpole.tick(config=site.config, wait=True)
    assert mine.read_text() == SECRET and not leaks(site.store)


def test_a_kernel_does_not_work_in_a_directory_that_was_put_in_place_of_its_own(tmp_path):
    (launcher := tmp_path / "launch").write_text('#!/bin/sh\nchmod 777 "$3"\nexec "$@"\n')
    launcher.chmod(0o755)
    site = Site(tmp_path, {"a": {"command": ["touch", tmp_path / "mark"], "mpi": True}}, launcher=launcher)
    (run,) = longpole.tick(config=site.config, wait=True).runs
    assert "another user can write" in run.cause and not (tmp_path / "mark").exists()


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        ("chmod 666", "chmod go-w"),
        ("chmod 664", "chmod go-w"),
        (f"chown {NOBODY}", "belongs to another user"),
    ],
)
def test_a_configuration_that_another_user_can_write_is_not_run(tmp_path, as_root, monkeypatch, spoil, words):
    site = Site(tmp_path, {"a": shell("true")})
    os.chown(site.config, 0, NOBODY)
    subprocess.run([*spoil.split(), site.config], check=True)
    with pytest.raises(longpole.InputError, match=words):
        longpole.tick(config=site.config)
    monkeypatch.setenv("LONGPOLE_CONFIG", str(site.config))
    assert Store().path == site.store  # naming the store runs nothing


def test_an_access_list_can_let_others_write_although_the_group_is_ones_own(tmp_path, as_root):
    (config := tmp_path / "config.toml").write_text("version = 1")
    user = pwd.getpwnam("daemon")
    os.chown(config, user.pw_uid, user.pw_gid)
    config.chmod(0o664)
    # As setfacl -m u:nobody:rw leaves it: the owner, that user, the group, the mask and the others.
    entries = [(1, 6, -1), (2, 6, NOBODY), (4, 6, -1), (16, 6, -1), (32, 4, -1)]
    access = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *each) for each in entries)
    os.setreuid(user.pw_uid, 0)
    try:
        assert read_document(config, to_run=True) == {"version": 1}
        os.setxattr(config, "system.posix_acl_access", access)
        with pytest.raises(longpole.InputError, match="chmod go-w"):
            read_document(config, to_run=True)
    finally:
        os.setreuid(0, 0)


def test_the_group_sees_a_job_but_can_neither_change_it_nor_read_its_commands(tmp_path, as_root, group_umask):
    site = Site(tmp_path, {"a": gated(tmp_path, "a")}, setup=[f"export KEY={SECRET}", "echo $KEY"])
    site.config.chmod(0o600)
    site.store.mkdir()
    os.chown(site.store, 0, NOBODY)
    site.store.chmod(0o2775)
    longpole.tick(config=site.config)
    wait_until((tmp_path / "a.began").exists, "the kernel")

    # The folders above are closed to that user, so it starts inside, with its modules loaded.
    member = f"""
import os, pathlib, subprocess
from longpole._features.monitor.jobs.job import Job
os.setgroups([]), os.setgid({NOBODY}), os.setuid({NOBODY})
subprocess.run("grep -rs {SECRET} . ; find jobs -mindepth 1 -writable", shell=True)
job = Job.read(next(pathlib.Path("jobs").iterdir()))
print(job.spec.subject.kernel, job.progress.state, job.is_mine)
"""
    seen = subprocess.run([sys.executable, "-c", member], cwd=site.store, capture_output=True, text=True)
    (tmp_path / "a.go").touch()
    assert seen.stdout == "a queued False\n", seen.stderr
    assert longpole.tick(config=site.config, wait=True).runs[0].status == "ok"


def leaks(*folders):
    """The files and the archives' members that hold the secret."""
    contents = {}
    for path in (path for folder in folders for path in folder.rglob("*") if path.is_file()):
        contents[path] = path.read_bytes()
        if path.suffix == ".zip":
            with zipfile.ZipFile(path) as archive:
                contents |= {path / name: archive.read(name) for name in archive.namelist()}
    return [path for path, content in contents.items() if SECRET.encode() in content]


def test_no_secret_reaches_the_store_the_site_or_an_alert(tmp_path):
    (tmp_path / "key").write_text(SECRET)
    says_it = shell("echo Error: $LICENCE was refused >&2; false")
    custom = {
        "plain": shell("false"),
        "typo": shell("true"),
        "traced": says_it,
        "inline": shell(f"X={SECRET}; echo $X >&2; false"),
    }
    setups = {
        "plain": [f"export KEY={SECRET}"],
        "typo": [f"login --error {SECRET} ("],
        "traced": ["set -x", f"export LICENCE=$(cat {tmp_path}/key)"],
        "inline": [],
    }
    (told := tmp_path / "told").mkdir()
    alerts = [
        {"type": "command", "command": line} for line in ("cat >> told/alerts", f"echo {SECRET}; false")
    ]
    site = Site(tmp_path, custom, [{"name": name, "setup": setups[name]} for name in custom], alerts)
    Store(site.store).record(entry(day, status="failed") for day in range(2))
    result = longpole.tick(config=site.config, wait=True)
    assert [run.status for run in result.runs] == ["failed"] * 4 and "[hidden] was refused" in result.runs[
        2
    ].cause
    assert SECRET in result.alerts[1].error  # its owner still learns why
    longpole.report(tmp_path / "site", store=site.store)
    assert any(told.iterdir()) and not leaks(site.store, tmp_path / "site", told)


def test_secrets_that_look_like_a_path_or_a_number_are_not_listed_with_the_environment(tmp_path):
    secrets = {"S3": "/wJalrXUtnFEMI+K7MDENG", "PIN": "73519246"}
    setup = [f"export {name}={value}" for name, value in secrets.items()]
    site = Site(tmp_path, {"a": {"command": ["bash", "-c", "env; export"]}}, setup=setup)
    (run,) = longpole.tick(config=site.config, wait=True).runs
    output = Store(site.store).read(run.id, OUTPUT).decode()
    assert "PIN=[hidden]" in output and not any(value in output for value in secrets.values())


def test_the_secrets_of_an_older_store_stay_off_the_pages(tmp_path):
    store, cause = (
        Store(tmp_path / "store"),
        f"It left no result. Its log says: export: `{SECRET}': not a valid identifier",
    )
    script = f"#!/bin/bash\n{{ export KEY= {SECRET}\n}} || exit\n{{ export OTHER={SECRET}\n}} || exit\n"
    files = {"job.sh": script.encode(), "job.log": cause.encode(), OUTPUT: f"using {SECRET}".encode()}
    run = store.add(Entry(entry(status="failed", cause=cause).run, files))
    ended = {
        "id": "a",
        "origin": "manual",
        "scheduler": "local",
        "number": None,
        "slot": None,
        "node_hours": 0,
    }
    note_end(
        store,
        EndedJob(
            **ended, subject=run.subject, created=0, collected=0, outcome="failed", cause=cause, run=run.id
        ),
    )
    longpole.report(site := tmp_path / "site", store=store.path)
    assert not leaks(site) and not list(site.rglob("job.*"))
    assert all(
        "not a valid identifier" in (site / page).read_text()
        for page in (f"run/{run.id}.html", "schedule.html")
    )
    assert store.read(run.id, "job.sh") == script.encode()


def test_ordinary_output_is_left_as_it_is():
    setup = [
        "export OMP_NUM_THREADS=4 N=10000000 DATA=/scratch/me PATH=$HOME/bin:$PATH",
        "conda activate analysis",
    ]
    text = "Converged: 4 threads, N=10000000 in /scratch/me with wing.mesh, analysis done by conjugate"
    assert Mask(setup, ["solver --mesh wing.mesh --method=conjugate"]).output(text) == text
