"""GROMACS: a box of TIP3P water with PME, with as many molecules on each rank at any scale."""

import re

from longpole._features.kernels.benchmark import Benchmark, Recipe
from longpole._features.kernels.benchmarks import water
from longpole._features.kernels.kernel import Case
from longpole._features.kernels.parameters import count, takes

_TOPOLOGY = """\
[ defaults ]
1 2
[ atomtypes ]
OW 8 15.9994 0 A 0.315061 0.636386
HW 1 1.008 0 A 0 0
[ moleculetype ]
SOL 2
[ atoms ]
1 OW 1 SOL OW 1 -0.834
2 HW 1 SOL HW1 1 0.417
3 HW 1 SOL HW2 1 0.417
[ settles ]
1 1 0.09572 0.15139
[ exclusions ]
1 2 3
2 1 3
3 1 2
[ system ]
water
[ molecules ]
SOL {molecules}
"""
_SETTINGS = """\
integrator = md
dt = 0.002
nsteps = {steps}
coulombtype = PME
rcoulomb = 0.9
rvdw = 0.9
tcoupl = v-rescale
nsttcouple = 1
tc-grps = System
tau-t = 0.02
ref-t = 300
gen-vel = yes
gen-temp = 300
gen-seed = 1
ld-seed = 1
"""


class Gromacs(Benchmark):
    name = "gromacs"
    summary = "GROMACS: molecular dynamics of water, with PME"
    source = "Debian's package is gromacs."
    parameters = takes(molecules=count(4000, quick=1000, least=1000), steps=count(5000, quick=100, least=100))
    world = r"^Using (\d+) MPI (?:process|thread)"

    def programs(self, case: Case) -> tuple[str, ...]:
        return ("gmx_mpi", "gmx_mpi_d", *(("gmx", "gmx_d") if case.nodes == 1 else ()))

    def is_launched(self, case: Case) -> bool:
        """Under these two names its ranks are threads."""
        return case.program.name not in ("gmx", "gmx_d")

    def recipe(self, case: Case) -> Recipe:
        inputs = {
            "conf.gro": _coordinates(water.edge_for(case)),
            "topol.top": _TOPOLOGY.format(molecules=water.edge_for(case) ** 3),
            "grompp.mdp": _SETTINGS.format(steps=case.number("steps")),
        }
        threads = [] if self.is_launched(case) else ["-ntmpi", str(case.ranks)]
        # Tuning would make one run's work differ from the next's.
        command = [case.program, "mdrun", *threads, "-nb", "cpu", "-notunepme", "-noconfout"]
        room = 2**20 + water.edge_for(case) ** 3 * water.BYTES_PER_MOLECULE
        return Recipe(command, inputs, [case.program, "grompp"], report="md.log", disk_bytes=room)

    def flaw(self, case: Case, output: str) -> str | None:
        energies = _last_energies(output)
        if not {"Temperature", "Potential"} <= energies.keys():
            return "GROMACS printed no energies."
        return water.unlike_liquid(
            "GROMACS", energies["Temperature"], energies["Potential"] / water.edge_for(case) ** 3
        )


def _coordinates(edge: int) -> str:
    """The columns are fixed, and their numbers wrap."""
    lines = ["water", str(3 * edge**3)]
    for index, molecule in enumerate(water.grid(edge**3, water.LIQUID_SPACING)):
        for atom, (name, position) in enumerate(
            zip(("OW", "HW1", "HW2"), molecule, strict=True), 3 * index + 1
        ):
            place = "".join(f"{length / 10:8.3f}" for length in position)
            lines.append(f"{(index + 1) % 100_000:5}SOL  {name:>5}{atom % 100_000:5}{place}")
    return "\n".join([*lines, f"{edge * water.LIQUID_SPACING / 10:10.5f}" * 3, ""])


def _last_energies(log: str) -> dict[str, float]:
    """Lines of names and of values take turns, in columns of 15."""
    tables = re.findall(r"Energies \(kJ/mol\)\n((?:.+\n)+)", log.partition("A V E R A G E S")[0])
    lines = tables[-1].splitlines() if tables else []
    return {
        names[at : at + 15].strip(): float(values[at : at + 15])
        for names, values in zip(lines[::2], lines[1::2], strict=False)
        for at in range(0, len(values), 15)
    }
