"""Agreement with R's evd, fitdistrplus and poweRlaw on public data."""

import json

import longpole
import numpy as np
import pytest


@pytest.fixture
def cases(reference):
    def having(section):
        found = [
            (name, reference / folder / case["file"], case[section])
            for folder in ("fits", "latency")
            for name, case in json.loads((reference / folder / "expected.json").read_text()).items()
            if section in case
        ]
        assert found
        return found

    return having


def test_gev_fits_agree_with_evd(cases):
    for name, path, expected in cases("gev"):
        result = longpole.fit(path, model=["gev", "gumbel"], replicates=0)
        if expected.get("no_regular_mle"):
            assert "no regular maximum" in result.groups[0].not_fitted["gev"]
            assert "no_gev_fit" in [warning.code for warning in result.warnings]
            continue
        gev = result.models["gev"]
        assert -gev.loglik <= expected["nll"] + 1e-9 * abs(expected["nll"]), name
        assert -result.models["gumbel"].loglik <= expected["gumbel_nll"] + 1e-9 * abs(
            expected["gumbel_nll"]
        ), name
        assert gev.params == pytest.approx({key: expected[key] for key in gev.params}, rel=1e-3), name
        assert [gev.se[key] for key in gev.params] == pytest.approx(expected["se"], rel=0.02), name
        assert gev.ks == pytest.approx(expected["ks"], rel=1e-3), name
        for period, level in expected["return_levels"].items():
            assert gev.return_levels[period].value == pytest.approx(level["level"], rel=0.005), name


def test_profile_intervals_agree_with_evd(cases):
    for name, path, expected in cases("gev"):
        if "shape_profile_ci95" in expected:
            # R assumes independence, so no order of the rows may widen ours.
            gev = longpole.fit(np.sort(np.loadtxt(path, skiprows=1)), model="gev", replicates=0).model
            shape = gev.intervals["shape"]
            assert [shape.low, shape.high] == pytest.approx(expected["shape_profile_ci95"], abs=1e-3), name
            for period, level in expected["return_levels"].items():
                ours = gev.return_levels[period]
                assert [ours.low, ours.high] == pytest.approx(level["profile_ci95"], rel=0.005), name


def test_single_families_agree_with_fitdistrplus(cases):
    for name, path, families in cases("families"):
        families = {family: fit for family, fit in families.items() if family != "program"}
        for family, model in longpole.fit(path, model=list(families), replicates=0).models.items():
            expected, case = families.pop(family), f"{name}, {family}"
            assert -model.loglik <= expected["nll"] + 1e-9 * abs(expected["nll"]), case
            assert model.params == pytest.approx({key: expected[key] for key in model.params}, rel=1e-3), case
            errors = [model.se[key] for key in model.params]
            assert errors == pytest.approx(np.atleast_1d(expected["se"]), rel=0.02), case
            assert model.ks == pytest.approx(expected["ks"], rel=2e-3), case
        assert not families


def test_xmin_is_that_of_an_exhaustive_search(cases):
    for name, path, laws in cases("power_law"):
        expected = laws["continuous"]["exhaustive_two_sided"]
        law = longpole.fit(path, model="powerlaw", replicates=0).model
        ours = {**law.params, "ks": law.ks, "n_tail": law.n}
        assert ours == pytest.approx(expected, rel=1e-7), name
