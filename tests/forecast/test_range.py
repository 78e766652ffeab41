"""The 90% range is as wide as forecasts of that kind of job have been wrong."""

import math

import longpole
import pytest
from forecast.worlds import constant, writers
from longpole._features.forecast.model_error import ERRORS
from pytest import approx


def spread(result):
    """The standard deviation that the range stands for."""
    return math.log(result.quantiles["0.95"].value / result.quantiles["0.05"].value) / (2 * 1.645)


@pytest.mark.parametrize(("compute", "part"), [(0, "large"), (10_000, "computation")])
def test_a_job_of_one_part_has_that_part_s_error(draft, samples, compute, part):
    result = longpole.forecast(writers(draft, 1, 10, compute), samples.add(constant(10)))
    assert spread(result) == approx(ERRORS[part], rel=0.05)


def test_metadata_widens_the_range_by_its_share_of_the_time(draft, samples):
    trace = writers(draft, 1, 10)
    samples.add(constant(10))
    result = longpole.forecast(trace, samples.add(constant(300), op="create", size=0))
    assert result.quantiles["0.5"].value == approx(0.4, rel=0.01)
    assert spread(result) == approx(math.hypot(0.75 * ERRORS["small"], 0.25 * ERRORS["large"]), rel=0.05)
