"""One file for each outside benchmark: its input, its command, and the check of its answer."""

from longpole._features.kernels.benchmarks.fio import Fio
from longpole._features.kernels.benchmarks.gromacs import Gromacs
from longpole._features.kernels.benchmarks.hpcc import Hpcc
from longpole._features.kernels.benchmarks.imb import Imb
from longpole._features.kernels.benchmarks.ior import Ior
from longpole._features.kernels.benchmarks.lammps import Lammps
from longpole._features.kernels.benchmarks.mdtest import Mdtest
from longpole._features.kernels.benchmarks.namd import Namd
from longpole._features.kernels.benchmarks.npb import Npb
from longpole._features.kernels.benchmarks.nwchem import NwChem
from longpole._features.kernels.benchmarks.osu import Osu

BENCHMARKS = (Ior(), Mdtest(), Fio(), Hpcc(), Npb(), Imb(), Osu(), Namd(), NwChem(), Lammps(), Gromacs())
