//! Change detection. The answer crosses as JSON.

use longpole_stats::changes;
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use crate::stats::encode;

#[pyfunction]
fn detect_changes(py: Python, values: PyReadonlyArray1<f64>, worse: i8) -> PyResult<String> {
    let values = values.as_slice()?;
    Ok(py.detach(|| encode(&changes::detect(values, worse))))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("LEAST_SHIFT", changes::LEAST_SHIFT)?;
    module.add_function(wrap_pyfunction!(detect_changes, module)?)
}
