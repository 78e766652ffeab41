"""Failures count, confounded evidence accuses no one, and "no suspect" is said only after looking."""

import longpole
import numpy as np
import pandas as pd
import pytest
from longpole._features.blame.text import summary, title


def requests(targets=4, each=200, seed=0):
    """Equal targets that take turns."""
    n = targets * each
    times = np.random.default_rng(seed).lognormal(0, 0.2, n)
    return pd.DataFrame({"target": [f"t{i % targets}" for i in range(n)], "latency_ms": times})


def slowed(table, which, factor=3):
    return table.assign(latency_ms=table.latency_ms * np.where(which, factor, 1))


def answer(table, **options):
    result = longpole.blame(table, **options)
    assert summary(result)
    assert title(result).startswith("Cannot tell") == (result.gate.outcome == "cannot_tell")
    return [one.name for one in result.suspects], [one.code for one in result.gate.unknowns]


def undecided(table):
    result = longpole.blame(table)
    assert (result.gate.outcome, result.suspects, result.gains) == ("cannot_tell", (), ())
    return {(one.name, one.rival) for one in result.ranking if one.verdict == "undecided"}


@pytest.mark.parametrize(("targets", "each"), [(4, 200), (4, 1), (2, 50)])
def test_a_target_that_fails_every_request_is_the_suspect(targets, each):
    table = requests(targets, each)
    table = slowed(table, table.target == "t1", 0.01).assign(error=np.where(table.target == "t1", "EIO", ""))
    (suspect,) = longpole.blame(table).suspects
    assert (suspect.name, suspect.statistic, suspect.failed) == ("t1", "failures", each)
    assert title(longpole.blame(table)).startswith(f"1 suspect among {targets} targets")


def test_the_command_reads_a_probes_failures_and_can_be_a_gate(cli, cli_json, tmp_path):
    for name in ("a", "b", "c"):
        (tmp_path / name).mkdir()
    out = longpole.probe(tmp_path, out=tmp_path / "s.csv", targets=["a", "b", "c"], size="4k", rounds=30).out
    lines = out.read_text().splitlines()
    out.write_text("".join(f"{line}{'EIO' * (',c,' in line)}\n" for line in lines))
    options = "blame", out, "--min-slowdown", "100"
    (suspect,) = cli_json(*options, "--fail-on-suspect", code=3)["suspects"]
    assert (suspect["name"], suspect["failed"], suspect["slowdown"]) == ("c", suspect["n"], None)
    assert "requests of target c failed" in cli(*options, "--report", "a.html").stdout


def test_failures_are_judged_against_the_peers():
    table, draws = requests(each=1000), np.random.default_rng(1).random(4000)

    def failing(which):
        return answer(table.assign(error=np.where(which, "timeout", "")))

    assert failing(draws < 0.02) == ([], [])
    assert failing(draws < np.where(table.target == "t2", 0.1, 0.02)) == (["t2"], [])
    assert failing(table.target.isin(["t0", "t1", "t2"]))[0] == ["t0", "t1", "t2"]
    assert failing(table.index == 3999) == ([], ["few_failures"])


def test_a_client_that_fails_is_not_blamed_on_its_targets():
    table = requests().assign(host=[f"n{i // 4 % 3}" for i in range(800)])
    assert answer(table.assign(errno=np.where(table.host == "n1", 5, 0))) == (["n1"], [])


def test_a_target_with_no_values_is_not_passed_over():
    table = requests()
    assert answer(slowed(table, table.target == "t3", np.nan)) == ([], ["no_values"])


def test_a_host_and_a_target_that_keep_to_each_other_are_not_named():
    table = requests().assign(host=lambda table: "n" + table.target.str[1:])
    assert undecided(slowed(table, table.host == "n1")) == {("t1", "host"), ("n1", "target")}


def test_a_target_that_is_slow_for_each_of_its_own_hosts_is_named():
    table = requests(each=400).assign(host=[f"n{i % 32}" for i in range(1600)])
    assert answer(slowed(table, table.target == "t1")) == (["t1"], [])
    assert answer(slowed(table, table.host == "n1"))[0] == ["n1"]


@pytest.mark.parametrize("column", ["directory", "path"])
def test_a_client_is_not_accused_for_the_slow_directory_that_it_was_given(column):
    table = requests().rename(columns={"target": "host"})
    draws = np.random.default_rng(1).random(len(table))

    def placed(in_slow, factor=1):
        places = [
            f"/{'slow' if slow else 'fast'}" + f"/{row}" * (column == "path")
            for row, slow in enumerate(in_slow)
        ]
        return slowed(slowed(table, in_slow), table.host == "t1", factor).assign(**{column: places})

    assert undecided(placed(table.host == "t1")) == {("t1", "directory")}
    mostly = (table.host == "t1") | (draws < 0.1)
    assert answer(placed(mostly)) == ([], [])
    (suspect,) = longpole.blame(placed(mostly, factor=2)).suspects
    assert (suspect.name, suspect.slowdown) == ("t1", pytest.approx(2, rel=0.1))


@pytest.mark.parametrize("each", [12, 200])
def test_targets_that_were_used_at_different_times_are_not_accused(each):
    table = requests(8, each).sort_values("target").assign(start=np.arange(8 * each) / 10)
    assert undecided(slowed(table, table.target == "t5")) == {("t5", "time")}


def test_targets_that_were_alone_in_a_busy_period_are_not_accused():
    table = requests(8)
    table["start"] = np.arange(len(table)) + 1e4 * (table.target.str[1:].astype(int) // 2)
    assert undecided(slowed(table, table.target.isin(["t2", "t3"]))) == {("t2", "time"), ("t3", "time")}


@pytest.mark.parametrize("visit", [1, 20])
def test_a_target_that_is_slow_whenever_its_turn_comes_is_named(visit):
    table = requests().assign(target=[f"t{i // visit % 4}" for i in range(800)], start=np.arange(800.0))
    assert answer(slowed(table, table.target == "t2")) == (["t2"], [])


@pytest.mark.parametrize("files", [1, 8])
def test_one_slow_file_does_not_accuse_its_target_but_many_do(files):
    table = requests(8).assign(path=[f"/out/{i % (8 * files)}" for i in range(1600)])
    table = slowed(table, table.target == "t5")
    assert answer(table) == (([], ["confounded"]) if files == 1 else (["t5"], []))


def test_separate_probes_met_different_loads(tmp_path):
    header = "round,rank,host,target,op,bytes,offset,concurrency,api,cache,start,seconds"

    def probes(minutes_apart):
        for host in range(4):
            times = np.random.default_rng(host).lognormal(host == 2, 0.2, 100)
            rows = (f"{i},0,n{host},.,write,4096,0,1,posix,bypass,{i},{x}\n" for i, x in enumerate(times))
            started = f'# started: "2026-03-01T12:{host * minutes_apart:02}:00+00:00"'
            (tmp_path / f"{host}.csv").write_text(
                f"# longpole samples 1\n{started}\n{header}\n{''.join(rows)}"
            )
        return sorted(tmp_path.glob("*.csv"))

    assert undecided(probes(10)) == {("n2", "time")}
    assert answer(probes(0)) == (["n2"], [])


def test_the_lowest_rate_is_the_slowest():
    table = requests()
    for name in ("iops", "write (MB/s)"):
        rates = slowed(table, table.target == "t1", 0.5).rename(columns={"latency_ms": name})
        (suspect,) = longpole.blame(rates).suspects
        assert (suspect.name, suspect.slowdown) == ("t1", pytest.approx(2, rel=0.1))


def test_no_suspect_is_a_pass_only_if_everyone_was_judged():
    table = requests()
    assert answer(table) == ([], [])
    assert answer(requests(each=3)) == ([], ["few_samples"])
    assert answer(slowed(table, table.target != "t0", 10)) == ([], ["most_are_slow"])
    assert answer(table.assign(bytes=np.where(table.target == "t0", 4096, 512))) == ([], ["not_compared"])


@pytest.mark.parametrize(("apart", "code"), [(100, 4), (0, 3)])
def test_a_darshan_log_whose_targets_each_hold_one_file_of_another_time(cli_json, tmp_path, apart, code):
    """Eight files on each, written side by side, do show the slow one."""
    lines, random = ["# darshan log version: 3.41", "# nprocs: 1"], np.random.default_rng(0)
    for file in range(6 if apart else 48):
        target = file % 6
        lines += [f"# DXT, file_id: {file}, file_name: /scratch/{file}", "# DXT, rank: 0, hostname: node1"]
        for turn, seconds in enumerate(random.lognormal(-4, 0.2, 50) * (3 if target == 2 else 1)):
            start = file * apart + turn
            lines.append(
                f" X_POSIX 0 write {turn} {turn * 4096} 4096 {start} {start + seconds:.4f} [ {target}]"
            )
    (tmp_path / "job.txt").write_text("\n".join([*lines, ""]))
    result = cli_json("blame", "job.txt", "--fail-on-suspect", code=code)
    assert [one["name"] for one in result["suspects"]] == ([] if apart else ["2"])
