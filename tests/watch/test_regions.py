import longpole
import numpy as np
import pytest


def bands(series):
    return [(region.first, region.last, round(region.center, -1), region.origin) for region in series.regions]


def test_each_run_has_one_of_the_four_states(site):
    site.add([*site.levels((100, 30)), 80, 120, np.nan, 100])
    assert site.watch().series[0].states() == [
        *["in_control"] * 30,
        *["under_performing", "over_performing", "failed", "in_control"],
    ]


def test_a_few_runs_are_not_judged(site):
    site.add([100, 101, 5])
    result = site.watch()
    assert (result.series[0].states(), result.warnings[0].code) == (["unjudged"] * 3, "few_runs")


def test_an_improvement_begins_a_region_and_a_regression_is_held_to_the_old_one(site):
    site.add(site.levels((100, 20), (150, 20), (120, 20), (150, 20)))
    (series,) = site.watch().series
    assert bands(series) == [
        (0, 19, 100, "automatic"),
        (20, 59, 150, "automatic"),
        (60, 79, 150, "automatic"),
    ]
    assert series.states()[40:60] == ["under_performing"] * 20


def test_stragglers_do_not_widen_a_region(site):
    site.add(site.levels((100, 200)) * np.where(np.arange(200) % 8, 1, 0.5))
    (series,) = site.watch().series
    assert series.counts["under_performing"] == 25
    assert series.regions[0].low == pytest.approx(97, abs=0.5)


def test_xdmods_region_is_three_deviations_of_the_first_twenty_runs_for_ever(site):
    values = site.levels((100, 30), (150, 30))
    site.add(values)
    (series,) = site.watch(rule="xdmod").series
    (region,) = series.regions
    mean, deviation = values[:20].mean(), values[:20].std(ddof=1)
    assert (region.low, region.high) == pytest.approx((mean - 3 * deviation, mean + 3 * deviation))
    assert series.states()[30:] == ["over_performing"] * 30


@pytest.mark.parametrize("rule", ["robust", "xdmod"])
def test_a_constant_is_in_control(site, rule):
    site.add([0.1] * 30)
    assert site.watch(rule=rule).series[0].counts["in_control"] == 30


def test_a_users_region_holds_for_its_metric_until_it_is_reset(site):
    site.add({name: site.levels((100, 20), (150, 20), (200, 20)) for name in ("read", "write")})
    automatic = site.watch().series
    longpole.set_region(site.day(25), site.day(35), store=site.path, metrics="wr*")
    read, write = site.watch().series
    assert read == automatic[0]
    assert bands(write) == [(0, 19, 100, "automatic"), (20, 24, 150, "automatic"), (25, 59, 150, "user")]
    assert write.latest == "over_performing"
    longpole.set_region(None, store=site.path)
    assert site.watch().series == automatic


def test_a_region_from_now_on_waits_for_its_runs(site):
    site.add(site.levels((100, 20)))
    longpole.set_region(site.day(20), store=site.path)
    site.add(site.levels((50, 2)))
    assert site.watch().series[0].latest == "unjudged"
    site.add(site.levels((50, 4)))
    assert bands(site.watch().series[0])[-1] == (20, 25, 50, "user")


@pytest.mark.parametrize(("days", "cause"), [((10, 12), "5 good runs"), ((12, 10), "must begin before")])
def test_a_useless_period_is_refused_and_not_kept(site, days, cause):
    site.add(site.levels((100, 20)))
    with pytest.raises(longpole.InputError, match=cause):
        longpole.set_region(*map(site.day, days), store=site.path)
    assert bands(site.watch().series[0]) == [(0, 19, 100, "automatic")]
