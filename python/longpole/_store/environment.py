"""What a run's speed may depend on, besides its input: software, processor, and mount.

Items that differ between equal nodes, such as addresses, are left out: each would look like a change.
"""

import hashlib
import os
import platform
import re
import shutil
from contextlib import suppress
from pathlib import Path

from longpole._base.files import StrPath
from longpole._process.child import run

_CPU = Path("/sys/devices/system/cpu")
_BOOT_OPTIONS = re.compile(
    r"mitigations|(no)?pti|kpti|(no)?spectre|spec_|(no)?smt|l1tf|mds|tsx|retbleed|\w*iommu|\w*hugepage|"
    r"isolcpus|nohz|numa_balancing|\w+_pstate|intel_idle|processor\.|idle="
)
_PER_NODE_OPTIONS = re.compile(r"(clientaddr|addr|mountaddr|mountport|fd|user_id|group_id|cfgFile)=")
_CLIENT_MODULES = {"gpfs": "mmfs26", "nfs4": "nfs", "fuseblk": "fuse"}
_MPI_LIBRARY = re.compile(r"libmpi(ch|_cray|_gnu\w*|_intel\w*)?\.so")


def capture(program: StrPath | None = None, directory: StrPath | None = None) -> dict[str, str]:
    """This host's environment for ``program``, working in ``directory``. What it cannot see is absent."""
    items = _system() | _modules()
    if program and (found := shutil.which(os.fspath(program))):
        items |= _software(Path(found))
    if directory:
        items |= mount_of(Path(os.path.realpath(directory)))
    return {name: value for name, value in items.items() if value}


def describe_mount(kind: str, options: str) -> dict[str, str]:
    shared = {option for option in options.split(",") if not _PER_NODE_OPTIONS.match(option)}
    module = Path("/sys/module", _CLIENT_MODULES.get(kind, kind.partition(".")[0]))
    client = _text(module / "version") or _text(module / "srcversion")
    items = {
        "file system type": kind,
        "mount options": ",".join(sorted(shared)),
        "file system client": client,
    }
    return {name: value for name, value in items.items() if value}


def default_resource() -> str:
    """Slurm's name for this cluster, or else the host's."""
    if name := os.environ.get("SLURM_CLUSTER_NAME"):
        return name
    for path in (os.environ.get("SLURM_CONF"), "/etc/slurm/slurm.conf", "/run/slurm/conf/slurm.conf"):
        if path and (found := re.search(r'(?im)^\s*ClusterName\s*=\s*"?([^\s#"]+)', _text(Path(path)))):
            return found[1].lower()  # as Slurm does
    return platform.node().partition(".")[0]


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def _field(text: str, pattern: str) -> str:
    found = re.search(pattern, text, re.MULTILINE)
    return found[1].strip() if found else ""


def _system() -> dict[str, str]:
    processor = _text(Path("/proc/cpuinfo"))
    return {
        "operating system": _field(_text(Path("/etc/os-release")), r'^PRETTY_NAME="?([^"\n]*)'),
        "linux": platform.release(),
        "boot options": " ".join(filter(_BOOT_OPTIONS.match, _text(Path("/proc/cmdline")).split())),
        "huge pages": _field(_text(Path("/sys/kernel/mm/transparent_hugepage/enabled")), r"\[(\w+)\]"),
        "processor": _field(processor, r"^(?:model name|cpu|CPU part)\s*:(.*)"),
        "microcode": _field(processor, r"^microcode\s*:(.*)"),
        "governor": _text(_CPU / "cpu0/cpufreq/scaling_governor"),
        **{f"mitigation {path.name}": _text(path) for path in sorted(_CPU.glob("vulnerabilities/*"))},
    }


def _modules() -> dict[str, str]:
    loaded = [name.rpartition("/") for name in os.environ.get("LOADEDMODULES", "").split(":") if name]
    return {f"module {name or version}": version if name else "loaded" for name, _, version in loaded}


def _software(program: Path) -> dict[str, str]:
    items = {"executable": _fingerprint(program)}
    with suppress(OSError):
        for line in os.fsdecode(bytes(run(["ldd", program], 60).stdout)).splitlines():
            if found := re.fullmatch(r"\s*(?:(\S+) => )?(/.*) \(0x\w+\)", line):
                name, path = Path(found[1] or found[2]).name, Path(found[2])
                items[f"library {name}"] = _fingerprint(path)
                if _MPI_LIBRARY.match(name):
                    items["mpi"] = str(path.resolve())
    return items


def _fingerprint(path: Path) -> str:
    digest = hashlib.sha256()
    try:
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    except OSError:  # licensed programs may be executable but not readable
        return str(path.resolve())
    return f"{path.resolve()} sha256:{digest.hexdigest()[:12]}"


def unescaped(field: str) -> str:
    """Of the kernel's table of mounts, which writes some characters in octal."""
    return re.sub(r"\\([0-7]{3})", lambda escape: chr(int(escape[1], 8)), field)


def mount_of(directory: Path) -> dict[str, str]:
    nearest: tuple[int, str, str] | None = None
    for line in _text(Path("/proc/self/mountinfo")).splitlines():
        mount, _, system = (part.split(" ") for part in line.partition(" - "))
        point = Path(unescaped(mount[4]))
        # A later mount on the same point hides the earlier one.
        if directory.is_relative_to(point) and len(point.parts) >= (nearest[0] if nearest else 0):
            nearest = (len(point.parts), system[0], f"{mount[5]},{system[-1]}")
    return describe_mount(*nearest[1:]) if nearest else {}
