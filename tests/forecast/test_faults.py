"""A page fault costs what the client reads for it, and a write through a mapping costs at its sync."""

import os
import random

import longpole
import pytest
from forecast.worlds import constant, median
from pytest import approx

PAGE, KIB, MIB = 4096, 1 << 10, 1 << 20
SIZE = 32 * MIB


def touch(file, op, offsets):
    for offset in offsets:
        file.call({op: {"offset": offset, "length": PAGE, "style": "Mapped"}}, PAGE)


def reader(draft, offsets):
    with draft.main().open("/d/file", os.O_RDONLY, size=SIZE) as file:
        touch(file, "Read", offsets)
    return draft.save()


def writer(draft):
    with draft.main().open("/d/file", os.O_RDWR | os.O_CREAT) as file:
        for first in range(0, 4 * MIB, MIB):
            touch(file, "Write", range(first, first + MIB, PAGE))
            file.call({"Sync": {"data_only": True}})
    return draft.save()


@pytest.mark.parametrize("window", [128 * KIB, MIB, 8 * MIB])
@pytest.mark.parametrize("is_shuffled", [False, True])
def test_each_window_is_read_once(draft, samples, window, is_shuffled):
    offsets = list(range(2 * PAGE, SIZE, 32 * KIB))
    if is_shuffled:
        random.Random(1).shuffle(offsets)
    for distance in (32 * KIB << power for power in range(7)):
        samples.add(constant(50 if distance >= window / 2 else 0.001), op="fault-near", size=distance)
    storage = samples.add(constant(50), op="fault", size=8 * MIB)
    result = longpole.forecast(reader(draft, offsets), storage, runs=20)
    assert median(result) == approx(50 * SIZE / window, rel=0.03)


@pytest.mark.parametrize("mapped_at_once", [PAGE, 512 * KIB])
def test_a_pass_costs_the_same_however_its_faults_fell(draft, samples, mapped_at_once):
    with draft.main().open("/d/file", os.O_RDONLY, size=SIZE) as file:
        touch(file, "Read", [0])
        for offset in range(PAGE, 16 * MIB, mapped_at_once):
            file.call(
                {"Read": {"offset": offset, "length": mapped_at_once, "style": "Mapped"}}, mapped_at_once
            )
    samples.settings["files"] = "streamed"
    storage = samples.add(constant(2), op="stream", size=64 * KIB, cache="bypass")
    assert median(longpole.forecast(draft.save(), storage, runs=20)) == approx(2 * 256, rel=0.03)


def test_a_pass_backwards_waits_twice_for_each_window(draft, samples):
    for distance in (32 * KIB << power for power in range(7)):
        samples.add(constant(50 if distance >= MIB / 2 else 0.001), op="fault-near", size=distance)
    storage = samples.add(constant(50), op="fault", size=8 * MIB)
    result = longpole.forecast(reader(draft, range(SIZE - PAGE, PAGE, -PAGE)), storage, runs=20)
    assert median(result) == approx(50 * 2 * SIZE / MIB, rel=0.03)


def test_reads_stand_in_for_faults_that_were_not_measured(draft, samples):
    storage = samples.add(constant(5), op="read", size=128 * KIB, cache="bypass")
    result = longpole.forecast(reader(draft, range(PAGE, SIZE, MIB)), storage, runs=20)
    assert median(result) == approx(5 * 32, rel=0.03)


def test_writes_cost_their_faults_and_their_syncs(draft, samples):
    samples.add(constant(10), op="map-write", size=2 * MIB)
    storage = samples.add(constant(30), op="map-sync", size=MIB)
    assert median(longpole.forecast(writer(draft), storage, runs=20)) == approx(2 * 10 + 4 * 30, rel=0.03)


@pytest.mark.parametrize(
    ("job", "ops"),
    [
        (writer, {"map-write", "map-sync"}),
        (lambda draft: reader(draft, [MIB, MIB + 64 * KIB]), {"fault", "fault-near"}),
    ],
)
def test_the_probe_uses_mappings_for_such_a_job(draft, tmp_path, job, ops):
    probe = longpole.probe_for(job(draft), tmp_path, out=tmp_path / "probe.csv", rounds=2)
    assert ops <= {step.op for step in probe.steps}
