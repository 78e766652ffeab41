"""Compiles the library that `longpole trace` preloads. It can be run by itself, with `python -m`."""

import os
import platform
import shlex
import subprocess
import sys

from build_backend import glibc, toolchain

SOURCES = toolchain.WORKSPACE / "preload"
LIBRARY = toolchain.WORKSPACE / "python" / "longpole" / "_bin" / "liblongpole-trace.so"
MACHINES = ("x86_64", "aarch64")

_FLAGS = (
    "-std=gnu11 -O2 -shared -fPIC -fvisibility=hidden -s"
    " -fexceptions"  # a cancelled thread unwinds through the hooks
    " -U_FORTIFY_SOURCE -fno-delete-null-pointer-checks"
    " -Wl,-z,now"  # lazy binding would run the loader inside signal handlers
    " -ldl -lpthread"
)


def build(portable: bool = False) -> None:
    if platform.machine() not in MACHINES:
        print(f"note: longpole trace will not work, as it needs one of {MACHINES}.", file=sys.stderr)
        return
    zig = [sys.executable, "-m", "ziglang", "cc", f"--target={platform.machine()}-linux-gnu.{glibc.OLDEST}"]
    compiler = zig if portable else shlex.split(os.environ.get("CC", "cc"))
    LIBRARY.parent.mkdir(exist_ok=True)
    fresh = LIBRARY.with_suffix(".new")  # overwriting a loaded library would crash its programs
    sources = sorted(map(str, SOURCES.rglob("*.c")))
    if subprocess.run([*compiler, *sources, *_FLAGS.split(), "-o", str(fresh)]).returncode != 0:
        raise SystemExit(f"error: {compiler[0]} could not build {LIBRARY.name}; its reasons are above.")
    fresh.replace(LIBRARY)


if __name__ == "__main__":
    build()
