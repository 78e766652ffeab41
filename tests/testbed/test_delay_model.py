from pathlib import Path

from testbed.slowfs import SOURCES
from testbed.system import compile_c, run


def test_the_delay_model_passes_its_c_tests(tmp_path):
    tests = Path(__file__).with_name("delay_model_test.c")
    program = compile_c(tmp_path / "test", "-I", SOURCES, tests, SOURCES / "delay_model.c")
    assert run(program) == "0 failures\n"
