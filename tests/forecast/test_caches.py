"""The client's caches, as far as the samples show them. Times are in milliseconds."""

import itertools
import os

import longpole
import pytest
from forecast.worlds import BLOCK, constant, median, pareto, writers
from pytest import approx

HIT, COLD = 0.001, 2
STAT = {"Stat": {"size": 0}}
MIB = 1 << 20


def forecast(trace, storage):
    return longpole.forecast(trace, storage, runs=20)


def calls(samples, size=0, **times):
    for op, milliseconds in times.items():
        samples.add(constant(milliseconds), op=op.replace("_", "-"), size=size, n=20)
    return samples.path


def every(count, slow, quick):
    requests = itertools.count(1)
    return lambda random: quick if next(requests) % count else slow


def keeps_names(samples, lifetime):
    calls(samples, stat=HIT, lookup=HIT, lookup_directory=HIT, lookup_new=COLD, list=COLD)
    samples.pause = lifetime / 10
    samples.add(every(10, COLD, HIT), op="lookup-old", size=0)


def stat_all(node):
    for name in range(50):
        node.call(f"/d/{name}", STAT)


@pytest.mark.parametrize(("pause", "cold"), [(500, 50), (2000, 100)])
def test_a_name_is_cold_at_first_and_when_it_has_expired(draft, samples, pause, cold):
    stat_all(main := draft.main())
    stat_all(main.until(main.now + pause))
    keeps_names(samples, lifetime=1000)
    assert median(forecast(draft.save(), samples.path)) == approx(pause + cold * COLD, abs=2 * COLD + 1)


@pytest.mark.parametrize(("hosts", "cold"), [(1, 0), (2, 50)])
def test_each_host_learns_the_names_for_itself(draft, samples, hosts, cold):
    first, second = draft.ranks(2, hosts)
    stat_all(first)
    stat_all(second.until(300))
    keeps_names(samples, lifetime=1000)
    assert median(forecast(draft.save(), samples.path)) == approx(300 + cold * COLD, abs=2 * COLD)


def list_and_stat(draft, closes_first):
    main = draft.main()
    with main.open("/d", os.O_RDONLY | os.O_DIRECTORY) as directory:
        directory.call("List")
        if not closes_first:
            stat_all(main)
    if closes_first:
        stat_all(main)
    draft.directories.add("/d")
    return draft.save()


@pytest.mark.parametrize(("listed", "cold"), [(constant(HIT), 0), (None, 50)])
def test_a_listing_may_bring_the_names(draft, samples, listed, cold):
    keeps_names(samples, lifetime=1000)
    samples.add(listed or every(10, COLD, HIT), op="lookup-listed", size=0)
    result = forecast(list_and_stat(draft, closes_first=True), samples.path)
    assert median(result) == approx((1 + cold) * COLD, abs=COLD + 1)


@pytest.mark.parametrize(("closes_first", "each"), [(False, 0.2), (True, COLD)])
def test_a_client_that_keeps_no_names_may_keep_an_open_listing(draft, samples, closes_first, each):
    calls(
        samples, stat=COLD, lookup=COLD, lookup_directory=HIT, lookup_new=COLD, lookup_listed=0.2, list=COLD
    )
    result = forecast(list_and_stat(draft, closes_first), samples.path)
    assert median(result) == approx(COLD + 50 * each, abs=COLD + 1)


def stream(draft, compute, blocks=100, size=BLOCK):
    main = draft.main()
    with main.open("/d/input", os.O_RDONLY, blocks * size) as file:
        for block in range(blocks):
            file.read(size, block * size)
            main.until(main.now + compute)
    return draft.save()


def streamed(samples, service, blocks=1000):
    samples.settings["files"], samples.offset = "streamed", lambda request: request % blocks * BLOCK
    return samples.add(service, op="stream", cache="bypass", n=1000)


@pytest.mark.parametrize(("late", "each"), [(0.01, 4), (3, 7)])
def test_read_ahead_overlaps_computation(draft, samples, late, each):
    streamed(samples, constant(3))
    result = forecast(stream(draft, compute=4), calls(samples, BLOCK, read_late=late))
    assert median(result) == approx(100 * each, rel=0.02)


@pytest.mark.parametrize(("header", "waits"), [(BLOCK, 1), (BLOCK // 16, 2)])
def test_reading_a_small_header_does_not_bring_the_body(draft, samples, header, waits):
    main, times = draft.main(), itertools.cycle([3, HIT])
    with main.open("/d/image", os.O_RDONLY, header + BLOCK) as file:
        file.read(header)
        file.read(BLOCK, header)
    streamed(samples, lambda random: next(times), blocks=2)
    assert median(forecast(draft.save(), samples.path)) == approx(3 * waits, rel=0.05)


@pytest.mark.parametrize(("first", "is_limit"), [(10, False), (0.05, True)])
def test_the_bursts_of_read_ahead_are_no_rate_limit(draft, samples, first, is_limit):
    bursts = every(25, 100, 0.05)
    times = itertools.chain([first], iter(lambda: bursts(None), None))
    result = forecast(stream(draft, compute=0, blocks=1000), streamed(samples, lambda random: next(times)))
    assert result.systems[0].rate_limited == is_limit
    assert median(result) == approx(1000 * 4, rel=0.04)


def test_reads_and_writes_have_a_rate_limit_each(draft, samples):
    main = draft.main()
    with main.open("/d/in", os.O_RDONLY | os.O_DIRECT, 1 << 30) as source, main.open("/d/out") as copy:
        for block in range(1000):
            source.read(BLOCK, block * BLOCK)
            copy.write(BLOCK // 2, block * BLOCK // 2)
    samples.add(every(50, 100, 0.01), op="read", cache="bypass")
    samples.add(every(10, 100, 0.01), size=2 * BLOCK)
    # This size's turns were too short to reach the limit.
    samples.add(constant(0.01), size=BLOCK // 2, n=10)
    assert median(forecast(draft.save(), samples.path)) == approx(1000 * 10 / 4 - 50, rel=0.02)


@pytest.mark.parametrize(("late", "milliseconds"), [(1, 20 * 10 + 5), (100, 20 * (10 + 5))])
def test_write_back_overlaps_computation_if_it_begins_before_the_close(draft, samples, late, milliseconds):
    calls(samples, 4096, flush=1)
    calls(samples, 20 * BLOCK, flush=100, flush_late=late)
    samples.settings["files"], samples.closing = "appended", lambda request: 101 * (request % 20 == 19)
    result = forecast(writers(draft, 1, 20, compute=10), samples.add(constant(0.01)))
    assert median(result) == approx(milliseconds, rel=0.02)


@pytest.mark.parametrize(("filesystem", "milliseconds"), [("fuse.mfs", 400), ("lustre", 200), ("", 200)])
def test_writes_that_extend_one_file_take_turns_on_some_file_systems(
    draft, samples, filesystem, milliseconds
):
    for rank in draft.ranks(2):
        with rank.open("/d/shared") as file:
            for step in range(20):
                file.write(BLOCK, (2 * step + rank.id) * BLOCK)
    samples.settings["filesystem"] = filesystem
    assert median(forecast(draft.save(), samples.add(constant(10), (1, 2)))) == approx(milliseconds, rel=0.02)


def test_syncs_that_wait_for_each_other_in_the_untimed_write_are_seen_to_queue(draft, samples):
    for rank in draft.ranks(2):
        with rank.open("/d/shared") as file:
            for step in range(20):
                file.write(BLOCK, (2 * step + rank.id) * BLOCK)
                file.call({"Sync": {"data_only": False}})
    samples.add(constant(0.01))
    samples.add(constant(10), op="sync")
    # Each rank's sync seems as quick as alone, but the two take turns.
    for number in range(200):
        start = (samples.now + 10 * number) / 1e3
        samples.rows.append(f"0,{number % 2},h,.,sync,{BLOCK},0,2,posix,keep,,,{start:.9f},0.01,0,0,0,")
    assert median(forecast(draft.save(), samples.add(constant(1), op="stat", size=0))) == approx(400, rel=0.1)


@pytest.mark.parametrize(("memory", "waiting"), [(100_000, 0), (1000, 800)])
def test_writes_wait_once_the_cache_is_full(draft, samples, memory, waiting):
    """A fifth of the memory may be dirty, and a MiB takes 10 ms to drain."""
    samples.settings["memory"] = memory * MIB
    calls(samples, 4 * MIB, sync=40)
    result = forecast(writers(draft, 1, 1000, size=MIB), samples.add(constant(0.2), size=MIB))
    assert median(result) == approx(max(1000 * 0.2, waiting * 10), rel=0.02)


@pytest.mark.parametrize(("memory", "second_epoch"), [(1000, 0.1), (100, 10)])
def test_data_is_read_again_from_the_cache_only_if_it_fits(draft, samples, memory, second_epoch):
    with draft.main().open("/d/data", os.O_RDONLY, 400 * MIB) as file:
        for block in 2 * list(range(399, 0, -2)):
            file.read(MIB, block * MIB)
    samples.settings["memory"] = memory * MIB
    samples.add(constant(0.1), op="read", size=MIB)
    samples.add(constant(10), op="read", size=MIB, cache="bypass")
    assert median(forecast(draft.save(), samples.path)) == approx(200 * (10 + second_epoch), rel=0.01)


@pytest.mark.parametrize(("hosts", "reread"), [(1, 0.01), (2, 10)])
def test_another_hosts_write_outdates_the_cache(draft, samples, hosts, reread):
    reader, writer = draft.ranks(2, hosts)
    with reader.open("/d/f", os.O_RDONLY, 2 * BLOCK) as file:
        file.read(BLOCK, BLOCK)
        reader.until(100)
        file.read(BLOCK, BLOCK)
    with writer.until(50).open("/d/f", os.O_WRONLY, 2 * BLOCK) as file:
        file.write(BLOCK, BLOCK)
    samples.add(constant(0.01))
    samples.add(constant(0.01), op="read")
    samples.add(constant(10), op="read", cache="bypass")
    assert median(forecast(draft.save(), samples.path)) == approx(110 + reread, abs=0.2)


@pytest.mark.parametrize(("trial", "reread"), [(0.015, 0.01), (2, 0.03)])
def test_written_data_is_kept_unless_reading_it_was_slow(draft, samples, trial, reread):
    with draft.main().open("/d/f") as file:
        file.write(BLOCK)
        file.read(BLOCK)
    samples.add(constant(0.01))
    samples.add(constant(0.01), op="read")
    samples.add(constant(0.03), op="read", cache="bypass")
    result = forecast(draft.save(), calls(samples, 4096, read_written=trial))
    assert median(result) == approx(0.01 + reread, abs=0.003)


def test_a_caching_client_is_probed_cold_from_one_host(draft, slowfs, tmp_path):
    stat_all(main := draft.main())
    stat_all(main)
    storage = slowfs(latency_us=20_000, cached=True, attribute_cache_s=60)
    longpole.probe_for(draft.save(), storage.path, out=tmp_path / "s.csv", launcher="local", rounds=6)
    # A busy machine can only add to the server's own time.
    assert median(forecast(draft.folder, tmp_path / "s.csv")) > 0.95 * 50 * 20


def test_one_sample_carries_no_forecast(draft, samples):
    with pytest.raises(longpole.InputError, match=r"rest on 1 sample of writes.*longpole probe DIR --for"):
        forecast(writers(draft, 1, 100), samples.add(constant(5), n=1))


def test_one_far_size_carries_no_forecast(draft, samples):
    with pytest.raises(longpole.InputError, match="only writes of 64 MiB"):
        forecast(writers(draft, 1, 100, size=4096), samples.add(constant(500), size=64 * MIB))


@pytest.mark.parametrize("pause", [100, 2000])
def test_a_stat_after_a_read_is_one_request_even_if_the_name_has_expired(draft, samples, pause):
    with (main := draft.main()).open("/d/file", os.O_RDONLY, 4096) as file:
        file.read(4096)
    main.until(main.now + pause).call("/d/file", STAT)
    calls(samples, size=4096, stat_read=COLD)
    samples.add(constant(HIT), op="read", size=4096, cache="bypass")
    keeps_names(samples, 1000)
    assert median(forecast(draft.save(), samples.path)) - pause == approx(2 * COLD, abs=COLD / 4)


def test_the_rare_misses_of_a_cache_are_no_tail(draft, samples):
    with draft.main().open("/d/file") as file:
        file.write(4096)
        for _ in range(1000):
            file.read(4096)
    samples.add(constant(100), size=4096)
    misses = every(20, 2, 0)
    samples.add(lambda random: misses(random) + HIT * random.uniform(1, 2), op="read", size=4096, n=100)
    system = longpole.forecast(draft.save(), samples.path).systems[0]
    assert system.quantiles["0.5"].value * 1e3 == approx(100 + 1000 / 20 * 2, rel=0.1)
    assert system.quantiles["0.99"].value < 2 * system.quantiles["0.5"].value
    assert not system.at_least


def test_a_percentile_that_is_mostly_extrapolation_is_a_lower_bound(cli, draft, samples):
    trace, storage = writers(draft, 1, 200), samples.add(pareto(1.1), n=100)
    system = longpole.forecast(trace, storage).systems[0]
    slowest = 1e3 * max(float(row.split(",")[13]) for row in samples.rows)
    assert ("0.99" in system.at_least, "0.05" in system.at_least) == (True, False)
    assert system.quantiles["0.99"].high is None
    values = [quantile.value for quantile in system.quantiles.values()]
    assert values == sorted(values)
    assert system.quantiles["0.99"].value * 1e3 < 200 * slowest
    assert "beyond the samples" in cli("forecast", trace, "--storage", storage).stdout
