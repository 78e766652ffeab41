"""NWChem: the MP2 energy of a few water molecules, far enough apart that the answer is known."""

import math
import os
import re

from longpole._features.kernels.benchmark import Benchmark, Recipe
from longpole._features.kernels.benchmarks import water
from longpole._features.kernels.kernel import Case

_INPUT = """\
start water
permanent_dir .
scratch_dir .
memory total 800 mb
geometry units angstrom noautoz noautosym nocenter
{atoms}
end
basis spherical
  * library {basis}
end
scf
  direct
end
task direct_mp2 energy
"""
_SPACING = 6.0
# The basis, and one molecule's energy in it, in hartree.
_FULL = "cc-pvtz", -76.33224
_QUICK = "6-31g", -76.11279
# For each molecule. Their dipoles account for less than this.
_TOLERANCE = 1e-3


class NwChem(Benchmark):
    name = "nwchem"
    summary = "NWChem: Hartree-Fock and MP2 energy of water molecules"
    source = "Debian's package is nwchem-openmpi."
    executables = ("nwchem", "nwchem.openmpi", "nwchem.mpich")
    world = r"^ *nproc *= *(\d+)"

    def recipe(self, case: Case) -> Recipe:
        atoms = [
            f"  {element} {x:.6f} {y:.6f} {z:.6f}"
            for molecule in water.grid(_molecules(case), _SPACING)
            for element, (x, y, z) in zip("OHH", molecule, strict=True)
        ]
        text = _INPUT.format(atoms="\n".join(atoms), basis=(_QUICK if case.quick else _FULL)[0])
        # Debian's Open MPI turns off pt2pt, without which NWChem's one-sided messages cannot cross TCP.
        is_debian = case.program.name == "nwchem.openmpi" and "OMPI_MCA_osc" not in os.environ
        setting = ["env", "OMPI_MCA_osc=^ucx"] if is_debian and case.nodes > 1 else []
        return Recipe([*setting, case.program, "water.nw"], {"water.nw": text}, disk_bytes=None)

    def flaw(self, case: Case, output: str) -> str | None:
        found = re.search(r"Total MP2 energy:? +(-?\d+\.\d+)", output)
        if not found:
            return "NWChem printed no MP2 energy."
        each, known = float(found[1]) / _molecules(case), (_QUICK if case.quick else _FULL)[1]
        if abs(each - known) > _TOLERANCE:
            return f"NWChem gave each molecule an energy of {each:.5f} hartree, and not {known}."
        return None


def _molecules(case: Case) -> int:
    """The work grows about as their fourth power."""
    return min(case.nodes, 4) if case.quick else round(4 * math.pow(case.ranks, 1 / 4))
