"""The slowest of N on storage with limits, as ``predict``, ``blame`` and ``advise`` ask it."""

import pickle

import longpole
import numpy as np
import pandas as pd
import pytest
from models.queues import Storage, heavy, steady
from pytest import approx

LEVELS = (1, 4, 16, 64)


def only(samples, requests, **options):
    (group,) = longpole.predict(samples, requests, **options).groups
    return group


def codes(group):
    return {warning.code for warning in group.warnings}


def holds(estimate, truth):
    return estimate.low < truth < estimate.high


@pytest.fixture(scope="module")
def queueing():
    return Storage(shared=8).samples(LEVELS)


@pytest.mark.parametrize("service", [steady, heavy])
@pytest.mark.parametrize("servers", [1, 6, 24])
def test_eight_times_the_highest_level_is_predicted_once_a_limit_was_seen(service, servers):
    storage = Storage(service, shared=servers)
    group = only(storage.samples(LEVELS), 512)
    median, truth = group.quantiles["0.5"], storage.truth(512)
    assert median.value == approx(truth, rel=0.15)
    assert holds(median, truth) and (median.basis, group.levels) == ("extrapolated", LEVELS)
    (limit,) = group.saturation
    assert (limit.whose, limit.concurrency) == ("unknown", approx(servers, rel=0.35))


def test_at_a_measured_level_the_answer_is_the_measurement(queueing):
    group = only(queueing, 16)
    waits = queueing[queueing.concurrency == 16].groupby("round").ms.max()
    assert (group.quantiles["0.5"].value, group.quantiles["0.5"].basis) == (
        approx(waits.median(), rel=1e-4),
        "measured",
    )
    assert group.key == {"bytes": 2**20} and not group.independent


def test_between_levels_and_far_beyond_them_the_wait_rises_with_n(queueing):
    storage = Storage(shared=8)
    for requests in (9, 40, 3000):
        assert only(queueing, requests).quantiles["0.5"].value == approx(
            storage.truth(requests, rounds=9), rel=0.06
        )
    group = only(queueing, 10**9)
    assert group.quantiles["0.5"].value == approx(10**9 * 11 / 8, rel=0.05)
    assert group.shares.queueing > 0.99
    assert group.saturation[0].bytes_per_second == approx(8 * 2**20 / 0.011, rel=0.1)


def test_the_99th_percentile_comes_from_the_tail():
    storage = Storage(heavy, shared=16)
    slow = only(storage.samples(LEVELS, requests=6000), 128).quantiles["0.99"]
    truth = np.quantile(storage.waits(128, rounds=2000), 0.99)
    assert holds(slow, truth) and slow.value == approx(truth, rel=0.5)


def test_requests_that_share_a_link_and_end_together_are_predicted_too():
    random = np.random.default_rng(1)
    rounds = [(level, (1 + 2 * level) * random.normal(1, 0.02)) for level in LEVELS for _ in range(30)]
    rows = [(number, level, wait) for number, (level, wait) in enumerate(rounds) for _ in range(level)]
    group = only(pd.DataFrame(rows, columns=["round", "concurrency", "ms"]), 512)
    assert group.quantiles["0.5"].value == approx(1025, rel=0.08)


def test_levels_without_rounds_still_show_the_queue(queueing):
    median = only(queueing.drop(columns="round"), 512).quantiles["0.5"]
    assert median.value == approx(Storage(shared=8).truth(512), rel=0.1)


def test_the_spread_of_lone_requests_does_not_cancel_that_of_many():
    samples = Storage(shared=4).samples((1, 4, 16, 32), requests=600).drop(columns="round")
    median, slow = only(samples, 256).quantiles.values()
    truth = np.quantile(Storage(shared=4).waits(256, rounds=300), [0.5, 0.99])
    assert slow.value - median.value == approx(truth[1] - truth[0], rel=0.6)


@pytest.mark.parametrize("requests", [16, 512])
def test_threads_that_never_pause_are_not_taken_for_rounds(requests):
    random = np.random.default_rng(1)
    rows = [(level, ms) for level in LEVELS for ms in steady(random, 600) * max(level / 4, 1)]
    median = only(pd.DataFrame(rows, columns=["threads", "ms"]), requests).quantiles["0.5"]
    truth = Storage(shared=4).truth(requests)
    assert holds(median, truth) and median.value == approx(truth, rel=0.15)


@pytest.mark.parametrize("thin", [1, 64])
def test_a_level_of_two_rows_neither_hides_the_queue_nor_stops_the_answer(thin):
    samples = Storage(shared=2).samples(LEVELS)
    group = only(samples.drop(samples.index[samples.concurrency == thin][2:]), 512)
    assert thin not in group.levels and "level_skipped" in codes(group)
    assert group.quantiles["0.5"].value == approx(Storage(shared=2).truth(512), rel=0.15)


def test_a_row_without_a_level_is_named_as_the_reason_for_no_queue(queueing, cli_json, tmp_path):
    queueing.assign(concurrency=queueing.concurrency.mask(queueing.index == 5)).to_csv(tmp_path / "s.csv")
    result = cli_json("predict", "s.csv", "--slowest-of", 8, "--replicates", 0)
    assert "levels_not_joined" in [warning["code"] for warning in result["warnings"]]


def test_a_file_without_rounds_leaves_the_others_theirs(queueing, tmp_path):
    queueing.assign(op="write").to_csv(tmp_path / "rounds.csv", index=False)
    queueing.assign(op="read").drop(columns="round").to_csv(tmp_path / "plain.csv", index=False)
    reads, writes = longpole.predict([tmp_path / "plain.csv", tmp_path / "rounds.csv"], 512).groups
    assert writes.quantiles == only(tmp_path / "rounds.csv", 512).quantiles
    assert reads.quantiles == only(tmp_path / "plain.csv", 512).quantiles


@pytest.fixture(scope="module")
def unsteady(queueing):
    """One lone request in 20 stalls, and the highest level is much slower than the others foretell."""
    stalls = (queueing.concurrency == 1) & (queueing.index % 20 == 0)
    return queueing.assign(ms=queueing.ms * np.where(stalls, 50, np.where(queueing.concurrency == 64, 3, 1)))


def test_no_interval_reaches_below_what_fewer_requests_took(unsteady):
    median, slow = only(unsteady, 4096).quantiles.values()
    assert slow.low >= median.low > 0.8 * only(unsteady, 64).quantiles["0.5"].value


def test_the_largest_n_for_a_deadline_agrees_with_the_chance_of_missing_it(unsteady):
    deadline = only(unsteady, 16, deadline=100, risk=0.04).deadline
    assert deadline.miss_chance.value <= 0.04 and deadline.largest_n.value >= 16


def test_queueing_is_neither_denied_nor_claimed_without_evidence(cli, tmp_path):
    def said(samples, *options):
        samples.to_csv(tmp_path / "s.csv", index=False)
        return " ".join(cli("predict", "s.csv", "--slowest-of", 512, *options).stdout.split())

    one_level = said(Storage(shared=4).samples([16]), "--deadline", "1h")
    assert "is queueing" not in one_level and "only if more requests do not slow each other" in one_level
    assert "any number of requests meets it (at least" in one_level
    assert "the storage does not saturate. Of the wait, 0% is queueing" in said(Storage().samples(LEVELS))
    assert "requests begin to queue" in said(Storage(heavy, shared=48).samples(LEVELS))


@pytest.mark.parametrize("levels", [(1,), (16,), (1, 4, 16)])
def test_where_no_limit_was_reached_the_interval_allows_for_one(levels):
    group = only(Storage().samples(levels), 512)
    median = group.quantiles["0.5"]
    assert median.value == approx(Storage().truth(512), rel=0.1)
    assert holds(median, Storage().truth(512)) and holds(median, Storage(shared=levels[-1]).truth(512))
    assert not group.saturation and "limit_not_reached" in codes(group)


def test_below_the_lowest_level_the_interval_allows_for_its_queue():
    assert holds(only(Storage(shared=2).samples([16]), 2).quantiles["0.5"], Storage().truth(2))


def test_a_failed_self_test_widens_the_interval(queueing):
    collapsing = queueing.assign(ms=queueing.ms * np.where(queueing.concurrency == 64, 1.8, 1))
    good, bad = (only(samples, 512) for samples in (queueing, collapsing))
    assert (good.self_test.verdict, bad.self_test.verdict) == ("passed", "failed")
    assert bad.self_test.trials[0].error_percent == approx(100 / 1.8 - 100, abs=4)
    spans = [group.quantiles["0.5"].high / group.quantiles["0.5"].low for group in (good, bad)]
    assert spans[0] < 1.6 and spans[1] > 3


@pytest.mark.parametrize(
    ("limits", "whose"),
    [
        ({"client": 4}, ["client"]),
        ({"shared": 6}, ["shared"]),
        ({"client": 4, "shared": 6}, ["client", "shared"]),
    ],
)
def test_two_hosts_tell_the_clients_limit_from_the_shared_one(limits, whose):
    storage = Storage(**limits)
    samples = storage.samples(LEVELS, hosts=2, one_host=24)
    assert [limit.whose for limit in only(samples, 256).saturation] == whose
    for nodes in (1, None, 4):
        median = only(samples, 256, nodes=nodes).quantiles["0.5"]
        assert median.value == approx(storage.truth(256, hosts=nodes or 2), rel=0.1)
    assert holds(
        only(samples, 256, nodes=16).quantiles["0.5"], Storage(**{"shared": 8} | limits).truth(256, hosts=16)
    )


def test_from_one_host_the_interval_spans_both_limits(queueing):
    group = only(queueing, 512, nodes=8)
    assert all(
        holds(group.quantiles["0.5"], Storage(**{whose: 8}).truth(512, hosts=8))
        for whose in ("client", "shared")
    )
    assert "--launcher" in next(warning.advice for warning in group.warnings if warning.code == "whose_limit")


def test_the_papers_question_stays(queueing, cli, tmp_path):
    groups = longpole.predict(queueing, 512, independent=True).groups
    assert [group.key["concurrency"] for group in groups] == list(LEVELS)
    assert groups[0].quantiles["0.5"].value == approx(Storage().truth(512), rel=0.1)
    queueing[["ms"]].to_csv(tmp_path / "plain.csv", index=False)
    assert "if they do not slow each other" in cli("predict", "plain.csv", "--slowest-of", 8).stdout
    assert "longpole check" in cli("predict", "plain.csv", "--slowest-of", 8, "--nodes", 2, code=2).stderr


def test_the_kth_fastest_a_deadline_and_an_overhead_use_the_queue_too(queueing):
    storage = Storage(shared=8)
    half = only(queueing, 2000, kth=1000, overhead=100).quantiles["0.5"]
    assert half.value - 100 == approx(storage.truth(2000, rounds=5, rank=999), rel=0.06)
    deadline = only(queueing, 512, deadline=storage.truth(256), risk=0.5).deadline
    assert deadline.miss_chance.value > 0.99
    assert deadline.largest_n.value == approx(256, rel=0.08) and holds(deadline.largest_n, 256)


def test_a_prediction_can_be_pickled(queueing):
    group = only(queueing, 512)
    assert pickle.loads(pickle.dumps(group)).quantiles_for(512) == group.quantiles


@pytest.fixture(scope="module")
def one_slow_target():
    storage = Storage(target=2, targets=4, slower=3)
    return storage, storage.samples(LEVELS)


@pytest.mark.parametrize("across", [None, "target"])
def test_a_slow_targets_queue_decides(one_slow_target, across):
    storage, samples = one_slow_target
    assert only(samples, 512, across=across).quantiles["0.5"].value == approx(storage.truth(512), rel=0.1)


def test_the_gain_from_blame_counts_the_queues(one_slow_target):
    storage, samples = one_slow_target
    (gain,) = longpole.blame(samples, slowest_of=256).gains
    assert gain.now["0.5"].value == approx(storage.truth(256), rel=0.1)
    assert gain.without_suspects["0.5"].value == approx(storage.truth(256, first_target=1), rel=0.1)


def test_advice_knows_that_a_target_serves_several_streams_at_once():
    storage = Storage(target=4, targets=4)
    advice = longpole.advise(
        storage.samples(LEVELS), "256MiB", ranks=256, shared_file=False, layouts="1x1MiB"
    )
    assert advice.candidates[0].quantiles["0.5"].value * 1000 == approx(storage.truth(256), rel=0.1)


def test_more_nodes_do_not_lift_a_shared_limit_in_advice():
    samples = Storage(shared=2, targets=8).samples((1, 4, 8), hosts=2, one_host=3)
    advice = longpole.advise(samples, "1GiB", ranks=64)
    assert advice.candidates[0].quantiles["0.5"].value == approx(1024 * 0.011 / 2, rel=0.1)


def test_a_limit_on_the_rate_that_lets_short_bursts_through_is_predicted():
    def ends(level):
        return np.maximum(np.arange(1, level + 1) * 7 - 40, random.uniform(0.2, 0.3, level))

    random = np.random.default_rng(1)
    rounds = [level for level in LEVELS for _ in range(20)]
    rows = [(number, level, end) for number, level in enumerate(rounds) for end in ends(level)]
    median = only(pd.DataFrame(rows, columns=["round", "concurrency", "ms"]), 512).quantiles["0.5"]
    assert median.value == approx(512 * 7 - 40, rel=0.05) and holds(median, 512 * 7 - 40)
