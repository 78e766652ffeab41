"""What a job does on its first compute node."""

import os
import sys
from dataclasses import replace
from pathlib import Path

import msgspec

from longpole._base.runs import OUTPUT, Entry, Run
from longpole._features.kernels.execution import execute
from longpole._features.monitor.jobs.folder import open_file, read_file, write_file
from longpole._features.monitor.jobs.job import NOT_RUN, RESULT, STARTED, Job
from longpole._features.monitor.mask import Mask
from longpole._process.signals import catch_stop_signals
from longpole._store import Store


class Saved(msgspec.Struct, frozen=True):
    run: Run
    files: dict[str, bytes]


def saved_entry(folder: Path) -> Entry | None:
    try:
        saved = msgspec.json.decode(read_file(folder, RESULT).data, type=Saved)
    except (FileNotFoundError, msgspec.DecodeError):
        return None
    return Entry(saved.run, saved.files)


def labelled(entry: Entry, job: Job, number: str | None) -> Entry:
    """The identity makes it one run, whoever stores it and however often."""
    scheduler, note = job.spec.resource.scheduler, job.spec.note
    source = f"Slurm job {number}" if number and scheduler == "slurm" else f"job {job.id}"
    run = replace(entry.run, source=source, notes=(*entry.run.notes, *filter(None, [note])))
    return Entry(run, entry.files, f"job {job.id}")


def main(folder: Path) -> None:
    job = Job.without_progress(folder)
    if not job.is_trusted:
        sys.exit(NOT_RUN)
    number = os.environ.get("SLURM_JOB_ID", "") if job.spec.resource.scheduler == "slurm" else ""
    try:
        with open_file(folder, STARTED, "xb") as started:
            started.write(number.encode())
    except FileExistsError:
        sys.exit("Another copy of this job has already started.")
    request = job.spec.request
    if request.directory is None and request.nodes > 1:
        request = msgspec.structs.replace(request, directory=str(folder))  # which all its nodes can see
    entry = _masked(execute(request), job.spec.mask(os.environ))
    with catch_stop_signals():
        _save(entry, folder)
        # A failed run waits to be collected, since the scheduler may know its cause better.
        if entry.run.status != "failed":
            Store(folder.parents[1]).add(labelled(entry, job, number))


def _masked(entry: Entry, mask: Mask) -> Entry:
    files = dict(entry.files)
    if isinstance(output := files.get(OUTPUT), bytes):
        files[OUTPUT] = mask.output(output.decode()).encode()
    return Entry(replace(entry.run, cause=entry.run.cause and mask.message(entry.run.cause)), files)


def _save(entry: Entry, folder: Path) -> None:
    files = {
        name: file if isinstance(file, bytes) else file.read_bytes() for name, file in entry.files.items()
    }
    write_file(folder, RESULT, msgspec.json.encode(Saved(entry.run, files)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
