import pickle

import longpole
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.truths import SINGLES, SPLICES, draw, slowest

EXPONENTIAL = stats.expon(scale=5)


@pytest.fixture(scope="module")
def exponential():
    return draw(EXPONENTIAL, 50_000, 1)


def only(*arguments, **options):
    (group,) = longpole.predict(*arguments, **options).groups
    return group


@pytest.mark.parametrize("truth", SPLICES)
def test_the_slowest_of_256_is_near_the_truth(truth):
    quantiles = only(draw(SPLICES[truth], 100_000, 1), 256).quantiles
    for level, tolerance in ((0.5, 0.08), (0.99, 0.25)):
        answer = quantiles[str(level)]
        assert answer.value == pytest.approx(slowest(SPLICES[truth], 256, level), rel=tolerance)
        assert answer.low < answer.value < answer.high


def test_answers_say_how_far_beyond_the_data_they_lie(exponential):
    near, far = only(exponential, 8), only(exponential, 4096)
    bases = [quantile.basis for group in (near, far) for quantile in group.quantiles.values()]
    assert bases == ["measured", "modelled", "modelled", "extrapolated"]
    assert (near.extrapolated, far.extrapolated) == (False, True)
    assert far.quantiles["0.99"].samples_needed == pytest.approx(100 * 4096 / -np.log(0.99), rel=1e-3)
    assert [warning.code for warning in far.warnings] == ["extrapolated"]


def test_a_skewed_body_does_not_pass_for_a_heavy_tail():
    answers = [
        only(draw(EXPONENTIAL, 400, seed), 256, replicates=0).quantiles["0.99"].value for seed in range(40)
    ]
    assert np.quantile(answers, 0.9) < 1.5 * slowest(EXPONENTIAL, 256, 0.99)


def test_maxima_that_follow_a_gev_are_predicted_by_it():
    families = [only(draw(SINGLES["gev"], 2000, seed), 256, replicates=0).tail_family for seed in range(20)]
    assert families.count("gev") > 10


def test_rare_stalls_are_predicted_as_they_were_seen():
    values = np.random.default_rng(1).lognormal(0, 0.2, 2000)
    values[::200] *= 100
    group = only(values, 512)
    assert 90 < group.quantiles["0.5"].value < values.max() < group.quantiles["0.99"].value < 1000
    assert "tail_misfit" in [warning.code for warning in group.warnings]


def test_a_tail_that_a_time_out_cuts_off_is_not_continued_past_it():
    values = np.minimum(draw(stats.pareto(1.2), 5000, 1), 30)
    median, slow = (quantile.value for quantile in only(values, 512).quantiles.values())
    assert 30 <= median <= slow < 40  # uncut, they would be 250 and 8,300


def test_a_handful_of_samples_gives_a_tame_answer_with_no_upper_bound():
    slow = only(1 + draw(stats.pareto(1.0), 16, 1) / 1000, 512).quantiles["0.99"]
    assert (slow.value, slow.high) == (pytest.approx(1.1, abs=0.1), None)


def test_the_fastest_of_many_is_extrapolated_too(exponential):
    assert only(exponential[:500], 1000, kth=1).quantiles["0.5"].basis == "extrapolated"


def test_a_rejected_model_is_used_with_a_warning(exponential):
    assert "model_rejected" in [
        warning.code for warning in only(exponential[:999], 4, model="normal").warnings
    ]


def test_no_target_is_left_out_of_the_slowest(exponential):
    table = pd.DataFrame({"target": ["a"] * 96 + ["hung"] * 4, "ms": exponential[:100]})
    with pytest.raises(longpole.InputError, match="target hung"):
        longpole.predict(table, 8, across="target")


def test_sizes_are_pooled_only_when_asked(exponential):
    table = pd.DataFrame({"bytes": np.arange(300), "ms": exponential[:300]})
    with pytest.raises(longpole.InputError, match="`pool` bytes"):
        longpole.predict(table, 8)
    result = longpole.predict(table, 8, pool="bytes", quantiles=0.9)
    assert (
        pickle.loads(pickle.dumps(result)).quantiles == only(exponential[:300], 8, quantiles=[0.9]).quantiles
    )


def test_a_named_model_is_used_alone():
    values = draw(SINGLES["gev"], 400, 1)
    expected = longpole.fit(values, model="gev").model.ppf(0.99 ** (1 / 64))
    assert only(values, 64, model="gev").quantiles["0.99"].value == pytest.approx(expected)


@pytest.mark.parametrize(("n", "k"), [(10, 1), (10, 7), (5000, 2500)])
def test_the_kth_fastest_follows_the_beta_distribution(exponential, n, k):
    expected = EXPONENTIAL.ppf(stats.beta(k, n - k + 1).ppf(0.99)) + 0.25
    answer = only(exponential, n, kth=k, overhead="250us", unit="ms").quantiles["0.99"]
    assert answer.value == pytest.approx(expected, rel=0.02)


def test_a_deadline_has_a_chance_and_a_largest_n(exponential):
    deadline = only(exponential, 16, deadline=30, risk=0.5).deadline
    assert deadline.miss_chance.value == pytest.approx(1 - EXPONENTIAL.cdf(30) ** 16, rel=0.15)
    assert deadline.largest_n.value == pytest.approx(np.log(0.5) / EXPONENTIAL.logcdf(30), rel=0.15)
    assert only(exponential, 16, deadline=0.01).deadline.largest_n.value == 0


@pytest.mark.parametrize("kth", [8, 6])
def test_unequal_targets_agree_with_a_simulation(kth):
    rng, means = np.random.default_rng(1), np.array([1, 1, 2, 6])
    table = pd.DataFrame(
        {"target": np.tile(list("abcd"), 20_000), "ms": rng.exponential(means, (20_000, 4)).ravel()}
    )
    jobs = np.sort(rng.exponential(np.repeat(means, 2), (400_000, 8)))[:, kth - 1]
    group = only(table, 8, kth=kth, across="target")
    assert (group.key, group.targets) == ({}, 4)
    assert [q.value for q in group.quantiles.values()] == pytest.approx(
        np.quantile(jobs, [0.5, 0.99]), rel=0.04
    )


def test_a_coarse_timer_widens_an_interval_that_ties_would_close():
    median = only(np.round(draw(stats.norm(10, 0.6), 5000, 1)), 1).quantiles["0.5"]
    assert (median.low, median.value, median.high) == (9.5, 10, 10.5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"slowest_of": 0}, "`slowest_of` must be"),
        ({"slowest_of": 2.5}, "whole number"),
        ({"slowest_of": 4, "kth": 5}, "`kth` must be a whole number from 1 to 4"),
        ({"slowest_of": 4, "quantiles": [99]}, "between 0 and 1"),
        ({"slowest_of": 4, "deadline": "5ms"}, "`unit`"),
    ],
)
def test_a_question_without_sense_is_refused(options, message):
    with pytest.raises(longpole.InputError, match=message):
        longpole.predict([1, 4, 2, 8, 5, 7], **options)


def test_the_command_keeps_its_contract(cli, cli_json, tmp_path, exponential):
    np.savetxt(tmp_path / "lat.csv", exponential[:2000], header="lat_us", comments="")
    answer = cli_json("predict", "lat.csv", "--slowest-of", 512, "--quantile", 0.9, "--deadline", "1s")
    (group,) = answer["groups"]
    assert (answer["unit"], group["key"], group["n"], group["extrapolated"]) == ("us", {}, 2000, True)
    assert list(group["quantiles"]) == ["0.5", "0.9", "0.99"]
    assert (
        group["quantiles"]["0.5"]["low"] < slowest(EXPONENTIAL, 512, 0.5) < group["quantiles"]["0.5"]["high"]
    )
    assert group["deadline"]["time"] == pytest.approx(1e6)
    assert (
        "samples would settle it" in cli("predict", "lat.csv", "--slowest-of", 512, "--deadline", "1s").stdout
    )


@pytest.mark.parametrize("concurrency", ["", ",concurrency"])
def test_a_wait_that_may_be_for_a_time_out_has_no_upper_end(tmp_path, concurrency):
    values = np.random.default_rng(1).gumbel(1, 0.1, 1000)
    rows = [f"{value}," if row % 50 else "60,timeout" for row, value in enumerate(values)]
    lines = [f"seconds,error{concurrency}", *(row + ",1" * bool(concurrency) for row in rows), ""]
    (path := tmp_path / "hung.csv").write_text("\n".join(lines))
    assert only(path, 1).quantiles["0.5"].high < 2
    many = only(path, 256).quantiles["0.5"]
    assert many.low <= 60 and many.high is None
