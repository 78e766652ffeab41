"""Runs Slurm's commands so that the caller's settings cannot change what they mean."""

import os
import re

from longpole._base.errors import LongpoleError
from longpole._features.monitor.schedulers.interface import Unreachable
from longpole._process.child import run

_TIMEOUT = 60
_NO_ANSWER = re.compile(
    "unable to contact|timed out|zero bytes|standby|try again|temporarily|authentication|munge"
    "|communication .* failure|configuration source",
    re.IGNORECASE,
)
# Filters and formats of the user's, and what would turn one job into several or none.
_MISLEADING = ("SQUEUE_", "SACCT_", "SCANCEL_", "SBATCH_ARRAY_INX", "SBATCH_CLUSTERS", "SBATCH_WAIT")
_NOT_OF_A_JOB = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", "SLURM_MPI_TYPE")


class CommandFailed(LongpoleError):
    """Slurm answered with an error."""


def ask(*argv: str, timeout: float = _TIMEOUT, stdin: bytes = b"") -> str:
    try:
        done = run(argv, timeout, stdin=stdin, env=_environment())
    except FileNotFoundError:
        raise Unreachable(f"{argv[0]} is not on the PATH.") from None
    except TimeoutError:
        raise Unreachable(f"{argv[0]} gave no answer in {timeout:g} s.") from None
    stdout, stderr = (text.decode(errors="replace") for text in (done.stdout, done.stderr))
    if (code := done.process.returncode) == 0:
        return stdout
    said = [line.removeprefix(f"{argv[0]}: error: ").strip(" .") for line in stderr.splitlines()]
    said = [line.partition("fatal: ")[2] for line in said if "fatal: " in line] or said
    message = ". ".join(dict.fromkeys(filter(None, said))) or f"{argv[0]} exited with {code}"
    silent = code < 0 or _NO_ANSWER.search(message)
    raise (Unreachable if silent else CommandFailed)(f"{message}.")


def rows(*argv: str, timeout: float = _TIMEOUT) -> list[list[str]]:
    return [line.strip().split("|") for line in ask(*argv, timeout=timeout).splitlines() if line.strip()]


def cluster_name() -> str:
    try:
        found = re.search(r"^ClusterName\s*=\s*(\S+)", ask("scontrol", "show", "config"), re.MULTILINE)
    except CommandFailed as error:
        raise Unreachable(str(error)) from None
    return found[1] if found else "slurm"


def _environment() -> dict[str, str]:
    # scrontab runs its commands as jobs, whose size and memory must not pass to the jobs that they submit.
    dropped = (*_MISLEADING, *(("SLURM_", "SRUN_", "PMI") if "SLURM_JOB_ID" in os.environ else ()))
    kept = {
        name: value
        for name, value in os.environ.items()
        if name in _NOT_OF_A_JOB or not name.startswith(dropped)
    }
    return kept | {"SLURM_TIME_FORMAT": "standard"}
