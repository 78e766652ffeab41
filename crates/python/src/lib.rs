//! `longpole._native`: bindings only. `python/longpole/_native.pyi` describes them to Python.

use pyo3::prelude::*;

mod changes;
mod forecast;
mod rewrite;
mod stats;
mod table;
mod threads;
mod throttling;
mod trace;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    stats::register(module)?;
    changes::register(module)?;
    forecast::register(module)?;
    rewrite::register(module)?;
    table::register(module)?;
    throttling::register(module)?;
    trace::register(module)
}
