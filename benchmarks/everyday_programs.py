"""Programs that were not written for longpole, and their inputs.

Each command runs in a shell, in a folder on the storage that holds ``in`` and an empty ``out``.
"""

import shutil
import sys
import sysconfig
import tarfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.replay_accuracy import PROGRAMS

_SCRIPTS = PROGRAMS / "everyday"
_DEBIAN = "/usr/bin/python3"
_RANKS = "mpirun.openmpi --oversubscribe -np 2"
# Under Python 3.11, PyTorch 1.13 fails without some redirection, so these name a rank that does not exist.
_TORCHRUN = f"{_DEBIAN} -m torch.distributed.run --monitor_interval 0.1 --redirects 9:1 --tee 9:1"
_LIBRARY = Path(sysconfig.get_path("stdlib"))
_PACKAGES = ("asyncio", "concurrent", "email", "http", "json", "logging", "unittest", "urllib", "xml")
_MODULES = "asyncio, email.mime.text, http.server, json, logging.config, unittest.mock, xml.dom.minidom"
_FIO = "fio --name=job --filename=in/data --rw=randread --bs=64k --direct=1 --iodepth=8 --ioengine"


@dataclass(frozen=True)
class Program:
    command: str
    make_inputs: Callable[[Path], None] = lambda folder: None


def _noise(size: int) -> np.ndarray:
    return np.random.default_rng(size).integers(256, size=size, dtype=np.uint8)


def _images(folder: Path) -> None:
    (folder / "images").mkdir()
    for number in range(256):
        np.save(folder / "images" / f"{number}.npy", _noise(65536).reshape(256, 256))


def _weights(folder: Path) -> None:
    from safetensors.numpy import save_file

    save_file({f"layer{number}": _noise(1 << 21) for number in range(16)}, folder / "model.safetensors")


def _packages(folder: Path) -> None:
    for name in _PACKAGES:
        shutil.copytree(_LIBRARY / name, folder / name, ignore=shutil.ignore_patterns("*.opt-?.pyc"))


def _archive(folder: Path) -> None:
    with tarfile.open(folder / "sources.tar", "w") as archive:
        for name in _PACKAGES:
            archive.add(
                _LIBRARY / name, name, filter=lambda member: None if "__pycache__" in member.name else member
            )


def _project(folder: Path) -> None:
    headers = [f"part{number}.h" for number in range(6)]
    for number, header in enumerate(headers):
        (folder / header).write_text(f"#include <stdio.h>\nenum {{ PART{number} = {number} }};\n")
    includes = "".join(f'#include "{header}"\n' for header in headers)
    for name in ("main", *(f"unit{number}" for number in range(15))):
        (folder / f"{name}.c").write_text(f'{includes}int {name}(void) {{ return puts("{name}"); }}\n')
    (folder / "Makefile").write_text(
        "out/program: $(patsubst in/%.c,out/%.o,$(wildcard in/*.c))\n\t$(CC) -o $@ $^\n"
        "out/%.o: in/%.c $(wildcard in/*.h)\n\t$(CC) -O2 -c -o $@ $<\n"
    )


def _transactions(folder: Path) -> None:
    rows = "INSERT INTO t SELECT randomblob(400) FROM generate_series(1, 20);\n"
    (folder / "load.sql").write_text("PRAGMA journal_mode=WAL;\nCREATE TABLE t(x);\n" + rows * 40)


def _data(folder: Path) -> None:
    _noise(32 << 20).tofile(folder / "data")


def _shards(folder: Path) -> None:
    for number in range(24):
        (_noise(1 << 19) % 16).tofile(folder / f"shard{number}")


EVERYDAY = {
    "DataLoader": Program(f"{_DEBIAN} {_SCRIPTS}/train.py", _images),
    "torchrun": Program(f"{_TORCHRUN} --nproc_per_node 2 {_SCRIPTS}/train.py", _images),
    "safetensors": Program(
        f"{sys.executable} -c 'from safetensors.numpy import load_file; load_file(\"in/model.safetensors\")'",
        _weights,
    ),
    "h5py": Program(f"{_RANKS} {_DEBIAN} {_SCRIPTS}/fields.py"),
    "LAMMPS": Program(f"{_RANKS} lmp -in {PROGRAMS}/melt.lammps -var place out -log out/log -screen none"),
    "imports": Program(f"PYTHONPATH=in {sys.executable} -B -c 'import {_MODULES}'", _packages),
    "make": Program("make -s -j2 -f in/Makefile", _project),
    "tar": Program("tar -xf in/sources.tar -C out", _archive),
    "du": Program("du --apparent-size --summarize in", _packages),
    "SQLite": Program("sqlite3 out/db '.read in/load.sql'", _transactions),
    "libaio": Program(f"{_FIO}=libaio", _data),
    "io_uring": Program(f"{_FIO}=io_uring", _data),
    "pipeline": Program("cat in/shard* | gzip -1 | split -b 1M - out/part", _shards),
    "xargs": Program("ls in/shard* | xargs -n 2 -P 3 sha256sum > out/sums", _shards),
}
