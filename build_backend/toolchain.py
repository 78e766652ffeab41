"""Finds or fetches the compilers. `python -m build_backend.toolchain cargo test` runs a command with them."""

import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

WORKSPACE = Path(__file__).resolve().parents[1]

NO_LINKER = """\
error: building longpole needs a C compiler named cc, which Rust links with, and there is none on the PATH.
Do one of these, then try again:
  on a cluster      module load gcc
  Debian, Ubuntu    sudo apt-get install gcc libc6-dev
  RHEL, Fedora      sudo dnf install gcc
  without root      conda install -c conda-forge c-compiler
Or build a wheel on another machine with scripts/build-wheel, and install that here."""

NO_RUST = """\
error: building longpole needs Rust {needed} or later. This machine has {found}, and {obstacle}.
Do one of these, then try again. None needs root:
  with rustup       rustup update stable && rustup default stable
  without it        curl -sSf https://sh.rustup.rs | sh -s -- -y && . ~/.cargo/env
  with conda        conda install -c conda-forge rust
Or build a wheel on another machine with scripts/build-wheel, and install that here."""


def _numbers(version: str) -> list[int]:
    return [int(number) for number in version.split(".")]


def _needed_rust() -> str:
    # Python 3.10 has no tomllib.
    return str(re.findall(r'rust-version = "(.+)"', (WORKSPACE / "Cargo.toml").read_text())[0])


def _installed_rust() -> str | None:
    if not (shutil.which("cargo") and shutil.which("rustc")):
        return None
    # With rustup but no toolchain, rustc exists and prints only an error.
    answer = subprocess.run(["rustc", "--version"], capture_output=True, text=True).stdout
    return match[1] if (match := re.match(r"rustc (\d+\.\d+)", answer)) else None


def has_rust() -> bool:
    installed = _installed_rust()
    return installed is not None and _numbers(installed) >= _numbers(_needed_rust())


def _no_rust(obstacle: str) -> SystemExit:
    return SystemExit(
        NO_RUST.format(needed=_needed_rust(), found=_installed_rust() or "none", obstacle=obstacle)
    )


def ensure_rust() -> None:
    """Puts a recent Rust on this process's PATH. If it must, it fetches one into the user's cache."""
    if has_rust():
        return
    if os.environ.get("MATURIN_NO_INSTALL_RUST"):
        raise _no_rust("MATURIN_NO_INSTALL_RUST forbids fetching one")
    os.environ.pop("RUSTUP_TOOLCHAIN", None)  # it may name the old one
    try:
        from puccinialin import setup_rust

        os.environ.update(setup_rust())
    except Exception as error:  # from the network, the disk or rustup: the advice is the same
        raise _no_rust(f"fetching one failed ({error})") from None


def ensure_compilers() -> None:
    if platform.system() != "Linux":
        raise SystemExit("error: longpole runs on Linux only.")
    own_linker = any(re.fullmatch(r"CARGO_TARGET_\w+_LINKER", name) for name in os.environ)
    if not (own_linker or shutil.which("cc")):
        raise SystemExit(NO_LINKER)
    ensure_rust()


if __name__ == "__main__":
    ensure_compilers()
    os.execvp(sys.argv[1], sys.argv[1:])
