"""Python and the worker each declare the messages. These tests check that the two agree.

A job with a field that the worker does not know is refused before it is run, and the refusal lists the fields
that it does know. Replies are checked by being decoded, which refuses unknown fields and missing ones.
"""

import importlib
import json
import re
import subprocess
from contextlib import closing

import longpole
import pytest
from longpole._base.sample_file import COLUMNS
from longpole._process.signals import StopSignal
from longpole._worker.directory_jobs import (
    CleanupNow,
    CleanupOnExit,
    InspectOutput,
    MakeTrial,
    RemoveTrials,
    TakeSurvey,
)
from longpole._worker.failure import WrongPath
from longpole._worker.probe_jobs import FindData, KeepData, Output, SaveRows
from longpole._worker.protocol import VERSION, Job
from longpole._worker.worker import WORKER, Worker
from msgspec import inspect

importlib.import_module("longpole._worker.trace_jobs")

JOBS = {job.__name__: job for job in Job.__subclasses__()}
UNKNOWN = "~"  # It sorts last, so all else has been accepted by the time that it is refused.
CHOICES = {"op": "read", "api": "posix", "bypass": "none", "life": "kept", "mode": "causal"}
MAPPINGS = {
    "task": {"job": 0, "rank": 0, "spawns": []},
    "limits": dict.fromkeys(("computing", "calling", "messaging", "holding"), 1),
}


def example(kind, name, objects):
    """A value of that type, with every field. Adds each of its objects to ``objects``."""
    match kind:
        case inspect.StructType() | inspect.DataclassType():
            objects.append({field.name: example(field.type, field.name, objects) for field in kind.fields})
            return objects[-1]
        case inspect.UnionType():
            return example(kind.types[0], name, objects)
        case inspect.LiteralType():
            return kind.values[0]
        case inspect.CollectionType():
            return [example(kind.item_type, name, objects)]
        case inspect.TupleType():
            return [example(item, name, objects) for item in kind.item_types]
        case inspect.DictType():
            return MAPPINGS[name]
        case inspect.CustomType():
            return {"start": 0, "end": 1} if kind.cls is range else {"Unix": [120]}
    plain = {inspect.IntType: 1, inspect.FloatType: 0.5, inspect.BoolType: True}
    return CHOICES.get(name, "x") if isinstance(kind, inspect.StrType) else plain[type(kind)]


def names_in_refusal(job):
    line = json.dumps({"version": VERSION, "timeout": 1, "job": job})
    said = subprocess.run([WORKER], input=f"{line}\n", capture_output=True, text=True).stderr
    unknown, *known = re.findall("`(.*?)`", said)
    assert unknown == UNKNOWN, said
    return set(known)


def test_both_sides_know_the_same_jobs():
    assert names_in_refusal({"name": UNKNOWN}) == set(JOBS)


@pytest.mark.parametrize("name", JOBS)
def test_both_sides_know_the_same_fields(name):
    objects = []
    job = example(inspect.type_info(JOBS[name]), name, objects)
    for part in objects:
        fields = set(part)
        part[UNKNOWN] = 0
        assert names_in_refusal({"name": name, **job}) == fields
        del part[UNKNOWN]


@pytest.fixture
def run():
    with closing(Worker(StopSignal())) as worker:
        yield lambda job: worker.run(job, 60)


def test_a_path_that_is_not_utf_8_goes_there_and_back(run, tmp_path):
    folder = tmp_path / "caf\udce9"
    assert run(KeepData(tmp_path, folder, 4096)) is None
    assert [file.path for file in run(FindData(folder, 1, False))] == list(folder.iterdir())


def test_a_failure_is_raised_with_its_cause(run, tmp_path):
    with pytest.raises(WrongPath, match="absent: No such file"):
        run(TakeSurvey(tmp_path / "absent"))
    assert run(FindData(tmp_path / "absent", 1, may_be_missing=True)) == ()


def test_private_directories_are_removed(run, tmp_path):
    trial = run(MakeTrial(tmp_path, "layout", file=True))
    assert trial.is_file() and run(RemoveTrials()) == () and run(RemoveTrials()) is None
    (tmp_path / "longpole-scratch.of-ranks").mkdir()
    run(CleanupOnExit([tmp_path], "longpole-scratch.of-ranks"))
    assert run(CleanupNow()) == () and not list(tmp_path.iterdir())


def test_the_writer_and_the_reader_of_samples_know_the_same_columns(run, tmp_path):
    out = tmp_path / "samples.csv"
    assert run(InspectOutput(out)) == "nothing"
    assert run(SaveRows(Output(out, False, False, ""), True, "")) is None
    assert out.read_text() == ",".join(COLUMNS) + "\n"


def test_a_probes_error_holds_what_was_measured(tmp_path):
    out = tmp_path / "samples.csv"

    def remove_the_files(progress):
        for file in tmp_path.glob("longpole-scratch.*/*") if progress.n else ():
            file.unlink(missing_ok=True)

    with pytest.raises(longpole.ProbeError) as caught:
        longpole.probe(tmp_path, out=out, op="stat", duration=60, interval=0.01, progress=remove_the_files)
    assert caught.value.cause.endswith(f" a file in {tmp_path}: No such file or directory.")
    assert caught.value.result.n > 0 and str(caught.value).startswith(f"{caught.value.cause} Samples kept")
