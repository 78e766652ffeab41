from pathlib import Path

import longpole
import numpy as np
import pandas as pd
import pytest


def crossed(n=12_800, targets=16, hosts=4, seed=1):
    """Equal heavy-tailed targets, each visited by every host."""
    rng = np.random.default_rng(seed)
    names = {
        "target": [f"ost{i % targets}" for i in range(n)],
        "host": [f"n{i // targets % hosts}" for i in range(n)],
    }
    return pd.DataFrame(names | {"latency_ms": 1 + rng.pareto(2.0, n)})


def slowed(table, factor, **which):
    ((column, name),) = which.items()
    return table.assign(latency_ms=table.latency_ms * np.where(table[column] == name, factor, 1))


def accused(table, **options):
    return [(one.by, one.name, one.statistic) for one in longpole.blame(table, **options).suspects]


@pytest.mark.parametrize("seed", range(5))
def test_equal_heavy_tailed_targets_are_not_accused(seed):
    assert accused(crossed(targets=64, seed=seed)) == []


def test_a_slow_target_is_named_with_its_slowdown_and_the_gain():
    result = longpole.blame(slowed(crossed(), 4, target="ost3"))
    (suspect,) = result.suspects
    assert (suspect.name, suspect.slowdown) == ("ost3", pytest.approx(4, rel=0.05))
    assert suspect.interval.low < 4 < suspect.interval.high
    draws = 1 + np.random.default_rng(1).pareto(2.0, (100_000, 16))
    expected = np.median((draws * np.r_[4, np.ones(15)]).max(1)) / np.median(draws.max(1))
    assert result.gains[0].speedup == pytest.approx(expected, rel=0.06)


def test_a_mild_straggler_is_seen_beside_a_gross_one():
    table = slowed(slowed(crossed(targets=4), 50, target="ost0"), 1.4, target="ost2")
    assert accused(table) == [("target", "ost0", "median"), ("target", "ost2", "median")]


def test_a_bad_tail_under_a_fine_median_is_seen():
    table = crossed()
    stalls = np.where(np.random.default_rng(2).random(len(table)) < 0.05, 30, 1)
    (suspect,) = longpole.blame(slowed(table, stalls, target="ost5")).suspects
    assert (suspect.name, suspect.statistic) == ("ost5", "p99")
    assert suspect.ratios["median"] < 1.1 < 3 < suspect.slowdown


def test_a_slow_client_is_not_blamed_on_the_target_that_it_favours():
    table = crossed(n=25_600, targets=4)
    rarely = np.random.default_rng(2).random(len(table)) < 0.1
    table = slowed(table[((table.host == "n1") == (table.target == "ost1")) | rarely], 3, host="n1")
    assert accused(table) == [("host", "n1", "median")]
    assert accused(table, by="target") == []


def test_a_target_that_only_got_larger_requests_is_not_slow():
    table = crossed(targets=4, hosts=1)
    large = np.random.default_rng(2).random(len(table)) < np.where(table.target == "ost0", 0.9, 0.1)
    assert (
        accused(
            table.assign(bytes=np.where(large, 2**24, 2**20), latency_ms=table.latency_ms * (1 + 15 * large))
        )
        == []
    )


def test_one_fast_target_does_not_make_the_others_suspects():
    assert accused(slowed(crossed(targets=4), 0.1, target="ost0")) == []


def test_one_target_is_nothing_to_compare():
    with pytest.raises(longpole.InputError, match="nothing to compare"):
        longpole.blame(crossed(targets=1, hosts=1))


@pytest.mark.parametrize(("typical", "factor", "expected"), [(1.49, 1.04, []), (0.3, 10, ["ost1"])])
def test_a_coarse_timer_neither_makes_nor_hides_a_straggler(typical, factor, expected):
    table = crossed(targets=4).assign(
        latency_ms=np.random.default_rng(1).lognormal(np.log(typical), 0.3, 12_800)
    )
    result = longpole.blame(slowed(table, factor, target="ost1").round())
    assert [suspect.name for suspect in result.suspects] == expected
    assert [warning.code for warning in result.warnings] == ["coarse_timer"]


def test_bursts_that_every_target_has_accuse_no_one():
    def trial(seed):
        rng = np.random.default_rng(seed)
        times = rng.lognormal(0, 0.2, (1000, 16))
        for target, start in zip(rng.integers(0, 16, 16), rng.integers(0, 990, 16), strict=True):
            times[start : start + 10, target] *= 20
        return accused(pd.DataFrame({"target": np.tile(range(16), 1000), "ms": times.ravel()}))

    assert sum(bool(trial(seed)) for seed in range(20)) <= 1


def test_a_stray_row_does_not_uncross_the_others():
    table = crossed(hosts=8, targets=8)
    own = (table.target.str[3:].astype(int) - table.host.str[1:].astype(int)) % 8 < 2
    stray = pd.DataFrame({"target": ["ost9"], "host": ["login"], "latency_ms": [1.0]})
    assert accused(pd.concat([slowed(table[own], 3, host="n2"), stray])) == [("host", "n2", "median")]


def test_the_only_peer_of_a_suspect_is_the_yardstick():
    ranking = longpole.blame(slowed(crossed(targets=2, hosts=1), 3, target="ost0")).ranking
    assert [one.slowdown for one in ranking] == [pytest.approx(3, rel=0.03), 1]


def test_darshans_bad_ost_is_found_and_its_good_ones_are_not():
    logs = Path(pytest.importorskip("darshan").__file__).parent
    assert accused(next(logs.rglob("sample-badost.darshan"))) == [("target", "14", "median")]
    assert accused(next(logs.rglob("sample-goodost.darshan"))) == []


def test_the_command_keeps_its_contract_and_draws_a_heat_map(cli, cli_json, tmp_path):
    slowed(crossed(), 4, host="n2").rename(columns={"target": "ost"}).to_csv(
        tmp_path / "lat.csv", index=False
    )
    (suspect,) = cli_json("blame", "lat.csv", "--by", "host")["suspects"]
    assert (suspect["name"], suspect["statistic"], round(suspect["slowdown"])) == ("n2", "median", 4)
    assert "····██··" in cli("blame", "lat.csv").stdout


def test_the_heat_map_of_very_many_requests_is_drawn_from_some(monkeypatch):
    monkeypatch.setattr("longpole._features.blame.rows.MAP_SAMPLES", 2000)
    rows = np.arange(16_000)
    seconds = np.random.default_rng(0).uniform(0.9, 1.1, len(rows)) * np.where(rows % 8 == 3, 2, 1)
    [heat] = longpole.blame(
        pd.DataFrame({"timestamp": rows, "target": rows % 8, "seconds": seconds})
    ).heat_maps
    assert np.nanmedian(heat.ratios, axis=1) == pytest.approx([1, 1, 1, 2, 1, 1, 1, 1], rel=0.1)
