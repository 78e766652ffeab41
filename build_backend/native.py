"""Compiles the extension, the worker and the interposer, and leaves them in the package."""

import json
import platform
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from build_backend import glibc, interposer, toolchain

PACKAGE = toolchain.WORKSPACE / "python" / "longpole"
_PLACES = {"longpole-worker": PACKAGE / "_bin/longpole-worker", "_native": PACKAGE / "_native.abi3.so"}


def build(portable: bool = False) -> None:
    toolchain.ensure_compilers()
    with ThreadPoolExecutor() as pool:
        in_c = pool.submit(interposer.build, portable)
        for target, built in _run_cargo(portable).items():
            _PLACES[target].parent.mkdir(exist_ok=True)
            _PLACES[target].unlink(missing_ok=True)  # a file that is running cannot be overwritten
            shutil.copy(built, _PLACES[target])
        in_c.result()


def _run_cargo(portable: bool) -> dict[str, Path]:
    """One run builds both, so they share their dependencies and the processors."""
    zig = ["cargo-zigbuild", "zigbuild", f"--target={platform.machine()}-unknown-linux-gnu.{glibc.OLDEST}"]
    argv = [
        *(zig if portable else ["cargo", "build"]),
        "--release",
        "--message-format=json-render-diagnostics",
    ]
    done = subprocess.run(argv, cwd=toolchain.WORKSPACE, stdout=subprocess.PIPE, text=True)
    if done.returncode != 0:
        raise SystemExit("error: cargo could not build longpole; its reasons are above.")
    # Only cargo knows where its settings put the results.
    messages = map(json.loads, done.stdout.splitlines())
    files = {one["target"]["name"]: one["filenames"] for one in messages if "filenames" in one}
    return {target: Path(files[target][0]) for target in _PLACES}
