"""LAMMPS: a Lennard-Jones crystal melts at constant energy, with as many atoms on each rank at any scale."""

import math
import re

from longpole._features.kernels.benchmark import Benchmark, Recipe
from longpole._features.kernels.kernel import Case
from longpole._features.kernels.parameters import count, takes

_INPUT = """\
units lj
lattice fcc 0.85
region cube block 0 {cells} 0 {cells} 0 {cells}
create_box 1 cube
create_atoms 1 box
mass 1 1.0
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0
pair_modify shift yes
neigh_modify every 1 delay 0 check yes
velocity all create 2.0 4711 loop geom
fix motion all nve
timestep 0.004
thermo_style custom step atoms pe etotal
thermo {steps}
run {steps}
"""
_ROW = re.compile(r"^ *\d+ +(\d+) +(\S+) +(\S+) *$", re.MULTILINE)
# For each atom: the sum of the shifted potential over the four shells of neighbours within the cut-off.
_LATTICE_ENERGY = -6.383146
_LARGEST_DRIFT = 0.01


class Lammps(Benchmark):
    name = "lammps"
    summary = "LAMMPS: molecular dynamics of a Lennard-Jones liquid"
    source = "Debian's package is lammps."
    executables = ("lmp", "lmp_mpi", "lmp_openmpi", "lmp_mpich", "lammps")
    parameters = takes(atoms=count(32_000, quick=500, least=256), steps=count(2000, quick=100))
    watched = r"timesteps_per_second|(loop|pair|neigh|comm)_time"
    world = r"with (\d+) MPI tasks"

    def recipe(self, case: Case) -> Recipe:
        text = _INPUT.format(cells=_cells(case), steps=case.number("steps"))
        return Recipe([case.program, "-in", "melt.in", "-log", "none", "-nocite"], {"melt.in": text})

    def flaw(self, case: Case, output: str) -> str | None:
        rows = _ROW.findall(output.partition("TotEng")[2].partition("Loop time")[0])
        if len(rows) < 2:
            return "LAMMPS printed no energies."
        (_, potential, first), (atoms, _, last) = rows[0], rows[-1]
        if int(atoms) != 4 * _cells(case) ** 3:
            return f"LAMMPS ended with {atoms} atoms of {4 * _cells(case) ** 3}."
        if not abs(float(potential) - _LATTICE_ENERGY) < 1e-4:
            return f"LAMMPS gave the crystal an energy of {potential}, and not {_LATTICE_ENERGY}."
        if not abs(float(last) - float(first)) < _LARGEST_DRIFT:
            return f"LAMMPS did not conserve energy: it went from {first} to {last}."
        return None


def _cells(case: Case) -> int:
    """Along one edge. A cell holds four atoms."""
    return round(math.pow(case.number("atoms") * case.ranks / 4, 1 / 3))
