"""Our reader of Darshan's own format, held against Darshan's library."""

import bz2
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import longpole
import numpy as np
import pytest
from longpole._inputs.darshan import binary

# The library loses these when it converts an old record.
LOST = {"F_VARIANCE_RANK_TIME", "F_VARIANCE_RANK_BYTES"}


def records(library, log, module):
    while module in library.log_get_modules(log) and (one := library.log_get_record(log, module, "dict")):
        yield one


@pytest.mark.parametrize(
    "name", ["sample", "sample-goodost", "sample-dxt-simple", "noposix", "noposixopens", "ior_hdf5_example"]
)
def test_every_field_is_as_the_library_reads_it(name):
    library = pytest.importorskip("darshan.backend.cffi_backend")
    path = next(Path(library.__file__).parents[1].rglob(f"{name}.darshan"))
    ours, theirs = binary.read(name, path.read_bytes()), library.log_open(str(path))
    job = library.log_get_job(theirs)
    assert (ours.ranks, ours.seconds) == (job["nprocs"], pytest.approx(job["run_time"]))
    assert ours.paths == library.log_get_name_records(theirs)
    for layer, columns in ours.layers.items():
        found = list(records(library, theirs, layer))
        assert [(one["id"], one["rank"]) for one in found] == [
            *zip(columns["ID"], columns["RANK"], strict=True)
        ]
        for counter in columns.keys() - {"ID", "RANK", *LOST}:
            part = "fcounters" if counter.startswith("F_") else "counters"
            key = f"{layer.replace('-', '')}_{counter}"
            assert columns[counter].tolist() == [one[part][key] for one in found]
    assert {file: [list(part.osts) for part in layout] for file, layout in ours.layouts.items()} == {
        one["id"]: [list(part["ost_ids"]) for part in one["components"]]
        for one in records(library, theirs, "LUSTRE")
    }
    assert ours.trace("POSIX").calls[["rank", "is_write", "offset", "bytes", "start", "end"]].tolist() == [
        (one["rank"], op == "write", *segment.values())
        for one in records(library, theirs, "DXT_POSIX")
        for op in ("write", "read")
        for segment in one[f"{op}_segments"]
    ]


def packed(order="<", compression=0, posix_version=4, trace_version=2, rank=1, end=1.25):
    """A log of format 3.41, in which rank 1 of 2 writes 4 KiB to the second component of a Lustre file."""

    def pack(fields, *values):
        return struct.pack(order + fields, *values)

    counters, times = [0] * 69, [0.0] * 17
    counters[4], counters[15], counters[17], times[9] = 1, 4096, 12287, 0.25
    components = pack("7q16x", 4096, 1, 0, 0, 0, 8192, 0) + pack("7q16x", 4096, 2, 0, 0, 8192, -1, 0)
    modules = {
        1: (posix_version, pack("Qq69q17d", 7, 1, *counters, *times)),
        8: (2, pack("Qq2q", 7, 1, 2, 3) + components + pack("3q", 3, 4, 5)),
        10: (
            trace_version,
            pack("Qq8x64s2q", 7, rank, b"node1", 1, 0) + pack("2q2dQ", 8192, 4096, 1, end, 9),
        ),
    }
    compress = (zlib.compress, bz2.compress, bytes)[compression]
    body = compress(pack("7q1024x", 0, 100, 0, 102, 500_000_000, 2, 0) + b"./app -v\nnfs\t/s")
    regions = []
    for data in (pack("Q", 7) + b"/s/out\0", *(modules.get(place, (0, b""))[1] for place in range(64))):
        streams = compress(data[:5]) + compress(data[5:]) if data else b""
        regions += [(1328 + len(body)) * bool(data), len(streams)]
        body += streams
    versions = (modules.get(place, (0,))[0] for place in range(64))
    return pack("8sqB7xQ130Q64I", b"3.41", 6567223, compression, 0, *regions, *versions) + body


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("compression", range(3))
def test_each_byte_order_and_compression(order, compression, read, tmp_path):
    (path := tmp_path / "job.darshan").write_bytes(packed(order, compression))
    samples, summary = read(path.read_bytes(), labels=["target", "host"]), longpole.show(path)
    assert (list(samples.values), samples.labels["target"].names) == ([0.25], (4,))
    assert (summary.seconds, summary.command, summary.bytes_written) == (2.5, ("./app", "-v"), 4096)
    assert longpole.diagnose(path).io_share == 0.1


def test_a_version_from_the_future_is_not_guessed_at(read, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(longpole.InputError, match=r"POSIX records of the unknown version 5\. Put the site"):
        read(packed(posix_version=5))
    (warning,) = read(packed(trace_version=3)).warnings
    assert (warning.code, "unknown version" in warning.advice) == ("totals_not_requests", True)


def test_damage_is_refused_or_harmless():
    def content(data):
        log = binary.read("job", data)
        return log.seconds, log.paths, log.layouts, log.trace("POSIX").calls["end"].tolist()

    whole, random = packed(), np.random.default_rng(0)
    for end in range(16, len(whole), 7):
        with pytest.raises(longpole.InputError, match="damaged"):
            content(whole[:end])
    for place in range(1328, len(whole)):
        try:
            found = content(whole[:place] + random.bytes(1) + whole[place + 1 :])
        except longpole.InputError:
            continue
        assert found == content(whole)


@pytest.mark.parametrize("damage", [{"rank": 1 << 62}, {"end": 1e300}, {"end": float("nan")}])
def test_damage_that_no_checksum_shows_is_refused_too(damage, tmp_path):
    (path := tmp_path / "job.darshan").write_bytes(packed(compression=2, **damage))
    with pytest.raises(longpole.InputError, match="rank or time is impossible"):
        longpole.show(path)


def test_a_log_is_diagnosed_without_loading_the_other_formats(tmp_path):
    (path := tmp_path / "job.darshan").write_bytes(packed())
    program = "import longpole, sys; longpole.diagnose(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program, path], text=True).split()
    assert not {"longpole._inputs.formats", "darshan", "pandas"} & set(modules)
