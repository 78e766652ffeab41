//! The statistics. Arrays cross as numpy arrays, and everything structured as JSON.

use longpole_stats::data::{self, Ordered};
use longpole_stats::distribution::{Continuous, Distribution};
use longpole_stats::numeric::simd::CHUNK;
use longpole_stats::{inference, mle, prediction};
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::threads::in_parallel;

pyo3::create_exception!(longpole._native, Unusable, PyValueError);
pyo3::create_exception!(longpole._native, NoFit, PyValueError);

type Array<'py> = Bound<'py, PyArray1<f64>>;

fn decode<T: DeserializeOwned>(json: &[u8]) -> PyResult<T> {
    serde_json::from_slice(json).map_err(|error| PyValueError::new_err(error.to_string()))
}

pub fn encode(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("every key is a string")
}

fn unusable(cause: data::Unusable) -> PyErr {
    Unusable::new_err(cause.to_string())
}

fn no_fit(cause: mle::NoFit) -> PyErr {
    NoFit::new_err(encode(&cause).replace('"', ""))
}

#[pyclass(frozen)]
struct Sample(data::Sample);

#[derive(Deserialize)]
struct PredictorOptions {
    family: Option<longpole_stats::distribution::Family>,
    pivot: mle::PivotRule,
    #[serde(flatten)]
    bootstrap: data::Bootstrap,
}

#[pymethods]
impl Sample {
    #[new]
    fn new(py: Python, values: PyReadonlyArray1<f64>) -> PyResult<Self> {
        let values = values.as_slice()?;
        in_parallel(py, || data::Sample::new(values))?.map(Self).map_err(unusable)
    }

    fn summary(&self) -> String {
        encode(&self.0.summary)
    }

    fn rank(&self, py: Python, options: &[u8]) -> PyResult<String> {
        let options = decode(options)?;
        in_parallel(py, || encode(&inference::rank(&self.0, &options)))
    }

    fn congestion(&self, py: Python, baseline: &Self, bootstrap: &[u8]) -> PyResult<String> {
        let bootstrap = decode(bootstrap)?;
        in_parallel(py, || encode(&inference::congestion::congestion(&self.0, &baseline.0, bootstrap)))
    }

    fn predictor(&self, py: Python, options: &[u8]) -> PyResult<Predictor> {
        let PredictorOptions { family, pivot, bootstrap } = decode(options)?;
        in_parallel(py, || prediction::Predictor::new(&self.0, family, pivot, bootstrap))?
            .map(Predictor)
            .map_err(no_fit)
    }
}

#[pyclass(frozen)]
struct Predictor(prediction::Predictor);

#[pymethods]
impl Predictor {
    fn curve(&self) -> String {
        encode(&self.0.curve)
    }

    fn table<'py>(&self, chances: PyReadonlyArray1<'py, f64>) -> PyResult<Array<'py>> {
        Ok(PyArray1::from_vec(chances.py(), self.0.table(chances.as_slice()?)))
    }
}

#[pyfunction]
fn predict(py: Python, targets: Vec<PyRef<Predictor>>, question: &[u8]) -> PyResult<String> {
    let question = decode(question)?;
    let targets: Vec<_> = targets.iter().map(|target| &target.0).collect();
    in_parallel(py, || encode(&prediction::predict(&targets, &question)))
}

#[pyfunction]
fn estimate(py: Python, values: PyReadonlyArray1<f64>, family: &[u8]) -> PyResult<String> {
    let (values, family) = (values.as_slice()?, decode(family)?);
    let fit = || {
        let ordered = Ordered::new(values).map_err(unusable)?;
        Ok(encode(&mle::fit(family, mle::PivotRule::Bic, &ordered).map_err(no_fit)?.distribution))
    };
    // Waking the pool would take longer than a small fit does.
    if values.len() > CHUNK { in_parallel(py, fit)? } else { fit() }
}

fn map<'py>(points: PyReadonlyArray1<'py, f64>, function: impl Fn(f64) -> f64) -> PyResult<Array<'py>> {
    let results = points.as_slice()?.iter().map(|&x| if x.is_nan() { x } else { function(x) });
    Ok(PyArray1::from_iter(points.py(), results))
}

#[pyfunction]
fn evaluate<'py>(
    distribution: &[u8],
    function: &str,
    points: PyReadonlyArray1<'py, f64>,
) -> PyResult<Array<'py>> {
    let distribution: Distribution = decode(distribution)?;
    let [low, high] = [0.25, 0.75].map(|p| distribution.ppf(p));
    if !(low.is_finite() && low <= high) {
        return Err(PyValueError::new_err("the parameters are out of range"));
    }
    let probability = |p: f64, quantile: fn(&Distribution, f64) -> f64| {
        if (0.0..=1.0).contains(&p) { quantile(&distribution, p) } else { f64::NAN }
    };
    match function {
        "logpdf" => map(points, |x| distribution.ln_pdf(x)),
        "cdf" => map(points, |x| distribution.cdf(x)),
        "sf" => map(points, |x| distribution.sf(x)),
        "ppf" => map(points, |p| probability(p, Distribution::ppf)),
        "isf" => map(points, |s| probability(s, Distribution::isf)),
        _ => Err(PyValueError::new_err(format!("no function {function}"))),
    }
}

#[pyfunction]
fn evaluate_curve<'py>(
    curve: &[u8],
    function: &str,
    points: PyReadonlyArray1<'py, f64>,
) -> PyResult<Array<'py>> {
    let curve: prediction::Curve = decode(curve)?;
    match function {
        "sf" => map(points, |x| curve.sf(x)),
        "isf" => map(points, |s| curve.isf(s)),
        _ => Err(PyValueError::new_err(format!("no function {function}"))),
    }
}

#[pyfunction]
fn binomial_sf(allowed: u64, trials: u64, chance: f64) -> f64 {
    longpole_stats::numeric::special::binomial_sf(allowed, trials, chance)
}

type Codes<'py> = PyReadonlyArray1<'py, isize>;

fn within_strata<'py>(
    statistic: fn(&[f64], &[isize], usize) -> Vec<f64>,
    values: PyReadonlyArray1<'py, f64>,
    codes: Codes<'py>,
    count: usize,
) -> PyResult<Array<'py>> {
    let (py, values, codes) = (values.py(), values.as_slice()?, codes.as_slice()?);
    Ok(PyArray1::from_vec(py, in_parallel(py, || statistic(values, codes, count))?))
}

#[pyfunction]
fn medians<'py>(values: PyReadonlyArray1<'py, f64>, codes: Codes<'py>, count: usize) -> PyResult<Array<'py>> {
    within_strata(data::strata::medians, values, codes, count)
}

#[pyfunction]
fn levels<'py>(values: PyReadonlyArray1<'py, f64>, codes: Codes<'py>, count: usize) -> PyResult<Array<'py>> {
    within_strata(data::strata::levels, values, codes, count)
}

#[pyfunction]
fn student_sf(t: f64, freedom: f64) -> f64 {
    inference::comparison::student_sf(t, freedom)
}

#[pyfunction]
fn student_isf(chance: f64, freedom: f64) -> f64 {
    inference::comparison::student_isf(chance, freedom)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("Unusable", module.py().get_type::<Unusable>())?;
    module.add("NoFit", module.py().get_type::<NoFit>())?;
    module.add("TRUSTED_COUNT", prediction::TRUSTED_COUNT)?;
    module.add_class::<Sample>()?;
    module.add_class::<Predictor>()?;
    module.add_function(wrap_pyfunction!(predict, module)?)?;
    module.add_function(wrap_pyfunction!(estimate, module)?)?;
    module.add_function(wrap_pyfunction!(evaluate, module)?)?;
    module.add_function(wrap_pyfunction!(evaluate_curve, module)?)?;
    module.add_function(wrap_pyfunction!(medians, module)?)?;
    module.add_function(wrap_pyfunction!(levels, module)?)?;
    module.add_function(wrap_pyfunction!(student_sf, module)?)?;
    module.add_function(wrap_pyfunction!(student_isf, module)?)?;
    module.add_function(wrap_pyfunction!(binomial_sf, module)?)
}
