//! `longpole._native`: bindings only. `python/longpole/_native.pyi` describes them to Python.

use pyo3::prelude::*;

mod stats;
mod table;
mod threads;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    stats::register(module)?;
    table::register(module)
}
