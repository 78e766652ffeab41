import itertools
import os

import longpole
import numpy as np
import pytest
from forecast.worlds import BLOCK, Samples, barrier, chain, codes, constant, median, pareto, writers
from pytest import approx


def forecast(trace, storage, runs=20, **options):
    return longpole.forecast(trace, storage, runs=runs, **options)


@pytest.mark.parametrize("pattern", ["back-to-back", "rounds"])
@pytest.mark.parametrize(("servers", "turns"), [(1, 8), (2, 4), (3, 3), (8, 1)])
def test_ranks_in_lock_step_queue_for_the_servers(draft, samples, pattern, servers, turns):
    samples.pattern = pattern
    storage = samples.add(constant(5), levels=(1, 2, 4, 8), servers=servers, n=400)
    result = forecast(writers(draft, 8, 10, compute=2, between=barrier), storage)
    assert result.systems[0].servers == (servers if servers < 8 else None)
    assert median(result) == approx(10 * (2 + 5 * turns), rel=0.02)
    assert not codes(result) - {"few_samples"}


def test_quick_requests_that_bypass_the_cache_queue_for_the_storage(draft, samples):
    storage = samples.add(constant(0.05), levels=(1, 2, 4), servers=2, cache="bypass")
    assert forecast(writers(draft, 4, 10), storage).systems[0].servers == 2


def test_ranks_that_take_turns_meet_no_contention(draft, samples):
    result = forecast(chain(draft, 4, 10), samples.add(constant(5), levels=(1, 2, 4), servers=1))
    assert median(result) == approx(4 * 10 * 5, rel=0.01)
    assert result.systems[0].from_means == approx(4 * 10 * 0.005 * (1 + 2 + 4) / 3, rel=0.02)


def test_a_busy_queue_with_a_tail_has_its_throughput(draft, samples):
    storage = samples.add(pareto(2.5), levels=(1, 2, 4, 8), servers=2, n=4000)
    result = forecast(writers(draft, 8, 100), storage)
    assert result.systems[0].servers == 2
    assert median(result) == approx(8 * 100 * (2.5 / 1.5) / 2, rel=0.05)


@pytest.mark.parametrize(("compute", "milliseconds"), [(0, 1000 * 4 - 50), (10, 1000 * 10.1)])
def test_a_job_that_pauses_avoids_the_stalls_of_a_rate_limit(draft, samples, compute, milliseconds):
    requests = itertools.count(1)
    storage = samples.add(lambda random: 0.1 if next(requests) % 25 else 97.6, (1, 2), servers=1, n=1000)
    result = forecast(writers(draft, 1, 1000, compute), storage)
    assert result.systems[0].rate_limited
    assert median(result) == approx(milliseconds, rel=0.02)


def test_stalls_by_chance_are_no_rate_limit(draft, samples):
    storage = samples.add(lambda random: 0.1 if random.integers(25) else 97.6, (1, 2), servers=1, n=4000)
    result = forecast(writers(draft, 1, 1000, compute=10), storage)
    assert (result.systems[0].rate_limited, result.systems[0].servers) == (False, 1)
    assert result.quantiles["0.5"].low < 14 < result.quantiles["0.5"].high


def test_one_step_of_many_ranks_agrees_with_the_slowest_of_n(draft, samples):
    storage = samples.add(pareto(3), n=20_000)
    result = forecast(writers(draft, 2, 1, between=barrier), storage, ranks=100, runs=4000, deadline="10ms")
    for level, estimate in result.quantiles.items():
        exact = (1 - float(level) ** (1 / 100)) ** (-1 / 3) / 1e3
        assert estimate.low < exact < estimate.high
        assert estimate.value == approx(exact, rel=0.15)
    chance = result.systems[0].miss_chance
    assert chance.low < 1 - (1 - 10**-3) ** 100 < chance.high < 2.5 * chance.low


def test_steady_storage_has_a_narrow_range(draft, samples):
    result = forecast(writers(draft, 1, 10), samples.add(constant(5)))
    assert 0.95 * 0.05 < result.quantiles["0.05"].value < result.quantiles["0.95"].value < 1.05 * 0.05
    assert result.quantiles["0.99"].high is None
    assert result.systems[0].lost_to_stragglers.value == 0


@pytest.mark.parametrize(
    ("size", "milliseconds", "warned"),
    [(BLOCK * 2, 3, False), (BLOCK * 16, 17, True), (BLOCK // 2, 1.5, True)],
)
def test_time_is_linear_in_size(draft, samples, size, milliseconds, warned):
    samples.add(constant(2))
    result = forecast(writers(draft, 1, 10, size=size), samples.add(constant(5), size=4 * BLOCK))
    assert median(result) == approx(10 * milliseconds, rel=0.01)
    assert ("unmeasured_size" in codes(result)) == warned


@pytest.mark.parametrize(("flags", "milliseconds"), [(0, 4 * 0.01 + 7.96), (os.O_DIRECT, 4 * 5)])
def test_a_sync_pays_for_what_the_cache_took(draft, samples, flags, milliseconds):
    with draft.main().open("/d/f", os.O_WRONLY | os.O_CREAT | flags) as file:
        for block in range(4):
            file.write(BLOCK, block * BLOCK)
        file.call({"Sync": {"data_only": False}})
    for size, cached, bypassed in ((BLOCK, 0.01, 5), (4 * BLOCK, 0.04, 8)):
        samples.add(constant(cached), size=size)
        samples.add(constant(bypassed), size=size, cache="bypass")
    assert median(forecast(draft.save(), samples.path)) == approx(milliseconds, rel=0.01)


def test_reads_from_memory_do_not_queue_behind_writes(draft, samples):
    writer, reader = draft.ranks(2)
    with writer.open("/d/out") as file:
        for block in range(10):
            file.write(BLOCK, block * BLOCK)
    with reader.open("/d/in", os.O_RDONLY) as file:
        for block in range(100):
            file.read(4096, block * 4096)
    reader.until(reader.now + 50)
    samples.add(constant(5), levels=(1, 2), servers=1)
    samples.add(constant(0.002), op="read", size=4096)
    assert median(forecast(draft.save(), samples.path)) == approx(50.2, rel=0.01)


def test_metadata_is_drawn_if_it_was_measured_and_otherwise_kept(draft, samples):
    main = draft.main()
    for name in range(10):
        main.call(f"/d/{name}", {"Stat": {"size": 0}}, until=main.now + 3)
    kept = forecast(draft.save(), samples.add(constant(1)))
    assert (median(kept), codes(kept)) == (approx(30), {"traced_times"})
    assert median(forecast(draft.folder, samples.add(constant(7), op="stat", size=0))) == approx(70)


@pytest.mark.parametrize(
    ("measured", "code"),
    [
        ({"op": "read", "levels": (1, 4)}, "unmeasured_operation"),
        ({"op": "stat", "size": 0}, "unmeasured_operation"),
        ({"cache": "bypass", "levels": (1, 4)}, "unmeasured_cache"),
        ({"levels": (1, 2)}, "unmeasured_concurrency"),
        ({"levels": (16,)}, "unmeasured_concurrency"),
        ({"levels": (1, 4), "n": 50}, "extrapolated_tail"),
    ],
)
def test_going_beyond_the_samples_is_said(draft, samples, measured, code):
    result = forecast(writers(draft, 4, 30, between=barrier), samples.add(pareto(2), **measured))
    assert codes(result) & {code, "unmeasured_size"} == {code}


def test_contention_that_no_queue_explains_is_said(draft, samples):
    for level, milliseconds in {1: 1, 2: 5, 4: 5, 8: 5}.items():
        samples.add(constant(milliseconds), levels=[level])
    assert "contention_misfit" in codes(forecast(writers(draft, 8, 5), samples.path))


def test_many_sizes_with_one_sample_each_are_taken_together(draft, samples):
    for extra in range(150):
        samples.add(constant(4 + extra % 3), n=1, size=BLOCK + extra)
    assert median(forecast(writers(draft, 1, 500), samples.path)) == approx(500 * 5, rel=0.03)


def test_bare_numbers_stand_for_every_request(draft):
    result = forecast(writers(draft, 1, 10), {"guess": np.full(50, 4.0)}, unit="ms")
    assert median(result) == approx(40, rel=0.01)
    assert {"unmeasured_operation", "unmeasured_size"} <= codes(result)


def test_systems_are_compared_with_the_first(draft, samples, tmp_path):
    slow = Samples(tmp_path / "slow.csv").add(constant(6))
    result = forecast(writers(draft, 1, 10), [samples.add(constant(2)), slow])
    first, second = result.systems
    assert (result.quantiles, first.ratio) == (first.quantiles, None)
    assert second.ratio.low < second.ratio.value == approx(3, rel=0.01)
