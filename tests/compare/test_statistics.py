"""The figures against SciPy, the paper, and known truths."""

import csv

import longpole
import numpy as np
import pytest
from longpole._models.rank_tests import holm, tail_test
from scipy import stats


def only(before, after, **options):
    (metric,) = longpole.compare(before, after, **options).metrics
    return metric


def with_moments(mean, sd, n):
    values = np.random.default_rng(n).normal(size=n)
    return mean + sd * (values - values.mean()) / values.std(ddof=1)


def columns(rows):
    return {f"metric{index}": row for index, row in enumerate(rows)}


def test_the_patch_study_is_reproduced(reference):
    with (reference / "patch-study.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["welch_p"]]
    assert len(rows) > 100
    for row in rows:
        sides = [
            with_moments(float(row[f"{side}_mean"]), float(row[f"{side}_sd"]), int(row[f"{side}_n"]))
            for side in ("before", "after")
        ]
        metric = only(*sides, better=row["better"] or None)
        expected = [float(row[f"welch_{name}"]) for name in ("t", "df", "p")]
        assert metric.welch.p == pytest.approx(expected[2], rel=1e-4, abs=0)
        assert [metric.welch.t, metric.welch.df] == pytest.approx(expected[:2], rel=1e-4, abs=1e-9)
        assert metric.change_percent == pytest.approx(float(row["diff_pct_of_before"]), abs=0.0051)
        assert metric.percent_of_average.value == pytest.approx(float(row["diff_pct_of_average"]), abs=0.0051)
        worse = (expected[0] > 0) == (row["better"] == "smaller")
        assert metric.verdict == (
            "no_evidence" if row["different"] == "false" else "worse" if worse else "better"
        )


@pytest.mark.parametrize(("n", "m"), [(2, 2), (3, 9), (15, 15), (40, 25), (150_000, 120_000)])
def test_both_tests_agree_with_scipy(n, m):
    rng = np.random.default_rng(n)
    before, after = rng.normal(10, 1, n), rng.normal(10 + 3 / n**0.5, 2, m)
    metric, welch = only(before, after), stats.ttest_ind(after, before, equal_var=False)
    assert [*vars(metric.welch).values()] == pytest.approx([welch.statistic, welch.df, welch.pvalue])
    ranks = stats.mannwhitneyu(after, before, method="exact" if n + m <= 30 else "asymptotic")
    assert [metric.ranks.chance_larger, metric.ranks.p] == pytest.approx(
        [ranks.statistic / n / m, ranks.pvalue]
    )


def test_tied_ranks_agree_with_scipy():
    before, after = [1, 1, 2, 2, 3], [2, 3, 3, 4, 4]
    exact = stats.mannwhitneyu(after, before, method=stats.PermutationMethod())
    assert only(before, after).ranks.p == pytest.approx(exact.pvalue)
    assert only(before * 5, after * 5).ranks.p == pytest.approx(
        stats.mannwhitneyu(after * 5, before * 5).pvalue
    )


def test_the_tails_test_is_fishers():
    before, after = np.r_[np.arange(97.0), 200, 201, 202], np.r_[np.arange(83.0), 300 + np.arange(17)]
    excess, p = tail_test(before, after, 0.1)
    assert (excess, p) == pytest.approx((7, stats.fisher_exact([[3, 97], [17, 83]]).pvalue))


def test_holms_correction_skips_what_was_not_tested():
    assert holm([0.04, np.nan, 0.01, 0.03]) == pytest.approx([0.06, np.nan, 0.03, 0.06], nan_ok=True)


def test_many_steady_metrics_get_no_verdict_and_hide_no_real_change():
    rng = np.random.default_rng(1)
    before, after = rng.normal(100, 3, (2, 100, 20))
    after[7] *= 1.1
    result = longpole.compare(columns(before), columns(after), unit="s")
    assert sum(metric.welch.p < 0.05 for metric in result.metrics) > 2
    assert [metric.name for metric in result.metrics if metric.verdict != "no_evidence"] == ["metric7"]
    assert result.regressions == 1


def test_intervals_cover_the_truth_and_agree_with_the_test():
    rng = np.random.default_rng(2)
    before, after = rng.normal(100, 15, (400, 6)), rng.normal(120, 30, (400, 12))
    metrics = longpole.compare(columns(before), columns(after)).metrics
    assert 0.92 < np.mean([each.interval.low < 20 < each.interval.high for each in metrics]) < 0.98
    of_average = [each.percent_of_average for each in metrics]
    assert 0.92 < np.mean([each.low < 20 / 1.1 < each.high for each in of_average]) < 0.98
    assert all((each.interval.low < 0 < each.interval.high) == (each.welch.p > 0.05) for each in metrics)


def test_the_detectable_change_is_found_four_times_in_five():
    percent = only(with_moments(100, 5, 12), with_moments(100, 5, 12)).detectable_percent
    critical = stats.t.isf(0.025, 22)
    assert stats.nct.sf(critical, 22, percent / (5 * (2 / 12) ** 0.5)) == pytest.approx(0.8, abs=0.005)


def test_ranks_see_what_stragglers_hide_from_the_means():
    before, after = with_moments(100, 1, 30), with_moments(105, 1, 30)
    before[3] = 400
    result = longpole.compare(before, after, unit="s")
    assert (result.metrics[0].verdict, result.metrics[0].shown_by) == ("worse", "ranks")
    assert [warning.code for warning in result.warnings] == ["ranks_disagree"]


@pytest.mark.parametrize(("better", "sign"), [("smaller", 1), ("larger", -1)])
def test_a_tail_that_grew_under_a_steady_mean_is_reported(better, sign):
    rng = np.random.default_rng(3)
    before, after = (100 + sign * (draws - draws.mean()) for draws in rng.exponential([[1], [3]], (2, 2000)))
    result = longpole.compare(before, after, better=better)
    tail = result.metrics[0].tail
    truth = 100 * sign * 2 * (np.log(100) - 1) / (100 + sign * (np.log(100) - 1))
    assert tail.interval.low < truth < tail.interval.high
    assert (tail.verdict, tail.level) == ("worse", 0.99 if sign > 0 else 0.01)
    assert result.metrics[0].verdict == "worse"
    assert "tail_worse" in [warning.code for warning in result.warnings]


def test_a_coarse_clock_with_no_spread_is_judged_by_ranks():
    assert only([0.1] * 3, [0.1] * 7).verdict == "no_evidence"
    assert only([3, 3], [4, 4], unit="s").verdict == "no_evidence"
    assert only([3] * 6, [4] * 6, unit="s").verdict == "worse"


def test_a_change_under_the_least_that_matters_gets_no_verdict():
    sides = with_moments(100, 0.1, 20), with_moments(101, 0.1, 20)
    assert [only(*sides, min_change=least, unit="s").verdict for least in (0.5, 2)] == [
        "worse",
        "no_evidence",
    ]


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_size_of_the_values_does_not_matter(scale):
    before, after = with_moments(10, 1, 25), with_moments(11, 1, 25)
    plain, scaled = only(before, after), only(before * scale, after * scale)
    assert (scaled.welch.p, scaled.interval.low) == pytest.approx((plain.welch.p, plain.interval.low))


def test_a_rise_is_positive_below_zero_too():
    metric = only(with_moments(-10, 1, 20), with_moments(-5, 1, 20))
    assert metric.interval.low < metric.change_percent == pytest.approx(50)
    assert metric.percent_of_average.low < metric.percent_of_average.value < metric.percent_of_average.high
