"""A site's own program as a kernel."""

import msgspec
import pytest
from kernels.entries import cause, output, values
from longpole._base.runs import Metric
from longpole._features.kernels.request import Custom, Pattern

RATE = {"metrics": {"rate": Pattern(r"rate: (\S+)")}}


def test_a_few_lines_of_toml_make_a_kernel(run, tmp_path):
    (tmp_path / "in put").write_text("rate: 1 MB/s\nrate: 2.5 MB/s\nstep 1.5D+01 ms\nconverged\n")
    toml = rf"""
        command = "cat 'in put'"
        inputs = ["{tmp_path}/in put"]
        valid = '^converged$'
        metrics.rate = {{ pattern = 'rate: (\S+)', unit = "MB/s", better = "larger" }}
        metrics.step = {{ pattern = 'step (\S+) ms', unit = "ms" }}
    """
    entry = run("ours", custom=msgspec.toml.decode(toml, type=Custom))
    assert list(values(entry)) == ["wall_time", "user_time", "system_time", "rate", "step"]
    assert entry.run.metrics[3:] == (
        Metric("rate", 2.5e6, "B/s", "larger"),
        Metric("step", 0.015, "s", "smaller"),
    )
    assert "cat" in entry.run.environment["executable"] and entry.run.time.tzinfo
    assert output(entry) == (tmp_path / "in put").read_text()


def test_arguments_stay_text(run):
    words = ("$(id)", "a 'b' \"c\"", "*", "{x}", "${ranks}", "", "|")
    entry = run("ours", custom=Custom(command=("printf", r"%s\n", *words, "n={ranks}")), ranks=3)
    assert output(entry).split("\n") == [*words, "n=3", ""]


def test_what_goes_to_stderr_counts_as_output(script):
    assert values(script("echo rate: 7 >&2", RATE))["rate"] == 7


@pytest.mark.parametrize("number", ["1,234", "nan", "inf", "fast"])
def test_what_is_no_plain_number_is_not_guessed_at(script, number):
    assert f'found "{number}"' in cause(script(f"echo rate: {number}", RATE))


def test_a_run_without_its_metric_or_its_proof_fails(script):
    assert "the pattern of rate" in cause(script("echo speed: 3", RATE))
    assert "does not match 'PASSED'" in cause(script("echo rate: 3", RATE | {"valid": "PASSED"}))


def test_a_missing_input_is_named(script):
    assert "/no/such/input" in cause(script("true", {"inputs": ("/no/such/input",)}))


def test_cpu_time_is_summed_over_the_ranks(script, needs):
    needs("mpirun")
    # Each rank spins until it has used 20 ticks.
    spin = "until set -- $(cat /proc/$$/stat) && [ $((${14} + ${15} + ${16} + ${17})) -ge 20 ]; do :; done"
    times = values(script(spin, {"mpi": True}, ranks=3))
    assert 0.59 < times["user_time"] + times["system_time"] < 1


def test_a_launcher_that_starts_too_few_ranks_is_caught(script):
    assert cause(script("true", {"mpi": True}, ranks=2, launcher="env")).endswith("2 ranks, and started 1.")
