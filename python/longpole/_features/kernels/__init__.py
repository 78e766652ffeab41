"""Runs one benchmark inside an allocation, and returns it as an entry for the store.

A ``Request`` says what to run. ``catalogue`` turns it into a ``Case`` for one ``Kernel``, and ``execute``
runs that. Each file in ``benchmarks`` holds one program's input, command and check; ``benchmark`` is what
they share.
"""

from longpole._features.kernels.catalogue import (
    KernelInfo,
    catalogue,
    find_program,
    measures_storage,
    paths_of,
    subject_of,
    time_limit_of,
)
from longpole._features.kernels.execution import execute
from longpole._features.kernels.kernel import hang_timeout_within
from longpole._features.kernels.request import Custom, Pattern, Request

__all__ = [
    "Custom",
    "KernelInfo",
    "Pattern",
    "Request",
    "catalogue",
    "execute",
    "find_program",
    "hang_timeout_within",
    "measures_storage",
    "paths_of",
    "subject_of",
    "time_limit_of",
]
