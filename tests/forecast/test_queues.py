"""Asynchronous requests overlap as far as their interface lets them."""

import os

import longpole
import pytest
from forecast.worlds import BLOCK, constant, median
from pytest import approx


def reader(draft, style, depth, flags=os.O_DIRECT, compute=0):
    task = draft.main()
    with task.open("/d/file", flags, size=1 << 30) as file:
        for step in range(64 + depth):
            if step >= depth:
                place = {"offset": 2 * (step - depth) * BLOCK}
                file.call(
                    {"Complete": place} if style == "Asynchronous" else {"Reap": place | {"submitter": 0}}
                )
            if step < 64:
                file.call({"Read": {"offset": 2 * step * BLOCK, "length": BLOCK, "style": style}}, BLOCK)
                task.until(task.now + compute)
    return draft.save()


@pytest.mark.parametrize(
    ("style", "depth", "flags", "compute", "milliseconds"),
    [
        ("Libaio", 1, os.O_DIRECT, 0, 64 * 5),
        ("Libaio", 4, os.O_DIRECT, 0, 64 * 5 / 4),
        ("Uring", 16, os.O_DIRECT, 0, 64 * 5 / 8),
        ("Uring", 4, 0, 0, 64 * 5 / 4),
        ("Libaio", 4, 0, 0, 64 * 5),
        ("Asynchronous", 4, os.O_DIRECT, 0, 64 * 5),
        ("Asynchronous", 1, os.O_DIRECT, 6, 64 * 6),
    ],
)
def test_a_queue_keeps_its_depth(draft, samples, style, depth, flags, compute, milliseconds):
    storage = samples.add(constant(5), levels=(1, 2, 4, 8, 16), servers=8, n=400, op="read", cache="bypass")
    result = longpole.forecast(reader(draft, style, depth, flags, compute), storage, runs=20)
    assert median(result) == approx(milliseconds, rel=0.03)
