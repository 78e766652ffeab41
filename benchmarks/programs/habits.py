"""Programs with one bad habit, and mended: ``habits.py NAME DIRECTORY prepare|bad|mended``.

Each prints the seconds that its work took. A loader takes the number that mends it as its version.
"""

import io
import os
import random
import sys
import tarfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

KIB, MIB = 1 << 10, 1 << 20
name, place, version = sys.argv[1], Path(sys.argv[2]), sys.argv[3]
is_mended = version == "mended"
Work = Callable[[], None]


def data_file(size: int) -> Path:
    if version == "prepare":
        (place / "data").write_bytes(bytes(size))
    return place / "data"


def small_reads() -> Work:
    path = data_file(MIB)

    def work() -> None:
        with path.open("rb", buffering=MIB if is_mended else 0) as file:
            while file.read(2 * KIB):
                time.sleep(1e-4)

    return work


def random_requests() -> Work:
    path, offsets = data_file(2 * MIB), random.Random(1).sample(range(0, 2 * MIB, 4 * KIB), 500)

    def work() -> None:
        with path.open("rb", buffering=0) as stored:
            file = io.BytesIO(stored.read()) if is_mended else stored
            for offset in offsets:
                file.seek(offset)
                file.read(4 * KIB)

    return work


def repeated_reads() -> Work:
    path = data_file(2 * MIB)

    def work() -> None:
        with path.open("rb", buffering=0) as file:
            for step in range(20):
                if not (step and is_mended):
                    file.seek(0)
                    file.read(2 * MIB)
                time.sleep(0.005)

    return work


def missing_files() -> Work:
    names, folders = [f"module{number}" for number in range(20)], [f"lib{number}" for number in range(15)]
    if version == "prepare":
        for folder in folders:
            (place / folder).mkdir()
        for module in names:
            (place / folders[-1] / module).touch()

    def work() -> None:
        for module in names:
            for folder in folders[-1:] if is_mended else folders:
                (place / folder / module).exists()

    return work


def small_files() -> Work:
    paths = [place / f"sample{number}" for number in range(200)]
    if version == "prepare":
        with tarfile.open(place / "all.tar", "w") as archive:
            for path in paths:
                path.write_bytes(bytes(8 * KIB))
                archive.add(path, path.name)

    def work() -> None:
        if not is_mended:
            for path in paths:
                path.read_bytes()
            return
        with tarfile.open(place / "all.tar", "r|", bufsize=MIB) as archive:
            for member in archive:
                (archive.extractfile(member) or io.BytesIO()).read()

    return work


def blocking_checkpoints() -> Work:
    def save(step: int) -> None:
        (place / f"checkpoint{step}").write_bytes(bytes(4 * MIB))

    def work() -> None:
        with ThreadPoolExecutor(1) as writer:
            for step in range(8):
                time.sleep(0.15)
                writer.submit(save, step) if is_mended else save(step)

    return work


def loader() -> Work:
    return _loading([MIB] * 64, 0.012, lambda: {"num_workers": int(version)})


def uneven_loader() -> Work:
    sizes = [12 * MIB if index % 16 == 10 else 256 * KIB for index in range(64)]
    return _loading(sizes, 0.03, lambda: {"num_workers": 2, "prefetch_factor": int(version)})


def _loading(sizes: list[int], step: float, options: Callable[[], dict[str, int]]) -> Work:
    path = data_file(sum(sizes))
    if version == "prepare":
        sys.exit()
    import torch.utils.data

    class Samples(torch.utils.data.Dataset):  # type: ignore[misc]
        def __len__(self) -> int:
            return len(sizes)

        def __getitem__(self, index: int) -> int:
            return len(os.pread(file, sizes[index], sum(sizes[:index])))

    def work() -> None:
        for _ in torch.utils.data.DataLoader(Samples(), **options()):
            time.sleep(step)

    file = os.open(path, os.O_RDONLY)
    return work


def columns() -> Work:
    import h5py
    import numpy as np
    from mpi4py import MPI

    world, rows, width = MPI.COMM_WORLD, 300, 128

    def work() -> None:
        with h5py.File(place / "table.h5", "w", driver="mpio", comm=world) as file:
            table = file.create_dataset("table", (rows, width * world.size), "f8")
            own = np.s_[:, world.rank * width : (world.rank + 1) * width]
            if is_mended:
                with table.collective:
                    table[own] = np.ones((rows, width))
            else:
                table[own] = np.ones((rows, width))

    world.Barrier()
    return work


work = globals()[name]()
if version != "prepare":
    began = time.perf_counter()
    work()
    print(time.perf_counter() - began)
