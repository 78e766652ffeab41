"""Slurm, through its commands."""

import hashlib
import math
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from longpole._features.monitor.jobs.job import LOG, Job
from longpole._features.monitor.jobs.script import script_of
from longpole._features.monitor.schedulers.interface import Refused, Status, Unreachable
from longpole._features.monitor.schedulers.slurm_commands import CommandFailed, ask, cluster_name, rows
from longpole._features.monitor.schedulers.slurm_endings import (
    ENDINGS,
    SlurmReport,
    accounted,
    logged,
    remembered,
    status_of,
)

_ON_NODES = ("RUNNING", "COMPLETING", "SUSPENDED", "STOPPED", "SIGNALING", "STAGE_OUT", "RESIZING")


class Slurm:
    longest_pause = 30.0
    settling_time = 120.0  # NFS believes for a minute that a file is not there

    @cached_property
    def site(self) -> str:
        return f"{os.getuid()}@{cluster_name()}"

    def submit(self, job: Job, others: Sequence[Job]) -> str:
        try:
            answer = ask("sbatch", *_options(job), stdin=script_of(job))
        except CommandFailed as error:
            raise Refused(f"Slurm refused the job: {error}") from None
        # A site's wrapper may print more than the number.
        if not (numbers := re.findall(r"^(\d+)(?:;\S+)?\s*$", answer, re.MULTILINE)):
            raise Unreachable(f"sbatch gave no job number, but: {answer.strip()}")
        return str(numbers[-1])

    def statuses(self, jobs: Sequence[Job]) -> list[Status]:
        here = [job for job in jobs if job.progress.site == self.site]
        listed = _listed()
        by_comment = {comment: number for number, (_, _, comment) in listed.items()}
        numbers = {job.id: number for job in here if (number := job.number or by_comment.get(_comment(job)))}
        live = {number: row for number, row in listed.items() if row[0] not in ENDINGS}
        ended = [number for number in numbers.values() if number not in live]
        reports = accounted(ended) if ended else {}

        def status(job: Job) -> Status:
            if (number := numbers.get(job.id)) is None:
                return Status("absent" if job in here else "elsewhere")
            if number not in live:
                report = reports.get(number) or remembered(number) or logged(job.text(LOG))
                return status_of(
                    job, number, report or (SlurmReport(listed[number][0]) if number in listed else None)
                )
            state, reason, _ = live[number]
            if state in _ON_NODES:
                return Status("running", number)
            return Status("queued", number, None if reason == "None" else reason)

        return [status(job) for job in jobs]

    def cancel(self, job: Job, only_if_queued: bool = False) -> None:
        if job.number:
            with suppress(CommandFailed):  # it has ended meanwhile
                ask("scancel", *(["--state=PENDING"] if only_if_queued else []), job.number)


def _listed() -> dict[str, tuple[str, str, str]]:
    """The state, reason and comment of each of this user's jobs that the controller remembers."""
    try:
        found = rows(
            "squeue",
            "--noheader",
            "--all",
            "--sibling",
            "--states=all",
            f"--user={os.getuid()}",
            "-o%i|%T|%r|%k",
        )
    except CommandFailed as error:
        raise Unreachable(str(error)) from None
    # In a federation a job is listed for each cluster, and is REVOKED on all but the one that runs it.
    found = sorted((row for row in found if len(row) >= 4), key=lambda row: row[1] != "REVOKED")
    return {row[0]: (row[1], row[2], row[3]) for row in found}


def _comment(job: Job) -> str:
    """Finds a job again whose number was lost."""
    return f"longpole:{job.id}"


def _options(job: Job) -> list[str]:
    """They are arguments, because #SBATCH lines have their own quoting and yield to variables."""
    spec, resource = job.spec, job.spec.resource
    chosen = {"partition": resource.partition, "account": resource.account, "qos": resource.qos}
    options = [f"--{name}={value}" for name, value in chosen.items() if value]
    options += ["--exclusive"] * resource.exclusive
    if spec.subject.file_system:
        # Jobs that measure one directory share a name, and so run one after another.
        place = hashlib.sha256(f"{resource.name}:{spec.subject.file_system}".encode()).hexdigest()[:6]
        options += [f"--job-name=longpole-io-{place}", "--dependency=singleton"]
    else:
        options.append(f"--job-name=longpole-{spec.subject.kernel}")
    return [
        *options,
        f"--time={math.ceil(spec.time_limit / 60)}",
        "--export=ALL",
        *resource.sbatch_options,
        f"--nodes={job.nodes}",
        f"--ntasks={spec.subject.ranks or job.nodes}",
        f"--ntasks-per-node={(spec.subject.ranks or job.nodes) // job.nodes}",
        "--no-requeue",
        f"--comment={_comment(job)}",
        f"--chdir={job.folder}",
        f"--output={_literal(str(job.folder / LOG))}",
        "--open-mode=append",
        "--parsable",
    ]


def _literal(path: str) -> str:
    """Slurm expands % in a file's name, unless the name has a backslash: then it only unescapes."""
    return path.replace("\\", "\\\\") if "\\" in path else path.replace("%", "%%")
