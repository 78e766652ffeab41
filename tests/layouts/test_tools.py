import os

import pytest
from longpole._features.probe.layouts.tools import ToolError, ToolHung, Tools
from longpole._process.signals import StopSignal


def test_a_missing_tool_is_named(install, tools):
    with pytest.raises(ToolError, match="`lfs` is not on the PATH"):
        tools.run("lfs", "osts")


def test_a_tool_that_hangs_is_ended_with_what_it_started(install, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    install("lfs", f"sleep 600 > '{tmp_path}/pipe' & wait")
    with pytest.raises(ToolHung, match="`lfs df` did not answer in 300 ms"):
        Tools(0.3, StopSignal()).run("lfs", "df")
    os.set_blocking(reader, True)
    assert os.read(reader, 1) == b""
    os.close(reader)


def test_a_stop_signal_does_not_wait_for_the_time_limit(install):
    install("lfs", "exec sleep 600")
    with pytest.raises(ToolHung, match="after SIGTERM"):
        Tools(600, StopSignal("SIGTERM")).run("lfs", "df")
