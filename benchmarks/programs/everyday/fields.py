"""Each rank writes its rows of a field at every step, through HDF5 and MPI-IO."""

import time

import h5py
import numpy as np
from mpi4py import MPI

ROWS, COLUMNS, STEPS = 128, 512, 12

world = MPI.COMM_WORLD
own = np.random.default_rng(world.rank).random((ROWS, COLUMNS))
with h5py.File("out/fields.h5", "w", driver="mpio", comm=world) as file:
    for step in range(STEPS):
        time.sleep(0.02)
        field = file.create_dataset(f"step{step}", (ROWS * world.size, COLUMNS), "f8")
        with field.collective:
            field[world.rank * ROWS : (world.rank + 1) * ROWS] = own
        file.flush()
