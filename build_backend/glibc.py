"""Checks that a wheel runs on an old glibc. maturin audits the extension, but not the worker."""

import io
import zipfile
from pathlib import Path

OLDEST = "2.17"
NEWEST_SYMBOLS = {"GLIBC": (2, 17), "GCC": (4, 8, 0)}
"""The newest symbol versions that manylinux2014 allows from libc and libgcc."""


def needed_versions(binary: bytes) -> set[str]:
    from elftools.elf.elffile import ELFFile
    from elftools.elf.gnuversions import GNUVerNeedSection

    sections = ELFFile(io.BytesIO(binary)).iter_sections()
    tables = (section for section in sections if isinstance(section, GNUVerNeedSection))
    return {version.name for table in tables for _, versions in table.iter_versions() for version in versions}


def is_old_enough(version: str) -> bool:
    library, _, number = version.partition("_")
    parts = number.split(".")
    return all(map(str.isdigit, parts)) and tuple(map(int, parts)) <= NEWEST_SYMBOLS.get(library, ())


def verify(wheel: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    for name, content in files.items():
        if content.startswith(b"\x7fELF"):
            if too_new := sorted(
                version for version in needed_versions(content) if not is_old_enough(version)
            ):
                raise SystemExit(f"error: {name} needs {', '.join(too_new)}, beyond glibc {OLDEST}.")
            print(f"{name} needs no symbol newer than glibc {OLDEST}")
