"""NAMD: a box of TIP3P water with PME, with as many molecules on each rank at any scale."""

import re

from longpole._base.errors import InputError
from longpole._features.kernels.benchmark import Benchmark, Recipe
from longpole._features.kernels.benchmarks import water
from longpole._features.kernels.kernel import Case
from longpole._features.kernels.parameters import choice, count, takes

_CONFIGURATION = """\
structure water.psf
coordinates water.pdb
paraTypeCharmm on
parameters water.prm
exclude scaled1-4
cutoff 12
switching on
switchdist 10
pairlistdist 13.5
cellBasisVector1 {length} 0 0
cellBasisVector2 0 {length} 0
cellBasisVector3 0 0 {length}
PME yes
PMEGridSpacing 1.2
timestep 2
rigidBonds all
stepspercycle 20
temperature 300
seed 1
langevin on
langevinTemp 300
langevinDamping 50
outputName water
outputEnergies 20
outputTiming 100
numsteps {steps}
"""
_FORCE_FIELD = """\
* TIP3P water
*
BONDS
OT HT 450.0 0.9572
ANGLES
HT OT HT 55.0 104.52
NONBONDED
OT 0.0 -0.1521 1.7682
HT 0.0 -0.046 0.2245
END
"""
# Name, type, charge and mass.
_ATOMS = (("OH2", "OT", -0.834, 15.9994), ("H1", "HT", 0.417, 1.008), ("H2", "HT", 0.417, 1.008))
_STEPS_PER_CYCLE = 20
_KILOJOULES_PER_KILOCALORIE = 4.184


class Namd(Benchmark):
    name = "namd"
    summary = "NAMD: molecular dynamics of water, with PME"
    source = "It is licensed at ks.uiuc.edu/Research/namd."
    executables = ("namd3", "namd2")
    parameters = takes(
        build=choice("mpi", "multicore"),
        molecules=count(4000, quick=1000, least=1000),
        steps=count(2000, quick=200, least=200),
    )
    world = r"^Info: Running on (\d+) processors"

    def check_request(self, case: Case) -> None:
        if case.nodes > 1 and not self.is_launched(case):
            raise InputError("NAMD's multicore build runs on one node only.")

    def is_launched(self, case: Case) -> bool:
        return case.settings["build"] == "mpi"

    def recipe(self, case: Case) -> Recipe:
        molecules = water.edge_for(case) ** 3
        steps = case.number("steps") // _STEPS_PER_CYCLE * _STEPS_PER_CYCLE
        inputs = {
            "water.namd": _CONFIGURATION.format(
                length=f"{water.edge_for(case) * water.LIQUID_SPACING:.3f}", steps=steps
            ),
            "water.prm": _FORCE_FIELD,
            "water.psf": _structure(molecules),
            "water.pdb": _coordinates(molecules),
        }
        threads = [] if self.is_launched(case) else [f"+p{case.ranks}"]
        room = 2**20 + molecules * water.BYTES_PER_MOLECULE
        return Recipe([case.program, *threads, "water.namd"], inputs, disk_bytes=room)

    def flaw(self, case: Case, output: str) -> str | None:
        titles, rows = (re.findall(rf"^{key}: (.*)", output, re.MULTILINE) for key in ("ETITLE", "ENERGY"))
        last = dict(zip(titles[-1].split(), rows[-1].split(), strict=False)) if titles and rows else {}
        if not {"TEMP", "POTENTIAL"} <= last.keys():
            return "NAMD printed no energies."
        potential = float(last["POTENTIAL"]) * _KILOJOULES_PER_KILOCALORIE / water.edge_for(case) ** 3
        return water.unlike_liquid("NAMD", float(last["TEMP"]), potential)


def _residue(index: int) -> tuple[str, int]:
    """Its segment and number. Neither may be wider than four columns."""
    return f"W{index // 9999:X}", index % 9999 + 1


def _structure(molecules: int) -> str:
    atoms = [
        "{:8} {:4} {:<4} TIP3 {:4} {:4} {:10.6f} {:13.4f} {:11}".format(number, *_residue(index), *atom, 0)
        for index in range(molecules)
        for number, atom in enumerate(_ATOMS, 3 * index + 1)
    ]
    oxygens = range(1, 3 * molecules, 3)
    sections = [
        (1, "NTITLE", " REMARKS water"),
        (len(atoms), "NATOM", "\n".join(atoms)),
        (2 * molecules, "NBOND: bonds", _rows([n for o in oxygens for n in (o, o + 1, o, o + 2)], 8)),
        (molecules, "NTHETA: angles", _rows([n for o in oxygens for n in (o + 1, o, o + 2)], 9)),
        *(
            (0, name, "")
            for name in ("NPHI: dihedrals", "NIMPHI: impropers", "NDON: donors", "NACC: acceptors")
        ),
        (0, "NNB", "\n" + _rows([0] * len(atoms), 8)),
    ]
    groups = f"{1:8}{0:8} !NGRP\n{_rows([0, 0, 0], 9)}\n\n"
    return "PSF\n\n" + "".join(f"{size:8} !{name}\n{body}\n\n" for size, name, body in sections) + groups


def _rows(numbers: list[int], width: int) -> str:
    return "\n".join(
        "".join(f"{n:8}" for n in numbers[at : at + width]) for at in range(0, len(numbers), width)
    )


def _coordinates(molecules: int) -> str:
    lines = []
    for index, molecule in enumerate(water.grid(molecules, water.LIQUID_SPACING)):
        segment, residue = _residue(index)
        for number, ((name, *_), position) in enumerate(zip(_ATOMS, molecule, strict=True), 3 * index + 1):
            place = "".join(f"{length:8.3f}" for length in position)
            lines.append(
                f"ATOM  {number % 100_000:5}  {name:3} TIP3 {residue:4}    {place}  1.00  0.00      {segment}"
            )
    return "\n".join([*lines, "END", ""])
