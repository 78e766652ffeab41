"""NAMD cannot be installed freely, so its input is checked for sense, and its check on recorded output."""

import math
import re

import pytest
from longpole._features.kernels.catalogue import resolve
from longpole._features.kernels.request import Request


def namd(**options):
    return resolve(Request(kernel="namd", quick=True, **options))


def test_the_structure_and_the_coordinates_describe_the_same_water():
    kernel, case = namd(ranks=12)
    inputs = kernel.recipe(case).inputs
    structure = [line.split() for line in inputs["water.psf"].splitlines() if "TIP3" in line]
    placed = inputs["water.pdb"].splitlines()[:-1]
    assert len(placed) == 3 * 23**3
    names = [[line[72:76].strip(), line[22:26].strip(), line[17:21], line[12:16].strip()] for line in placed]
    assert names == [atom[1:5] for atom in structure]
    assert len(set(map(tuple, names))) == len(names)
    assert sum(float(atom[6]) for atom in structure) == pytest.approx(0, abs=1e-6)

    positions = [[float(line[at : at + 8]) for at in (30, 38, 46)] for line in placed]
    bonds = [
        int(n) - 1 for n in re.search(r"!NBOND: bonds\n(.*?)\n\n", inputs["water.psf"], re.DOTALL)[1].split()
    ]
    lengths = [math.dist(positions[a], positions[b]) for a, b in zip(bonds[::2], bonds[1::2], strict=True)]
    assert len(lengths) == 2 * 23**3 and min(lengths) > 0.955 and max(lengths) < 0.959

    edge = float(re.search(r"cellBasisVector1 (\S+)", inputs["water.namd"])[1])
    grams_per_millilitre = sum(float(atom[7]) for atom in structure) * 1.66054 / edge**3
    assert grams_per_millilitre == pytest.approx(1, abs=0.01)


def test_a_recorded_run_is_read_and_is_not_taken_for_water(reference):
    recorded = (reference / "outputs/namd/apoa1.txt").read_text()
    # That run had 92,224 atoms, and ended at 174 K.
    kernel, case = namd(ranks=128, parameters={"molecules": 1000})
    assert re.findall(kernel.world, recorded, re.MULTILINE) == ["128"]
    assert "ns_per_day" in {metric.name for metric in kernel.parse(case, recorded).metrics}
    assert "174 K" in kernel.flaw(case, recorded)
    kernel, case = namd(ranks=30)
    assert kernel.flaw(case, recorded.replace("174.1631", "301.0")) is None


def test_the_multicore_build_starts_its_own_threads():
    kernel, case = namd(ranks=2, parameters={"build": "multicore"})
    assert not kernel.is_launched(case) and "+p2" in kernel.recipe(case).command
