import longpole
import pytest
from forecast.worlds import BLOCK, barrier, chain, codes, constant, halo, median, pareto, writers
from pytest import approx
from replay.drafts import Draft


def forecast(trace, storage, runs=20, **options):
    return longpole.forecast(trace, storage, runs=runs, **options)


def test_computation_and_congestion_scale_their_own_parts(draft, samples):
    result = forecast(
        writers(draft, 1, 10, compute=8), samples.add(constant(2)), compute_scale=0.5, congestion=3
    )
    assert median(result) == approx(10 * (4 + 6), rel=0.01)
    assert result.systems[0].without_what_if.value == approx(0.1, rel=0.01)


def test_without_the_tail_the_stragglers_time_is_gone(draft, samples):
    trace, storage = writers(draft, 64, 5, between=barrier), samples.add(pareto(2), n=5000)
    whole, calm = forecast(trace, storage, 200), forecast(trace, storage, 200, no_tail=True)
    assert median(calm) == approx(5 * 10**0.5, rel=0.05)
    assert whole.systems[0].lost_to_stragglers.value * 1e3 == approx(median(whole) - median(calm), rel=0.02)
    assert median(whole) > 3 * median(calm)


@pytest.mark.parametrize("name", ["blamed", "t2"])
def test_a_mended_target_is_like_its_peers(draft, samples, name):
    for target in [0, 1, 2, 3] * 10:
        samples.add(
            lambda random, slow=target == 2: random.normal(20 if slow else 2, 0.01), n=20, target=f"t{target}"
        )
    result = forecast(writers(draft, 32, 10, between=barrier), samples.path, mend=name)
    assert result.systems[0].mended == ("t2",)
    assert median(result) == approx(20, rel=0.03)
    assert result.systems[0].without_what_if.value == approx(0.2, rel=0.03)


def test_mending_what_is_not_there(draft, samples):
    trace, storage = writers(draft, 1, 1), samples.add(pareto(3))
    assert "nothing_mended" in codes(forecast(trace, storage, mend="blamed"))
    with pytest.raises(longpole.InputError, match='no target or host "t9"'):
        forecast(trace, storage, mend="t9")
    with pytest.raises(longpole.InputError, match="no samples are left"):
        forecast(trace, storage, mend="h")


@pytest.mark.parametrize("between", [None, barrier, halo])
@pytest.mark.parametrize("traced", [2, 3])
def test_a_scaled_trace_is_like_one_of_that_size(draft, samples, tmp_path, between, traced):
    storage = samples.add(lambda random: 100 * pareto(2.5)(random), n=2000)
    scaled = forecast(writers(draft, traced, 30, 100, between), storage, 400, ranks=16)
    real = forecast(writers(Draft(tmp_path / "large"), 16, 30, 100, between), storage, 400)
    assert median(scaled) == approx(median(real), rel=0.03)
    assert scaled.quantiles["0.5"].value > scaled.systems[0].without_what_if.high
    assert "scaled" in codes(scaled)


def with_writes(draft, counts):
    ranks = draft.ranks(len(counts))
    for rank, count in zip(ranks, counts, strict=True):
        with rank.open(f"/d/{rank.id}") as file:
            for block in range(count):
                file.write(BLOCK, block * BLOCK)
    barrier(ranks, 0)
    return draft.save()


@pytest.mark.parametrize(
    ("counts", "writes"),
    [([9, 1], 9 + 11), ([9, 1, 1], 9 + 11), ([4, 0, 4, 0], 6 * 4), ([9, 2, 1, 2, 1], 9 + 6 * 2 + 5)],
)
def test_roles_keep_their_proportions_and_a_leader_stays_alone(draft, samples, counts, writes):
    result = forecast(with_writes(draft, counts), samples.add(constant(5), (1, 2, 4), servers=1), ranks=12)
    assert median(result) == approx(5 * writes, rel=0.02)


def test_each_new_rank_has_its_own_threads(draft, samples):
    for rank in draft.ranks(2):
        with (thread := rank.spawn(thread=True)).open(f"/d/{rank.id}") as file:
            file.write(BLOCK)
        rank.join(thread, until=thread.now).until(thread.now + 100)
    result = forecast(draft.save(), samples.add(constant(5), (1, 2), servers=1), ranks=6)
    assert median(result) == approx(6 * 5 + 100, rel=0.01)


def alone(draft):
    draft.main().call("/d/f", "Unlink")
    return draft.save()


def in_pairs(draft):
    for rank in draft.ranks(4):
        part = {"communicator": rank.id // 2, "sequence": 0, "member": rank.id % 2, "size": 2, "root": 0}
        rank.act({"Collective": part | {"flow": "All", "phase": "Whole"}})
    return draft.save()


def by_lock(draft):
    for rank in draft.ranks(3):
        with rank.open("/d/f") as file:
            file.lock("Exclusive", until=10 * rank.id + 1)
            file.write(BLOCK, until=rank.now + 9)
            file.lock("Unlock")
    return draft.save()


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda draft: chain(draft, 2, 1), "rank 1 makes other MPI calls"),
        (lambda draft: with_writes(draft, [1, 2, 3, 4]), "no other rank reads and writes like rank 1"),
        (lambda draft: writers(draft, 9, 1), "9 ranks already"),
        (alone, "not of one MPI job"),
        (in_pairs, "collectives of only some ranks"),
        (by_lock, "take turns at a file"),
    ],
)
def test_a_trace_without_roles_is_not_scaled(draft, samples, make, reason):
    with pytest.raises(longpole.InputError, match=f"cannot be scaled to 8 ranks.*{reason}"):
        forecast(make(draft), samples.add(constant(1)), ranks=8)
