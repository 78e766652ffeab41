import longpole
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.truths import SINGLES, SPLICES, draw


def codes(result):
    return {warning.code for warning in result.warnings}


@pytest.mark.parametrize("family", SINGLES)
def test_the_true_family_ranks_first_and_fits(family):
    group = longpole.fit(draw(SINGLES[family], 3000, 1), replicates=39).groups[0]
    assert group.best == family
    assert group.model.verdict == "fits"


@pytest.mark.parametrize(("truth", "tail"), [("Pareto 2.5", "powerlaw"), ("exponential", "exponential")])
@pytest.mark.parametrize("rule", ["bic", "ks"])
def test_a_splice_is_recovered_by_either_rule(truth, tail, rule):
    splice = longpole.fit(draw(SPLICES[truth], 20_000, 1), pivot=rule, replicates=0).model
    assert (splice.family, splice.head.family) == ("splice", "normal")
    assert splice.head.params == pytest.approx({"mean": 1, "sd": 0.1}, rel=0.03)
    assert splice.sf(1.2) == pytest.approx(0.146, abs=0.01)
    assert splice.isf(0.001) == pytest.approx(SPLICES[truth].isf(0.001), rel=0.1)
    # Distances hardly change near the true pivot, so only the likelihood pins it and the family down.
    if rule == "bic":
        assert (splice.params["pivot"], splice.tail.family) == (pytest.approx(1.2, rel=0.03), tail)


def test_a_splice_needs_a_tail_above_zero():
    group = longpole.fit(-draw(SINGLES["gamma"], 3000, 1), replicates=0).groups[0]
    assert "above zero" in group.not_fitted["splice"]


def test_lists_arrays_and_series_give_one_result():
    values = draw(SINGLES["gev"], 200, 1)
    fits = [longpole.fit(data, model="gev").model for data in (values, list(values), pd.Series(values))]
    assert fits[0] == fits[1] == fits[2]


def test_clean_data_draws_no_warning():
    assert codes(longpole.fit(draw(SINGLES["gumbel"], 1000, 1))) == set()


def test_dependence_is_reported_and_widens_the_intervals():
    correlated = draw(SINGLES["gumbel"], 4000, 1, correlation=0.8)
    shuffled = np.random.default_rng(1).permutation(correlated)
    wide, narrow = (longpole.fit(values, model=["gev", "lognormal"]) for values in (correlated, shuffled))
    assert "serial_dependence" in codes(wide) - codes(narrow)
    assert wide.groups[0].summary.correlation_time == pytest.approx(9, rel=0.3)
    assert wide.groups[0].summary.extremal_index < 0.6 < narrow.groups[0].summary.extremal_index
    for family, parameter in (("gev", "loc"), ("lognormal", "meanlog")):
        a, b = (result.models[family].intervals[parameter] for result in (wide, narrow))
        assert a.high - a.low > 2 * (b.high - b.low)


def test_a_change_of_level_is_reported_where_it_happened():
    values = draw(SINGLES["gumbel"], 2000, 1) * np.where(np.arange(2000) < 1500, 1, 1.5)
    result = longpole.fit(values)
    drift = result.groups[0].summary.drift
    assert (drift.row, drift.median_after / drift.median_before) == pytest.approx((1500, 1.5), rel=0.01)
    assert {"drift", "several_modes"} <= codes(result)


def test_three_peaks_are_found_and_nothing_fits_them():
    rng = np.random.default_rng(1)
    result = longpole.fit(rng.choice([1, 10, 100], 3000) * rng.lognormal(0, 0.1, 3000))
    assert result.groups[0].summary.modes == pytest.approx([1, 10, 100], rel=0.15)
    assert {"several_modes", "nothing_fits"} <= codes(result)


def test_a_coarse_timer_is_reported_and_not_held_against_the_model():
    result = longpole.fit(np.round(draw(SINGLES["gumbel"], 3000, 1), 1), model="gumbel")
    assert result.groups[0].summary.coarse_step == pytest.approx(0.1)
    assert result.model.ks > 0.05
    assert result.model.verdict == "fits"
    assert codes(result) == {"coarse_timer"}


def test_few_or_sorted_samples_are_reported():
    assert {"few_samples", "sorted_rows"} <= codes(longpole.fit(np.sort(draw(SINGLES["gumbel"], 30, 1))))


def test_a_gev_with_no_regular_maximum_is_explained():
    result = longpole.fit([1.0] * 12 + [1.01, 1.3, 2.0, 2.5, 4.0, 9.0], model="gev")
    assert result.groups[0].best is None
    with pytest.raises(longpole.InputError, match="no regular maximum"):
        result.model.cdf(1)


def test_the_bands_outliers_are_the_slow_samples_added():
    values = np.r_[draw(SINGLES["gumbel"], 400, 1), 16, 17]
    assert longpole.fit(values, model="gumbel").model.outside_band.largest[:2] == (17, 16)


def test_block_maxima_of_exponential_samples_follow_a_gumbel():
    group = longpole.fit(draw(stats.expon(scale=5), 64 * 500 + 9, 1), block_size=64, model="gev").groups[0]
    assert group.n == 500
    assert group.model.params == pytest.approx(
        {"loc": 5 * np.log(64), "scale": 5, "shape": 0}, rel=0.1, abs=0.08
    )


def test_unlike_requests_are_fitted_apart_and_rounds_give_their_slowest():
    table = pd.DataFrame(
        {"op": ["write", "read"] * 400, "round": np.arange(800) // 8, "host": list("aabb") * 200}
    )
    table["latency_ms"] = draw(SINGLES["gamma"], 800, 1) * np.where(table.op == "write", 10, 1)
    result = longpole.fit(table, per_round=True, replicates=0)
    assert [(group.key, group.n) for group in result.groups] == [
        ({"op": "read"}, 100),
        ({"op": "write"}, 100),
    ]
    maxima = table[table.op == "write"].groupby("round").latency_ms.max()
    assert (result.unit, result.groups[1].summary.mean) == ("ms", pytest.approx(maxima.mean()))
    assert len(longpole.fit(table, group_by="host", replicates=0).groups) == 4
    with pytest.raises(longpole.InputError, match="2 groups"):
        result.model.cdf(1)


def test_a_congestion_factor_is_found_across_units(tmp_path):
    quiet, busy = draw(SINGLES["gamma"], 2000, 1), 1.8 * draw(SINGLES["gamma"], 2000, 2)
    np.savetxt(tmp_path / "quiet.csv", quiet * 1000, header="latency (ms)", comments="")
    congestion = (
        longpole.fit(busy, unit="s", baseline=tmp_path / "quiet.csv", model="gev").groups[0].congestion
    )
    assert 1.65 < congestion.factor.low < 1.8 < congestion.factor.high < 1.95
    assert congestion.one_factor


def test_a_tail_that_grew_is_not_one_factor():
    quiet, busy = draw(SINGLES["gamma"], 2000, 1), draw(SINGLES["gamma"], 2000, 2)
    busy[::10] *= 5
    congestion = longpole.fit(busy, baseline=quiet, model="gev").groups[0].congestion
    assert not congestion.one_factor
    assert congestion.by_quantile["0.99"].low > 2 > congestion.by_quantile["0.5"].high


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([3.0] * 50, {}, "every value is 3"),
        ([1, 2, 3], {}, "at least 5 values"),
        ([1, 2, 3, 4, 1e200], {}, "not a usable value"),
        (range(9), {"model": "beta"}, 'cannot be "beta"'),
        (range(9), {"block_size": 10}, "more than the 9 values"),
        (range(9), {"replicates": -1}, "replicates"),
        (range(9), {"return_periods": [1]}, "return period"),
    ],
)
def test_what_cannot_be_fitted_is_explained(data, options, message):
    with pytest.raises(longpole.InputError, match=message):
        longpole.fit(list(data), **options)


def test_the_command_keeps_its_contract_and_its_seed(cli, cli_json, tmp_path):
    np.savetxt(tmp_path / "lat.csv", draw(SPLICES["Pareto 2.5"], 1000, 1), header="latency_ms", comments="")
    answer = cli_json("fit", "lat.csv")
    (group,) = answer["groups"]
    assert (answer["unit"], group["key"], group["n"], group["best"]) == ("ms", {}, 1000, "splice")
    assert all({"params", "loglik", "ks"} <= model.keys() for model in group["models"].values())
    gev, splice, law = (group["models"][name] for name in ("gev", "splice", "powerlaw"))
    assert gev["params"].keys() == gev["se"].keys() == {"loc", "scale", "shape"}
    assert law["params"].keys() == {"xmin", "alpha"}
    assert {"pivot", "tail_share"} <= splice["params"].keys()
    assert (splice["head"]["family"], splice["tail"]["family"]) == ("normal", "powerlaw")
    assert answer == cli_json("fit", "lat.csv") != cli_json("fit", "lat.csv", "--seed", 1)
    assert "normal + power law tail" in cli("fit", "-", stdin=(tmp_path / "lat.csv").read_text()).stdout


def test_an_output_never_replaces_an_input(cli, tmp_path):
    (tmp_path / "lat.csv").write_text("1\n2\n4\n3\n9\n")
    for flag in ("--report", "--save"):
        assert "would be overwritten" in cli("fit", "lat.csv", flag, "./lat.csv", code=2).stderr
    assert (tmp_path / "lat.csv").read_text() == "1\n2\n4\n3\n9\n"


def test_a_quantile_that_may_lie_among_time_outs_has_no_upper_end(tmp_path):
    values = np.random.default_rng(1).gumbel(1, 0.1, 1000)
    rows = [f"{value}," if row % 50 else "60,timeout" for row, value in enumerate(values)]
    (tmp_path / "hung.csv").write_text("\n".join(["# longpole samples 1", "seconds,error", *rows, ""]))
    quantiles = longpole.fit(tmp_path / "hung.csv", replicates=0).groups[0].summary.quantiles
    assert quantiles["0.5"].high < 2 and quantiles["0.99"].high is None
