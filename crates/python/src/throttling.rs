//! Bindings of merging. Options and answers are JSON.

use std::path::PathBuf;

use longpole_merge::Error;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde::Serialize;

use crate::threads::in_parallel;
use crate::trace::BadTrace;

pyo3::create_exception!(longpole._native, RunsDiffer, PyValueError);

fn answer<T: Serialize + Send>(
    py: Python,
    work: impl FnOnce() -> Result<T, Error> + Send,
) -> PyResult<String> {
    match in_parallel(py, work)? {
        Ok(found) => Ok(serde_json::to_string(&found).expect("it has no maps")),
        Err(Error::NotDeterministic(parting)) => Err(RunsDiffer::new_err(parting)),
        Err(error) => Err(BadTrace::new_err(error.to_string())),
    }
}

#[pyfunction]
fn survey_run(py: Python, base: PathBuf) -> PyResult<String> {
    answer(py, || longpole_merge::survey(&base))
}

#[pyfunction]
fn check_run(py: Python, run: PathBuf) -> PyResult<String> {
    answer(py, || longpole_merge::check(&run))
}

#[pyfunction]
fn compare_runs(py: Python, base: PathBuf, run: PathBuf) -> PyResult<()> {
    answer(py, || longpole_merge::compare(&base, &run)).map(drop)
}

#[pyfunction]
fn merge_runs(
    py: Python,
    base: PathBuf,
    runs: Vec<PathBuf>,
    out: PathBuf,
    options: &str,
) -> PyResult<String> {
    let options = serde_json::from_str(options).map_err(|error| PyValueError::new_err(error.to_string()))?;
    answer(py, || longpole_merge::merge(&base, &runs, &out, &options))
}

#[pyfunction]
fn anonymise_run(py: Python, run: PathBuf) -> PyResult<()> {
    answer(py, || Ok(longpole_trace::anonymise(&run)?)).map(drop)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("RunsDiffer", module.py().get_type::<RunsDiffer>())?;
    module.add_function(wrap_pyfunction!(survey_run, module)?)?;
    module.add_function(wrap_pyfunction!(anonymise_run, module)?)?;
    module.add_function(wrap_pyfunction!(check_run, module)?)?;
    module.add_function(wrap_pyfunction!(compare_runs, module)?)?;
    module.add_function(wrap_pyfunction!(merge_runs, module)?)
}
