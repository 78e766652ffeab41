"""The build on machines that lack a compiler. A local server stands in for Rust's download site."""

import functools
import http.server
import os
import shutil
import subprocess
import sys
import threading
import zipfile

import pytest
from puccinialin import get_triple

from build_backend import glibc
from testbed.system import CHECKOUT, compile_c, run


def write_script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@pytest.fixture
def downloads(tmp_path):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def programs(tmp_path):
    """The whole PATH of a machine that has a linker and no Rust."""
    folder = tmp_path / "bin"
    folder.mkdir()
    (folder / "cc").symlink_to(shutil.which("cc"))
    return folder


@pytest.fixture
def ask_for_rust(tmp_path, programs, downloads):
    def ask(**variables):
        env = {"PATH": programs, "HOME": tmp_path, "RUSTUP_UPDATE_ROOT": downloads, **variables}
        argv = [sys.executable, "-m", "build_backend.toolchain", "rustc", "--version"]
        return subprocess.run(argv, cwd=CHECKOUT, env=env, capture_output=True, text=True)

    return ask


def test_a_missing_linker_is_explained(ask_for_rust, programs):
    (programs / "cc").unlink()
    done = ask_for_rust()
    assert done.returncode == 1
    assert "needs a C compiler" in done.stderr and "module load gcc" in done.stderr


def test_a_failed_download_of_rust_is_explained(ask_for_rust):
    done = ask_for_rust()
    assert done.returncode == 1
    assert "has none, and fetching one failed" in done.stderr and "rustup update" in done.stderr
    assert "Traceback" not in done.stderr


def test_fetching_rust_can_be_forbidden(ask_for_rust):
    assert "forbids fetching" in ask_for_rust(MATURIN_NO_INSTALL_RUST="1").stderr


@pytest.mark.parametrize("old_rust", [None, "echo rustc 1.9.0", "echo no default toolchain >&2; exit 1"])
def test_a_missing_old_or_broken_rust_is_replaced(ask_for_rust, programs, tmp_path, needs, old_rust):
    needs("rustc")
    if old_rust:
        write_script(programs / "rustc", old_rust)
        write_script(programs / "cargo", old_rust)
    real = run("rustc", "--print", "sysroot").strip()
    installer = tmp_path / "site/dist" / get_triple(sys.stderr) / "rustup-init"
    write_script(installer, f'PATH={os.defpath} ln -s "{real}/bin" "$CARGO_HOME/bin"')
    assert ask_for_rust().stdout.endswith(run("rustc", "--version"))


def test_a_wheel_that_needs_a_newer_glibc_is_refused(tmp_path):
    source = tmp_path / "new.c"
    source.write_text("#include <sys/random.h>\nint main(void) { char c; return getentropy(&c, 1); }\n")
    with zipfile.ZipFile(tmp_path / "new.whl", "w") as wheel:
        wheel.write(compile_c(tmp_path / "new", source), "program")
    with pytest.raises(SystemExit, match=r"program needs .*GLIBC_2\.25"):
        glibc.verify(tmp_path / "new.whl")


def test_symbol_versions_are_compared_as_numbers():
    versions = [
        "GLIBC_2.2.5",
        "GLIBC_2.17",
        "GCC_4.2.0",
        "GLIBC_2.18",
        "GLIBC_PRIVATE",
        "GCC_7.0.0",
        "OTHER_1",
    ]
    assert list(filter(glibc.is_old_enough, versions)) == versions[:3]
