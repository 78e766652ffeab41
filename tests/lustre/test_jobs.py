"""A traced job's layouts, in its replay and its probe."""

import re
import sys
from pathlib import Path

import longpole
import pytest

JOB = Path(__file__).with_name("striping_job.py")
LAYOUTS = {
    "input": "raid0 2 x 512 KiB",
    **{f"small-{number}": "raid0 1 x 2 MiB" for number in range(4)},
    "by-lfs": "raid0 4 x 64 KiB",
    "by-ioctl": "raid0 3 x 128 KiB",
    "progressive": "raid0 1 x 1 MiB up to 1 MiB; then raid0 2 x 1 MiB",
    "extending": "raid0 2 x 1 MiB up to 1 GiB; then raid0 4 x 4 MiB",
    "removed": "raid0 3 x 256 KiB",
}


@pytest.fixture
def trace(own, lfs, osts, tmp_path, monkeypatch):
    (own / "job/inheriting").mkdir(parents=True)
    monkeypatch.chdir(own / "job")
    lfs("setstripe", "-c", 1, "-S", "2M", "inheriting")
    lfs("setstripe", "-c", 2, "-S", "512K", "input")
    Path("input").write_bytes(bytes(2**20))
    summary = longpole.trace([sys.executable, "-IS", JOB], tmp_path / "job.trace", only=[own / "job"])
    assert summary.exit_code == 0
    return tmp_path / "job.trace"


def described(layouts):
    """By the file's name, and without the site's pools."""
    return {name.split(":")[1]: re.sub(r" in pool [^ ;]+", "", str(one)) for name, one in layouts.items()}


def test_a_replay_gives_each_file_its_layout_or_all_another(trace, place, witness):
    def replayed(**options):
        witness.forget()
        longpole.replay(trace, place, compute="sleep", progress=witness, **options)
        found = described(witness.layouts("*"))
        return {name: found[name] for name in LAYOUTS}

    assert replayed() == LAYOUTS
    assert set(replayed(stripe_count=2, stripe_size="8MiB").values()) == {"raid0 2 x 8 MiB"}
    assert set(replayed(stripe_count=0).values()) == {"raid0 1 x 4 MiB"}


def test_a_replay_stays_in_the_directorys_pool(trace, place, witness, lfs, pool):
    name, members = pool
    lfs("setstripe", "-c", 1, "-p", name, place)
    longpole.replay(trace, place, compute="sleep", progress=witness)
    layouts = witness.layouts("by-*").values()
    assert len(layouts) == 2 and all(set(one.extents[0].targets) <= set(members) for one in layouts)


def test_a_probe_gives_each_kind_of_request_its_layout_or_all_another(trace, place, out, rows, tmp_path):
    def probed(out, **options):
        longpole.probe_for(trace, place, out=out, rounds=2, **options)
        kinds = {
            (row["op"], int(row["bytes"])): (row["stripe_count"], row["stripe_size"]) for row in rows(out)
        }
        return kinds["write", 4096], kinds["write", 2**18], kinds["stream", 2**20]

    assert probed(out) == (("1", str(2**21)), ("4", str(2**16)), ("2", str(2**19)))
    other = probed(tmp_path / "other.csv", stripe_count=2, stripe_size="128k")
    assert other == tuple((count, str(2**17)) for count in "122")
