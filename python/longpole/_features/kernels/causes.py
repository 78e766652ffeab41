"""Why a command failed, in words for the stored run. Each function gives None if that is not why."""

import re

from longpole._features.kernels.kernel import Case
from longpole._features.kernels.process import Finished
from longpole._process.child import describe_exit, quote_output
from longpole._process.launcher import Launcher

_QUOTED_LINES = 4
_QUOTED_CHARACTERS = 300
_COMPLAINT = re.compile(r"error|fatal|fail|abort|cannot|unable|not enough|denied|not found", re.IGNORECASE)
_PRINTED_ERROR = re.compile(r"^\W*(ERROR|FATAL|Fatal error)", re.MULTILINE)
# Open MPI puts its messages between rulers.
_OF_LAUNCHER = re.compile(r"^(srun|slurmstepd\S*): .*|^-{74}\n(.*\n){1,40}?-{74}$", re.MULTILINE)
# How Open MPI says that srun gave it no PMI, and OSU and HPCC that they find themselves alone.
# srun may end the ranks after Open MPI's first line, before its explanation.
_ALONE = re.compile(
    r"OPAL ERROR: Unreachable in file \w+_client\.c|appears to have been direct launched"
    r"|This test requires (exactly|at least) two processes|Need at least \d+ processes for these tests"
)
_MATCH = "Use the launcher of the MPI that the program was built with, or give srun the right --mpi."


def wrong_mpi(world: str | None, output: str, case: Case, launcher: Launcher | None) -> str | None:
    """Another MPI's launcher starts the program without complaint, as separate runs of one rank."""
    if not launcher:
        return None
    found = re.findall(world, output, re.MULTILINE) if world else []
    world_sizes = {int(size) for size in found if size.isdecimal()}
    if case.ranks > 1 and (world_sizes == {1} or _ALONE.search(output)):
        return f'"{launcher}" started {case.ranks} worlds of one rank, and not one of {case.ranks}. {_MATCH}'
    if others := world_sizes - {case.ranks}:
        return f'Under "{launcher}" the size of its world was {min(others)}, and not {case.ranks}. {_MATCH}'
    return None


def failure_cause(finished: Finished, what: str, known_cause: str | None = None) -> str | None:
    if finished.stopped or not finished.code:
        return finished.stopped
    said = _output_excerpt(finished) or known_cause
    return f"{what} {describe_exit(finished.code)}" + (f": {said}" if said else ".")


def _output_excerpt(finished: Finished) -> str:
    """The program's own come first. What its launcher adds is the same for every abort."""
    places = (
        (_OF_LAUNCHER.sub("", finished.stderr), _COMPLAINT),
        (finished.stdout, _PRINTED_ERROR),
        (finished.stderr, re.compile(r"\w")),
    )
    return next(filter(None, (_quote(text, start) for text, start in places)), "")


def _quote(text: str, start: re.Pattern[str]) -> str:
    """A few lines from the first that matches."""
    if not (found := start.search(text)):
        return ""
    lines = text[text.rfind("\n", 0, found.start()) + 1 :].split("\n", _QUOTED_LINES)[:_QUOTED_LINES]
    return quote_output(lines, _QUOTED_CHARACTERS)


def wrong_placement(finished: Finished, case: Case, launcher: Launcher) -> str | None:
    """A run of another shape than was asked for does not belong in the series."""
    if len(finished.ranks) != case.ranks:
        return f'"{launcher}" was to start {case.ranks} ranks, and started {len(finished.ranks)}.'
    if len(finished.hosts) != case.nodes:
        return f'"{launcher}" put the ranks on {", ".join(finished.hosts)}, but --nodes is {case.nodes}.'
    return None
