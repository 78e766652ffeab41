import json
import resource
import shlex
import subprocess
import sys

import longpole
import pandas as pd
import pytest

GIB = 2**30
SMALL = ("--size", "4k")


def test_the_command_keeps_its_contract_and_leaves_only_its_two_files(cli_json, tmp_path):
    (tmp_path / "fs").mkdir()
    check = cli_json("check", "fs", "--max-bytes", "16MiB", "--slowest-of", 64, "--duration", "5m", *SMALL)
    assert {path.name for path in tmp_path.rglob("*")} == {"fs", check["samples"], check["report"]}
    samples = pd.read_csv(tmp_path / check["samples"], comment="#")
    assert check["n"] == len(samples) == sum(group["n"] for group in check["groups"])
    assert samples[samples.op == "write"].bytes.sum() < 8 * 2**20 and samples.bytes.sum() < 16 * 2**20
    kinds = [(group["key"]["op"], group["key"]["concurrency"]) for group in check["groups"]]
    # A limit that first shows at 64 is confirmed at 32.
    assert [kind for kind in kinds if kind[1] != 32] == [
        (op, level) for op in ("write", "read") for level in (1, 4, 16, 64)
    ]
    answers = {answer["op"]: answer for answer in check["answers"]}
    for group in check["groups"]:
        assert {*group["models"], *group["not_fitted"]} == {"gev", "splice"}
        assert group["quantiles"] == answers[group["key"]["op"]]["quantiles"]
    for group in cli_json("predict", check["samples"], "--slowest-of", 64)["groups"]:
        assert group["quantiles"] == answers[group["key"]["op"]]["quantiles"]
    assert [answer["read_data"] for answer in answers.values()] == [None, "just written"]


def test_where_n_fits_the_budgets_the_answer_is_the_measurement(slowfs, tmp_path):
    fs = slowfs(servers=8, latency_us=10_000)
    options = {"size": "4k", "max_bytes": "6MiB", "duration": "5m", "out": tmp_path / "s.csv"}
    result = longpole.check(fs.path, slowest_of=48, **options)
    rows = pd.read_csv(result.samples, comment="#").query("concurrency == 48").eval("end = start + seconds")
    for answer in result.answers:
        rounds, median = rows[rows.op == answer.op].groupby("round"), answer.quantiles["0.5"]
        waits = rounds.end.max() - rounds.start.min()
        assert waits.quantile(0.5, "lower") - 1e-8 <= median.value <= waits.quantile(0.5, "higher") + 1e-8
        assert (median.basis, answer.concurrency, answer.nodes) == ("measured", 48, 1)
        # The servers' own delay is a floor that no load on this machine can lower.
        assert median.value > 48 / 8 * 0.010


def test_a_limit_above_16_requests_is_found_and_one_answer_leads(slowfs, cli, tmp_path):
    fs = slowfs(servers=16, latency_us=60_000)
    options = ("--concurrency", 64, "--duration", "8s", "--out", "s.csv", *SMALL)
    text = " ".join(cli("check", fs.path, *options).stdout.split())
    assert text.startswith("512 writes of 4 KiB at once take ") and "1 time in 100, over" in text
    assert "predicted for one host" in text and "is queueing" in text and "just written" in text
    for group in longpole.predict(tmp_path / "s.csv", 512).groups:
        assert group.quantiles["0.5"].high > 512 / 16 * 0.060
        assert group.levels[-1] < 64 or (
            group.saturation and group.quantiles["0.5"].value > 0.75 * 512 / 16 * 0.060
        )


@pytest.mark.parametrize("duration", ["30s", "12h"])
def test_by_default_it_writes_at_most_8_gib_and_paces_itself(tmp_path, duration):
    limits = longpole.check(tmp_path, duration=duration, dry_run=True, out=tmp_path / "s.csv").probe.limits
    assert (limits.max_written, limits.paced) == (8 * GIB, True)


def test_the_climb_ends_at_the_limit_on_open_files(tmp_path):
    argv = [
        sys.executable,
        "-m",
        "longpole",
        "check",
        ".",
        "--max-bytes",
        "64MiB",
        "--duration",
        "5m",
        *SMALL,
        "--json",
    ]
    done = subprocess.run(
        argv,
        cwd=tmp_path,
        capture_output=True,
        check=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200)),
    )
    assert [answer["levels"][-1] for answer in json.loads(done.stdout)["answers"]] == [64, 64]


def test_reads_can_be_of_existing_files(cli, tmp_path):
    (tmp_path / "input").write_bytes(b"x" * 2**20)
    text = cli("check", ".", "--max-bytes", "4MiB", "--read-from", "input", "--out", "s.csv", *SMALL).stdout
    assert "reads are of existing files" in " ".join(text.split())
    reads = pd.read_csv(tmp_path / "s.csv", comment="#").query("op == 'read'")
    assert reads.offset.is_unique and reads.concurrency.max() > 1


def test_a_climb_that_ran_out_of_data_asks_for_more(tmp_path):
    (tmp_path / "input").write_bytes(b"x" * 12 * 4096)
    options = {"size": "4k", "max_bytes": "1MiB", "duration": "5m", "out": tmp_path / "s.csv"}
    reads = longpole.check(tmp_path, read_from=tmp_path / "input", **options).answers[1]
    (advice,) = (one.advice for one in reads.warnings if one.code == "limit_not_reached")
    assert reads.levels == (1,) and "more data to read" in advice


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


def test_few_ranks_make_several_requests_each_and_one_host_is_measured_alone(hosts, openmpi, tmp_path):
    launcher = shlex.join(map(str, openmpi.launcher(["n1", "n2"], ranks_per_host=2)))
    command = [sys.executable, "-m", "longpole", "check", ".", "--launcher", launcher, "--max-bytes", "4MiB"]
    check = json.loads(
        hosts.run(*command, *SMALL, "--slowest-of", 32, "--duration", "5m", "--json", cwd=tmp_path)
    )
    assert [(answer["nodes"], answer["concurrency"]) for answer in check["answers"]] == [(2, 32)] * 2
    rounds = pd.read_csv(tmp_path / check["samples"], comment="#").groupby(["concurrency", "round"])
    shapes = rounds.agg(hosts=("host", "nunique"), ranks=("rank", "nunique"), requests=("rank", "size"))
    assert {(32, 2, 4), (12, 1, 2), (1, 1, 1)} <= set(
        zip(shapes.requests, shapes.hosts, shapes.ranks, strict=True)
    )
    assert {host["name"] for host in check["blame"]["ranking"]} == {"n1", "n2"}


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
        ([".", "--slowest-of", 0], "--slowest-of must be"),
        ([".", "--nodes", 0], "--nodes must be"),
        ([".", "--duration", "soon"], "is not a time"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_measured(cli, tmp_path, arguments, message):
    assert message in cli("check", *arguments, code=2).stderr
    assert not list(tmp_path.iterdir())
