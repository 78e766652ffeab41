import multiprocessing
import pickle

import longpole
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from longpole import Distribution
from scipy import integrate, stats

from benchmarks.truths import SINGLES, SPLICES, draw

TWINS = [
    (Distribution("gev", {"loc": 2, "scale": 3, "shape": 0.4}), stats.genextreme(-0.4, 2, 3)),
    (Distribution("gev", {"loc": 2, "scale": 3, "shape": -0.3}), stats.genextreme(0.3, 2, 3)),
    (Distribution("gumbel", {"loc": 2, "scale": 3}), stats.gumbel_r(2, 3)),
    (Distribution("powerlaw", {"xmin": 2, "alpha": 2.5}), stats.pareto(1.5, scale=2)),
    (Distribution("lognormal", {"meanlog": 1, "sdlog": 0.5}), stats.lognorm(0.5, scale=np.e)),
    (Distribution("gamma", {"shape": 0.3, "rate": 2}), stats.gamma(0.3, scale=0.5)),
    (Distribution("gamma", {"shape": 300, "rate": 2}), stats.gamma(300, scale=0.5)),
    (Distribution("weibull", {"shape": 1.7, "scale": 2}), stats.weibull_min(1.7, scale=2)),
    (Distribution("exponential", {"rate": 4}), stats.expon(scale=0.25)),
    (Distribution("normal", {"mean": 1, "sd": 2}), stats.norm(1, 2)),
    (Distribution("cauchy", {"location": 1, "scale": 2}), stats.cauchy(1, 2)),
    (Distribution("uniform", {"min": 1, "max": 3}), stats.uniform(1, 2)),
]
TRUTHS = st.sampled_from(
    [*SPLICES.values(), *(SINGLES[name] for name in ("gev", "lognormal", "gamma", "normal"))]
)
SEEDED = settings(derandomize=True, deadline=None, max_examples=25, database=None)


@pytest.mark.parametrize(("ours", "theirs"), TWINS, ids=lambda twin: getattr(twin, "family", ""))
def test_every_function_agrees_with_scipy(ours, theirs):
    levels = np.array([1e-9, 0.001, 0.2, 0.5, 0.9, 0.999])
    x = np.r_[theirs.ppf(levels), theirs.isf(1e-7), -1e3, 1e4]
    for name, points in (("pdf", x), ("cdf", x), ("sf", x), ("ppf", [0, *levels, 1]), ("isf", levels)):
        assert getattr(ours, name)(points) == pytest.approx(
            getattr(theirs, name)(points), rel=1e-6, abs=1e-30
        )
    assert stats.kstest(ours.rvs(2000, random_state=1), theirs.cdf).pvalue > 0.01


@pytest.mark.parametrize("params", [{"loc": 1}, {"loc": 1, "scale": -1}, {"loc": np.nan, "scale": 1}])
def test_parameters_without_sense_are_refused(params):
    assert Distribution("gumbel", {"loc": np.float64(1), "scale": np.int64(2)}).cdf(1) == np.exp(-1)
    with pytest.raises(longpole.InputError, match="not the parameters of a Gumbel"):
        Distribution("gumbel", params).cdf(1)


def test_functions_keep_the_shape_of_their_argument():
    gumbel = TWINS[2][0]
    assert isinstance(gumbel.cdf(1), float)
    assert gumbel.pdf(np.ones((2, 3))[:, ::2]).shape == (2, 2)
    assert np.isnan(gumbel.ppf([-0.1, 1.1, np.nan])).all()


@pytest.mark.parametrize("truth", SPLICES)
def test_a_splice_has_the_density_and_likelihood_that_it_claims(truth):
    values = draw(SPLICES[truth], 5000, 1)
    splice = longpole.fit(values, model="splice", replicates=0).model
    pivot = splice.params["pivot"]
    assert integrate.quad(splice.pdf, 0, pivot)[0] == pytest.approx(1 - splice.params["tail_share"])
    assert integrate.quad(splice.pdf, pivot, np.inf)[0] == pytest.approx(splice.params["tail_share"])
    assert splice.logpdf(values).sum() == pytest.approx(splice.loglik)
    assert stats.kstest(values, splice.cdf).statistic == pytest.approx(splice.ks)


@SEEDED
@given(TRUTHS, st.integers(0, 1000), st.sampled_from([60, 400, 5000]))
def test_every_fitted_cdf_rises_and_inverts(truth, seed, n):
    values, levels = draw(truth, n, seed), np.linspace(0.001, 0.999, 97)
    for model in longpole.fit(values, replicates=0).models.values():
        assert (np.diff(model.cdf(np.linspace(values.min() - 1, values.max() + 1, 500))) >= -1e-14).all()
        assert model.cdf(model.ppf(levels)) == pytest.approx(levels, abs=1e-7)
        covered = np.sort(values)[n - model.n :]
        assert model.logpdf(covered).sum() == pytest.approx(model.loglik, rel=1e-7, abs=1e-6)


@SEEDED
@given(TRUTHS, st.integers(0, 1000), st.sampled_from([60, 400, 5000]), st.sampled_from([1e-9, 1 / 3600, 1e9]))
def test_neither_the_unit_nor_the_order_of_rows_changes_an_estimate(truth, seed, n, factor):
    values = draw(truth, n, seed)
    changed = np.random.default_rng(seed).permutation(values) * factor
    before, after = (longpole.fit(data, replicates=0).models for data in (values, changed))
    assert before.keys() == after.keys()
    for name, model in before.items():
        assert after[name].ppf([0.1, 0.5, 0.999]) / factor == pytest.approx(
            model.ppf([0.1, 0.5, 0.999]), rel=1e-4
        )
    before, after = (
        longpole.predict(data, 512, replicates=0).groups[0].quantiles for data in (values, changed)
    )
    assert after["0.99"].value / factor == pytest.approx(before["0.99"].value, rel=1e-4)


@settings(SEEDED, max_examples=150)
@given(
    st.lists(
        st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from([0.0, 1.0, 2.0]),
        min_size=1,
        max_size=12,
    ),
    st.integers(1, 30),
)
def test_no_values_are_too_odd_for_an_answer_or_a_clear_error(values, repeats):
    try:
        fitted = longpole.fit(values * repeats, replicates=20).groups[0]
        median = longpole.predict(values * repeats, 8, replicates=20).groups[0].quantiles["0.5"]
    except longpole.InputError as error:
        assert str(error).endswith(".")
    else:
        assert len(fitted.models) + len(fitted.not_fitted) == 11
        assert median.value >= min(values)


@pytest.mark.parametrize("shape", [-0.4, 0.0, 0.3, 1.2])
@pytest.mark.parametrize("unit", [1e-9, 1.0, 1e9])
def test_the_gev_likelihood_is_never_worse_than_scipys(shape, unit):
    values = draw(stats.genextreme(-shape, 11, 0.2), 400, 3) * unit
    theirs = stats.genextreme.logpdf(values, *stats.genextreme.fit(values)).sum()
    assert Distribution.fit(values, "gev").logpdf(values).sum() >= theirs - 1e-7


def fitted_shape(seed):
    return longpole.fit(draw(SINGLES["gev"], 400, seed), model="gev").model.params["shape"]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fits_work_in_forked_children_and_survive_pickling():
    here = fitted_shape(1)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(fitted_shape, [1]).get(timeout=120) == here
    result = longpole.fit(draw(SINGLES["gev"], 400, 1), replicates=0)
    assert pickle.loads(pickle.dumps(result)) == result
