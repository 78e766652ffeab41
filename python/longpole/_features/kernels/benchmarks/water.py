"""Water molecules on a cubic grid, from which three kernels make their inputs. Lengths are in ångström."""

import math
import random
from collections.abc import Iterator
from itertools import islice, product

from longpole._features.kernels.kernel import Case

Position = tuple[float, float, float]
Molecule = tuple[Position, Position, Position]
"""The oxygen, and then the hydrogens."""

LIQUID_SPACING = 3.104
"""Gives the density of the liquid at room temperature."""

BYTES_PER_MOLECULE = 1024

_BOND = 0.9572
_HALF_ANGLE = math.radians(104.52 / 2)


def edge_for(case: Case) -> int:
    """Of the cube that holds about the case's molecules for each rank."""
    return round(math.pow(case.number("molecules") * case.ranks, 1 / 3))


def grid(count: int, spacing: float) -> Iterator[Molecule]:
    """Each molecule points along one of the axes, at random but alike in every run."""
    edge = math.ceil(math.pow(count, 1 / 3) - 1e-9)
    draw = random.Random(0).random  # The one method whose sequence Python promises to keep.
    for cell in islice(product(range(edge), repeat=3), count):
        oxygen = [(index + 0.5) * spacing for index in cell]
        axis, sign = int(draw() * 3), 1 if draw() < 0.5 else -1
        yield _moved(oxygen, axis, 0, 0), _moved(oxygen, axis, sign, 1), _moved(oxygen, axis, sign, -1)


def _moved(origin: list[float], axis: int, forward: int, sideways: int) -> Position:
    place = list(origin)
    place[axis] += forward * _BOND * math.cos(_HALF_ANGLE)
    place[(axis + 1) % 3] += sideways * _BOND * math.sin(_HALF_ANGLE)
    return place[0], place[1], place[2]


def unlike_liquid(program: str, kelvin: float, kilojoules_per_mole: float) -> str | None:
    """Wide enough for a box that has only begun to melt, and far from what a wrong force gives."""
    if 250 < kelvin < 400 and -50 < kilojoules_per_mole < -25:
        return None
    return (
        f"{program} did not end with liquid water: it has {kelvin:.0f} K, "
        f"and {kilojoules_per_mole:.1f} kJ/mol of potential energy."
    )
