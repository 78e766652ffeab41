import longpole
import numpy as np
import pandas as pd
import pytest

MIB = 2**20
SIZES = [MIB // 8, MIB // 4, MIB // 2, MIB]
# Milliseconds of latency, for each MiB, and of mean jitter.
FAST_AND_STEADY, SLOW_AND_STEADY, FAST_AND_JITTERY = (0.1, 1, 0.05), (0.5, 21, 0.5), (0, 1, 3)


def serve(storage, size, shape, rng):
    latency, per_mib, jitter = storage
    return (latency + per_mib * size / MIB + rng.exponential(jitter, shape)) / 1000


def sweep(storage, n=2000, **columns):
    rng = np.random.default_rng(1)
    parts = [
        pd.DataFrame(
            {"bytes": size, "target": np.arange(n) % 8, "seconds": serve(storage, size, n, rng), **columns}
        )
        for size in SIZES
    ]
    return pd.concat(parts)


def layout(candidate):
    return candidate.stripe_count, candidate.stripe_size


@pytest.mark.parametrize(
    ("storage", "best"), [(SLOW_AND_STEADY, (8, MIB // 8)), (FAST_AND_JITTERY, (1, MIB))]
)
def test_slow_targets_want_many_stripes_and_jittery_ones_few(storage, best):
    advice = longpole.advise(sweep(storage), "1MiB")
    assert (layout(advice.candidates[0]), advice.decided) == (best, True)


@pytest.mark.parametrize(
    ("count", "size", "total"), [(4, MIB // 4, 1), (2, MIB // 4, 1), (8, MIB, 512), (2, 3 * MIB // 8, 0.75)]
)
def test_predicted_times_agree_with_a_simulation(count, size, total):
    pieces = int(total * MIB / count / size)
    jobs = serve(FAST_AND_JITTERY, size, (10_000, count, pieces), np.random.default_rng(2)).sum(2).max(1)
    (candidate,) = longpole.advise(
        sweep(FAST_AND_JITTERY, 20_000), int(total * MIB), layouts=[(count, size)]
    ).candidates
    assert [q.value for q in candidate.quantiles.values()] == pytest.approx(
        np.quantile(jobs, [0.5, 0.99]), rel=0.07
    )


def test_ranks_with_a_file_each_fill_the_targets_without_striping():
    advice = longpole.advise(sweep(SLOW_AND_STEADY), "64MiB", ranks=64, shared_file=False)
    assert layout(advice.candidates[0]) == (1, MIB)


def test_stripes_beyond_the_clients_limit_gain_nothing():
    advice = longpole.advise(sweep(SLOW_AND_STEADY), "1GiB", client_bandwidth="90MiB/s")
    best = advice.candidates[0]
    assert (best.stripe_count, best.client_limited, advice.decided) == (2, True, False)
    assert best.quantiles["0.5"].value == pytest.approx(1024 / 90)
    assert "cannot decide between 2, 4 and 8 stripes" in advice.warnings[0].message


def test_the_clients_limit_is_read_from_saturated_rounds():
    lone = sweep(FAST_AND_STEADY, concurrency=1)
    lone["round"] = np.arange(len(lone))
    together = pd.DataFrame(
        {"round": 10**6 + np.arange(800) // 8, "target": np.arange(800) % 8, "bytes": MIB}
    )
    together = together.assign(concurrency=8, seconds=0.004 + np.arange(800) % 7 * 1e-6)
    assert longpole.advise(pd.concat([lone, together]), "1GiB").client_bandwidth == pytest.approx(
        2000 * MIB, rel=0.01
    )
    assert longpole.advise(lone, "1GiB").client_bandwidth is None


def test_collective_io_is_advised_where_it_measured_faster():
    both = [
        sweep(SLOW_AND_STEADY, api="mpiio", concurrency=4),
        sweep(FAST_AND_STEADY, api="mpiio-collective", concurrency=4),
    ]
    advice = longpole.advise(pd.concat(both), "2MiB", ranks=4)
    assert (advice.collective.bytes, advice.collective.faster) == (MIB // 2, "collective")
    assert advice.hints["romio_cb_write"] == "enable"


def test_a_straggler_in_the_sweep_is_named():
    table = sweep(SLOW_AND_STEADY).assign(
        seconds=lambda table: table.seconds * np.where(table.target == 5, 4, 1)
    )
    assert any("target 5 is" in warning.message for warning in longpole.advise(table, "1GiB").warnings)


def test_a_sweep_of_one_size_is_said_to_be_too_narrow():
    table = sweep(SLOW_AND_STEADY)
    advice = longpole.advise(table[table.bytes == MIB].drop(columns="target"), "1MiB")
    assert {"narrow_sweep", "targets_assumed"} <= {warning.code for warning in advice.warnings}


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda table: table.drop(columns="bytes"), {}, "how large"),
        (lambda table: table.assign(op="read"), {}, "no writes"),
        (lambda table: table, {"layouts": ["16x1MiB"]}, "more stripes than the 8"),
        (lambda table: table, {"layouts": ["wide"]}, "not a layout"),
    ],
)
def test_what_cannot_be_advised_is_explained(change, options, message):
    with pytest.raises(longpole.InputError, match=message):
        longpole.advise(change(sweep(SLOW_AND_STEADY, 50)), "1MiB", **options)


def test_the_command_keeps_its_contract_and_prints_what_to_type(cli, cli_json, tmp_path):
    sweep(SLOW_AND_STEADY, 500).to_csv(tmp_path / "sweep.csv", index=False)
    candidates = cli_json("advise", "sweep.csv", "--bytes", "1MiB", "--ranks", 4, "--rank-by", "p99")[
        "candidates"
    ]
    slow = [candidate["quantiles"]["0.99"]["value"] for candidate in candidates]
    assert slow == sorted(slow)
    assert (candidates[0]["stripe_count"], candidates[0]["stripe_size"]) == (8, MIB // 8)
    assert "lfs setstripe -c 8 -S 128K DIR" in cli("advise", "sweep.csv", "--bytes", "1MiB").stdout


def test_a_best_size_that_is_only_the_largest_measured_is_called_so():
    for total, is_edge in (("1GiB", True), ("1MiB", False)):
        warnings = longpole.advise(sweep(FAST_AND_JITTERY), total).warnings
        assert ("edge_of_sweep" in {one.code for one in warnings}) == is_edge


def test_a_progressive_layout_keeps_small_files_on_few_targets():
    advice = longpole.advise(sweep(SLOW_AND_STEADY), "1GiB")
    assert (
        advice.progressive_command == "lfs setstripe -E 1M -c 1 -S 1M -E 4M -c 4 -S 1M -E eof -c 8 -S 1M DIR"
    )
    assert longpole.advise(sweep(FAST_AND_JITTERY), "1MiB").progressive_command is None
