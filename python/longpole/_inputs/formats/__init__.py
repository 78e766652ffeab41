"""One module for each format. To add one, write its module in this folder.

A benchmark's report has a ``Reader``, as one text may hold many reports. Any other file has a ``Format``.
"""

from importlib import import_module
from pkgutil import iter_modules

from longpole._inputs.format import Format
from longpole._inputs.runs.draft import Reader

# The first format that recognises a file has it, and the last report of one run stands for it. So the order
# matters where formats resemble each other: these come after all others, and in this order.
_LAST = (
    *("ior_text", "ior_csv", "ior_json", "fio_json", "fio_text", "fio_terse"),
    *("fio_histogram", "timed_write", "own", "fio_log", "ior_log", "strace"),
)
_MODULES = (*(module.name for module in iter_modules(__path__) if module.name not in _LAST), *_LAST)
_DEFINED = [each for name in _MODULES for each in vars(import_module(f"{__name__}.{name}")).values()]

FORMATS = tuple(each for each in _DEFINED if isinstance(each, Format))
READERS = tuple(each for each in _DEFINED if isinstance(each, Reader))
TOOLS = tuple(sorted({reader.tool for reader in READERS}))
