"""The statistics, on series whose truth is known. benchmarks/watch_accuracy.py has the precise rates."""

import json

import longpole
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from longpole._features.watch.detector import detect

from benchmarks.watch_series import NOISES, RUNS, false_changes, found_in_time, noisy

RUN = np.arange(RUNS)


def starts(values):
    return [change.index for change in detect(np.array(values, dtype=float), "smaller").changes]


def share(holds, count=40):
    return np.mean([bool(holds(seed)) for seed in range(count)])


def stragglers(seed, rate):
    rng = np.random.default_rng([seed, 99])
    return np.where(rng.random(RUNS) < rate, 1.2 + rng.pareto(2, RUNS) / 2, 1)


@pytest.mark.parametrize(("noise", "limit"), [("normal", 0.5), ("stragglers", 0.5), ("AR(0.5)", 1.5)])
def test_steady_series_seldom_change_when_judged_after_every_run(noise, limit):
    alarms = sum(false_changes(starts, noisy(noise, seed)) for seed in range(80))
    assert 1000 * alarms / (80 * RUNS) <= limit


@pytest.mark.parametrize(("step", "least"), [(2, 0.8), (3, 0.95)])
def test_a_step_among_stragglers_is_found_within_twenty_runs(step, least):
    assert share(lambda seed: found_in_time(starts, noisy("stragglers", seed, step)), 600) >= least


@pytest.mark.parametrize("before", [8, 30, 190])
def test_three_runs_prove_a_large_clean_step_and_two_do_not(before):
    def values(seed, after):
        return noisy("normal", seed)[: before + after] * np.where(before > RUN, 1, 2)[: before + after]

    assert share(lambda seed: starts(values(seed, 3)) == [before]) >= 0.95
    assert share(lambda seed: starts(values(seed, 2))) <= 0.05


def test_a_large_step_does_not_hide_a_small_one():
    def found(seed):
        return starts(noisy("normal", seed) + 200 * (RUN >= 100) + 9 * (RUN >= 180))

    assert share(lambda seed: len(found(seed)) == 2 and np.allclose(found(seed), [100, 180], atol=3)) >= 0.9


def test_a_bad_week_that_ended_is_two_changes_unless_such_runs_are_common():
    week = np.where((RUN >= 70) & (RUN < 77), 1.4, 1)
    assert share(lambda seed: starts(noisy("normal", seed) * week) == [70, 77]) >= 0.9
    assert share(lambda seed: starts(noisy("stragglers", seed) * week)) <= 0.2


@pytest.mark.parametrize("noise", NOISES)
def test_intervals_hold_the_true_size_and_date(noise):
    steps = [detect(noisy(noise, seed, 4), "smaller").changes for seed in range(300)]
    steps = [found[0] for found in steps if len(found) == 1]
    assert len(steps) > 270
    assert 0.91 <= np.mean([step.interval.low <= 12 <= step.interval.high for step in steps]) <= 0.995
    assert np.mean([step.earliest <= 100 <= step.latest for step in steps]) >= 0.95


@pytest.mark.parametrize("rise", [20, 300])
def test_a_slope_is_one_drift(rise):
    def is_drift(seed):
        changes = detect(noisy("normal", seed) + rise * np.clip((RUN - 60) / 120, 0, 1), "smaller").changes
        right = [
            one.until and abs(one.index - 60) < 25 and abs(one.percent / rise - 1) < 0.2 for one in changes
        ]
        return right == [True]

    assert share(is_drift) >= 0.85


def test_a_staircase_is_no_drift():
    def kinds(seed):
        return [one.until for one in detect(noisy("normal", seed) + 10 * (RUN // 50), "smaller").changes]

    assert share(lambda seed: kinds(seed) == [None] * 3) >= 0.85


@pytest.mark.parametrize(("better", "sign", "quantile"), [("smaller", 1, 0.9), ("larger", -1, 0.1)])
def test_new_stragglers_are_a_tail_and_no_step(better, sign, quantile):
    def grew(seed):
        found = detect(sign * noisy("normal", seed) * np.where(RUN < 100, 1, stragglers(seed, 0.25)), better)
        tails = [(one.quantile, one.shift.earliest <= 100 <= one.shift.latest) for one in found.tails]
        return not found.changes and tails == [(quantile, True)]

    assert share(grew) >= 0.8


def test_a_tail_on_the_good_side_is_no_concern():
    values = noisy("normal", 0) * np.where(RUN < 100, 1, stragglers(0, 0.25))
    assert (len(detect(values, "larger").tails), len(detect(values, None).tails)) == (0, 1)


def test_a_tail_ends_when_the_stragglers_do():
    calm = [noisy("normal", seed) for seed in range(3)]
    (tail,) = detect(np.r_[calm[0], calm[1] * stragglers(0, 0.25), calm[2]], "smaller").tails
    assert tail.ended == pytest.approx(400, abs=20)


def test_a_single_wild_run_is_extreme_and_no_change():
    values = noisy("normal", 0) * np.where(RUN == 150, 3, 1)
    found = detect(values, "smaller")
    assert ([one.index for one in found.extremes], found.changes, found.tails) == ([150], [], [])


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([], []),
        ([5] * 100, []),
        ([0.1 + 0.2] * 50 + [0.3] * 50, []),
        ([0] * 20 + [1] * 3, [20]),
        ([7] * 30 + [8] + [7] * 30, []),
        ([-5, -6] * 20 + [5, 6] * 20, [40]),
        ([1, 2] * 100, []),
    ],
)
def test_series_without_noise(values, expected):
    assert starts(values) == expected


@pytest.mark.parametrize("scale", [1e-12, 1e15, -1])
def test_the_unit_does_not_matter(scale):
    values = noisy("stragglers", 1, 3)
    assert starts(values * scale) == starts(values) != []


PIECES = st.tuples(st.integers(-50, 50), st.sampled_from([0, 0, 0.1, -2]), st.integers(1, 40))


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(PIECES, min_size=1, max_size=6), st.sampled_from([0, 0.01, 3]))
def test_any_shape_gives_changes_in_order_and_within_the_series(pieces, noise):
    values = np.concatenate([level + slope * np.arange(runs, dtype=float) for level, slope, runs in pieces])
    found = detect(values + noise * np.random.default_rng(0).standard_t(2, len(values)), None)
    indices = [change.index for change in found.changes]
    assert indices == sorted(set(indices))
    for one in (*found.changes, *(tail.shift for tail in found.tails)):
        assert 0 <= one.earliest <= one.index <= one.latest < len(values)
        assert 0 <= one.p_value <= 1


def test_a_year_of_real_benchmarks(reference):
    labels = json.loads((reference / "series/labels.json").read_text())
    hits = total = 0
    for series in longpole.watch(sorted(reference.glob("series/tokio/*.csv")), better="larger").series:
        truths = labels[f"tokio/{series.subject.kernel}"]["change_points"]
        hits += sum(any(abs(change.index - truth) <= 5 for change in series.changes) for truth in truths)
        total += len(truths) + len(series.changes)
    assert 2 * hits / total >= 0.9
