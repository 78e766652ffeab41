import json
import math
import shlex
import sys

import longpole
import numpy as np
import pandas as pd
import pytest
from longpole import Estimate
from longpole._base.samples import Labels, Samples
from longpole._check.run import _cycle
from longpole._check.self_test import SelfTest, Trial, if_shared, overlapped, self_test
from longpole._models.groups import Group
from longpole._models.method import Method

KEY = {"op": "write", "concurrency": 4, "host": "n1"}
SMALL = ("--size", "4k")


def test_the_command_keeps_its_contract_and_leaves_only_its_two_files(cli_json, tmp_path):
    (tmp_path / "fs").mkdir()
    answer = cli_json("check", "fs", "--max-bytes", "16MiB", "--slowest-of", 64, *SMALL)
    assert {path.name for path in tmp_path.rglob("*")} == {"fs", answer["samples"], answer["report"]}
    samples = pd.read_csv(tmp_path / answer["samples"], comment="#")
    assert answer["n"] == len(samples) == sum(group["n"] for group in answer["groups"])
    kinds = [(group["key"]["op"], group["key"]["concurrency"]) for group in answer["groups"]]
    assert kinds == [(op, level) for op in ("write", "read") for level in (1, 4, 16)]
    for group in answer["groups"]:
        assert {*group["models"], *group["not_fitted"]} == {"gev", "splice"}
        assert 0 < group["quantiles"]["0.5"]["value"] <= group["quantiles"]["0.99"]["value"]
        assert group["extrapolated"]
    again = cli_json("predict", answer["samples"], "--slowest-of", 64)["groups"]
    assert again[0]["quantiles"] == answer["groups"][3]["quantiles"]


def test_independent_requests_pass_the_self_test_and_are_predicted(slowfs, tmp_path):
    fs = slowfs(servers=16, latency_us=60_000, jitter_us=3000)
    result = longpole.check(
        fs.path, size="4k", concurrency=2, slowest_of=8, max_bytes="800k", out=tmp_path / "s.csv"
    )
    for answer in result.answers:
        assert answer.self_test.verdict == "passed"
        # The servers' own delay is a floor that no load on this machine can lower.
        assert answer.quantiles["0.5"].value > 0.060 - 0.5 * 0.003 * math.log(1 - 0.5 ** (1 / 8))
    assert result.report.parent == tmp_path


def test_a_shared_bottleneck_is_found_and_the_measurement_leads(slowfs, cli):
    fs = slowfs(servers=1, latency_us=5000)
    text = cli("check", fs.path, "--max-bytes", "3MiB", *SMALL).stdout
    assert "Writes: they share a bottleneck" in text
    assert text.index("of 16, measured") < text.index("of 512, assuming independence")
    assert "of 512, if all share it" in text
    assert "samples would settle it" in text
    assert len(text.splitlines()) <= 26


def test_one_round_at_the_highest_level_can_show_a_bottleneck():
    lone = Group({}, np.array([0.51, 0.53, 0.52, 0.55, 0.52, 0.54]))
    test = self_test({1: lone, 16: Group({}, np.array([8.4]))}, True, Method())
    assert (test.verdict, test.concurrency) == ("failed", 16)
    assert if_shared(test, 512).value == pytest.approx(268, rel=0.02)


def test_only_an_earlier_report_is_replaced_without_force(cli, tmp_path):
    quick = ("check", ".", "--max-bytes", "1MiB", "--concurrency", 2, *SMALL)
    cli(*quick, "--out", "first.csv")
    before = (tmp_path / "first.csv").read_bytes()
    assert "is no report" in cli(*quick, "--report", "first.csv", code=2).stderr
    assert (tmp_path / "first.csv").read_bytes() == before
    assert "first.html" in cli(*quick, "--report", "first.html").stdout


def test_the_answer_survives_a_report_that_cannot_be_written(cli):
    done = cli("check", ".", "--max-bytes", "1MiB", "--out", "s.csv", "--report", "/dev/full", *SMALL, code=1)
    assert "Samples: s.csv" in done.stdout
    assert "No space left" in " ".join(done.stderr.split())


def test_a_hung_mount_that_would_hold_the_report_is_reported(slowfs, cli):
    fs = slowfs()
    fs.configure(hang=True)
    assert "hung" in cli("check", fs.path, "--timeout", "1s", "--report", fs.path / "r.html", code=1).stderr


def test_a_slow_target_is_named(slowfs, cli, tmp_path):
    for name, latency in (("a", 2000), ("b", 30_000), ("c", 2000)):
        slowfs(tmp_path / "fs" / name, latency_us=latency)
    targets = [f"--target={name}" for name in "abc"]
    text = cli("check", "fs", *targets, "--concurrency", 3, "--max-bytes", "1MiB", *SMALL).stdout
    assert "The median of target b is" in text


def test_it_runs_across_hosts_with_every_rank(hosts, openmpi, tmp_path):
    launcher = shlex.join(map(str, openmpi.launcher(["n1", "n2"], ranks_per_host=2)))
    command = [sys.executable, "-m", "longpole", "check", ".", "--launcher", launcher, "--max-bytes", "2MiB"]
    answer = json.loads(hosts.run(*command, *SMALL, "--json", cwd=tmp_path))
    assert {group["key"]["concurrency"] for group in answer["groups"]} == {1, 2, 4}
    assert {host["name"] for host in answer["blame"]["ranking"]} == {"n1", "n2"}


@pytest.mark.parametrize(("gap", "expected"), [(0.1, True), (1.0, False)])
def test_requests_that_took_turns_did_not_overlap(gap, expected):
    labels = {name: Labels((value,), np.zeros(40, np.uint8)) for name, value in KEY.items()}
    samples = Samples(np.ones(40), labels=labels, rounds=np.arange(40) // 4, starts=np.arange(40) * gap)
    assert overlapped(samples, "write", 4) is expected


def test_a_queue_is_extended_to_all_the_requests():
    measured = {"4": {"0.5": Estimate(4.0, 3.0, 5.0)}, "16": {"0.5": Estimate(16.0, 15.0, 17.0)}}
    test = SelfTest(16, measured, (Trial(4, Estimate(5.0, 4.0, 6.0), -69.0),), "failed")
    assert if_shared(test, 40) == Estimate(40.0, 35.0, 45.0)
    assert if_shared(test, 10) == Estimate(10.0, 9.0, 11.0)
    assert if_shared(test, 16) is None


def test_too_few_samples_are_kept_and_explained(cli, tmp_path):
    assert (
        "too few to model" in cli("check", ".", "--max-bytes", "16k", "--out", "s.csv", *SMALL, code=1).stderr
    )
    assert (tmp_path / "s.csv").exists()


def test_a_dry_run_writes_nothing(cli, tmp_path):
    assert "Nothing was written" in cli("check", ".", "--dry-run").stdout
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing"], "missing"),
        ([".", "--report", "nowhere/r.html"], "nowhere"),
        ([".", "--report", "x", "--out", "x"], "cannot both"),
        ([".", "--slowest-of", 0], "slowest of N"),
        ([".", "--duration", "soon"], "is not a time"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_measured(cli, tmp_path, arguments, message):
    assert message in cli("check", *arguments, code=2).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("highest", "levels"), [(16, {1, 4, 16}), (24, {1, 4, 24}), (7, {1, 7})])
def test_every_lower_level_divides_the_highest(highest, levels):
    assert {step.concurrency for step in _cycle(4096, highest)} == levels
