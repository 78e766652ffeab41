"""Tab, pressed in real shells."""

import os
import pty
import select
import subprocess
import sys
from pathlib import Path

import pytest

SHELLS = {
    "bash": ["bash", "--noprofile", "--rcfile", "rc", "-i"],
    "zsh": ["zsh", "--no-globalrcs", "-i"],
}
# What is typed before Tab, and what the line has become after it.
COMPLETIONS = {
    "fore": "forecast",
    "predict --slow": "predict --slowest-of",
    "fit lat": "fit latencies.csv",
    "check s": "check scratch",
    "replay run.trace --dir s": "replay run.trace --dir scratch",
    "fit x --model=wei": "fit x --model=weibull",
    "fit a:b --column=c --pivot k": "fit a:b --column=c --pivot ks",
    "probe . --op write,rea": "probe . --op write,read",
    "kernel run probe lam": "kernel run probe lammps",
    "tick --kernel sol": "tick --kernel solver",
    "runs export --out lat": "runs export --out latencies.csv",
}


@pytest.fixture
def home(tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    (tmp_path / "samples.csv").touch()
    (tmp_path / "latencies.csv").touch()
    (tmp_path / "config.toml").write_text('version = 1\n[custom.solver]\ncommand = "true"\n')
    monkeypatch.setenv("LONGPOLE_CONFIG", str(tmp_path / "config.toml"))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("ZDOTDIR", str(tmp_path))
    monkeypatch.setenv("TERM", "dumb")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def type_into(argv, keys):
    keyboard, terminal = pty.openpty()
    with subprocess.Popen(argv, stdin=terminal, stdout=terminal, stderr=terminal) as shell:
        os.write(keyboard, keys.encode())
        try:
            while shell.poll() is None:
                if select.select([keyboard], [], [], 0.05)[0]:
                    os.read(keyboard, 4096)
        finally:
            shell.kill()
            os.close(keyboard)
            os.close(terminal)


@pytest.mark.parametrize(("shell", "startup"), [("bash", "rc"), ("zsh", ".zshrc")])
def test_tab_completes_the_line(cli, needs, home, shell, startup):
    needs(shell)
    (home / startup).write_text("bindkey -e" * (shell == "zsh") + cli("completion", shell).stdout)
    # Ctrl-A goes back to the start of the line, to have it written down instead of run.
    keys = "".join(f"longpole {typed}\t\x01echo >>lines \n" for typed in COMPLETIONS)
    type_into(["timeout", "--foreground", "-s", "KILL", "120", *SHELLS[shell]], keys + "exit\n")
    lines = [line.rstrip("/") for line in (home / "lines").read_text().splitlines()]
    assert lines == [f"longpole {line}" for line in COMPLETIONS.values()]


def test_fish_is_offered_the_same(cli, needs, home):
    needs("fish")
    (home / "longpole.fish").write_text(cli("completion", "fish").stdout)
    for typed in ("fore", "check s", "kernel run probe lam"):
        script = f"source longpole.fish; complete --do-complete 'longpole {typed}'"
        offered = subprocess.check_output(["fish", "--no-config", "-c", script], text=True)
        assert offered.split()[0].rstrip("/") == COMPLETIONS[typed].split()[-1]


def test_completing_a_command_imports_none():
    asking = {"_LONGPOLE_COMPLETE": "bash_complete", "COMP_LINE": "longpole pr"}
    argv = [sys.executable, "-v", "-m", "longpole"]
    done = subprocess.run(argv, env=os.environ | asking, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["plain,probe", "plain,predict"]
    assert "import 'click'" in done.stderr
    assert not [name for name in ("longpole._cli.probe", "numpy") if f"import '{name}'" in done.stderr]
