"""One file for each outside benchmark: its input, its command, and the check of its answer."""

from longpole._kernels.benchmarks.fio import Fio
from longpole._kernels.benchmarks.gromacs import Gromacs
from longpole._kernels.benchmarks.hpcc import Hpcc
from longpole._kernels.benchmarks.imb import Imb
from longpole._kernels.benchmarks.ior import Ior
from longpole._kernels.benchmarks.lammps import Lammps
from longpole._kernels.benchmarks.mdtest import Mdtest
from longpole._kernels.benchmarks.namd import Namd
from longpole._kernels.benchmarks.npb import Npb
from longpole._kernels.benchmarks.nwchem import NwChem
from longpole._kernels.benchmarks.osu import Osu

BENCHMARKS = (Ior(), Mdtest(), Fio(), Hpcc(), Npb(), Imb(), Osu(), Namd(), NwChem(), Lammps(), Gromacs())
