"""What a job does on its first compute node."""

import os
import sys
from dataclasses import replace
from pathlib import Path

import msgspec

from longpole._base.runs import Entry, Run
from longpole._history.store import Store
from longpole._kernels import execute
from longpole._launch import catch_stop_signals
from longpole._monitor.jobs.job import RESULT, STARTED, Job


class Saved(msgspec.Struct, frozen=True):
    run: Run
    files: dict[str, bytes]


def saved_entry(folder: Path) -> Entry | None:
    try:
        saved = msgspec.json.decode((folder / RESULT).read_bytes(), type=Saved)
    except (FileNotFoundError, msgspec.DecodeError):
        return None
    return Entry(saved.run, saved.files)


def labelled(entry: Entry, job: Job, number: str | None) -> Entry:
    """The identity makes it one run, whoever stores it and however often."""
    scheduler, note = job.plan.resource.scheduler, job.plan.note
    source = f"Slurm job {number}" if number and scheduler == "slurm" else f"job {job.id}"
    run = replace(entry.run, source=source, notes=(*entry.run.notes, *filter(None, [note])))
    return Entry(run, entry.files, f"job {job.id}")


def main(folder: Path) -> None:
    job = Job.planned(folder)
    number = os.environ.get("SLURM_JOB_ID", "") if job.plan.resource.scheduler == "slurm" else ""
    try:
        with (folder / STARTED).open("x") as started:
            started.write(number)
    except FileExistsError:
        sys.exit("Another copy of this job has already started.")
    request = job.plan.request
    if request.directory is None and request.nodes > 1:
        request = msgspec.structs.replace(request, directory=str(folder))  # which all its nodes can see
    entry = execute(request)
    with catch_stop_signals():
        _save(entry, folder)
        # A failed run waits to be collected, since the scheduler may know its cause better.
        if entry.run.status != "failed":
            Store(folder.parents[1]).add(labelled(entry, job, number))


def _save(entry: Entry, folder: Path) -> None:
    files = {
        name: file if isinstance(file, bytes) else file.read_bytes() for name, file in entry.files.items()
    }
    partial = folder / f"{RESULT}.part"
    with partial.open("wb") as file:
        file.write(msgspec.json.encode(Saved(entry.run, files)))
        file.flush()
        os.fsync(file.fileno())
    partial.rename(folder / RESULT)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
