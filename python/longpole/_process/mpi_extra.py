"""The MPICH that the extra ``mpi`` installs. It yields to a site's own MPI, which knows the site's network.

Its programs land beside longpole's, and so are often first on the PATH.
"""

import os
import shutil
from functools import cache
from pathlib import Path

ADVICE = "Load an MPI module or, if the site has none, pip install 'longpole[mpi]'."


@cache
def _installed(name: str) -> Path | None:
    from importlib.metadata import distributions  # slow to import

    files = (file for package in distributions(name="mpich") for file in package.files or ())
    return next((Path(file.locate()).resolve() for file in files if file.name == name), None)


def library() -> Path | None:
    return _installed("libmpi.so.12")


def sites_program(name: str) -> str | None:
    """The first on the PATH that is not the extra's."""
    found = filter(None, (shutil.which(name, path=folder) for folder in os.get_exec_path()))
    return next((path for path in found if Path(path).resolve() != _installed(name)), None)


def mpirun() -> str | None:
    """The site's, or else the extra's."""
    found = sites_program("mpirun") or sites_program("mpiexec") or _installed("mpirun")
    return str(found) if found else None
