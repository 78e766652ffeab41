//! Bindings of the dependency graph.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use longpole_graph::export;
use longpole_trace::{Draft, Event, File, Host, Task, Trace, system};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde::de::DeserializeOwned;

use crate::threads::in_parallel;

pyo3::create_exception!(longpole._native, BadTrace, PyValueError);

pub fn bad(error: impl ToString) -> PyErr {
    BadTrace::new_err(error.to_string())
}

#[pyclass(module = "longpole._native", frozen)]
pub struct Graph(pub longpole_graph::Graph);

#[pymethods]
impl Graph {
    #[new]
    fn new(py: Python, folder: PathBuf, selection: &str) -> PyResult<Self> {
        let selection = serde_json::from_str(selection).map_err(bad)?;
        in_parallel(py, || longpole_graph::Graph::build(Trace::open(&folder)?, &selection))?
            .map(Self)
            .map_err(bad)
    }

    #[getter]
    fn paths(&self) -> Vec<&str> {
        self.0.trace.files.iter().map(|file| file.path.as_str()).collect()
    }

    fn folders(&self) -> PyResult<String> {
        serde_json::to_string(&self.0.folders).map_err(bad)
    }

    fn summary(&self, py: Python) -> PyResult<String> {
        in_parallel(py, || serde_json::to_string(&self.0.summary()))?.map_err(bad)
    }

    fn write_text(&self, out: Bound<PyAny>) -> PyResult<()> {
        stream(out, |out| export::write_text(&self.0, out))
    }

    fn write_timeline(&self, out: Bound<PyAny>) -> PyResult<()> {
        stream(out, |out| export::write_timeline(&self.0, out))
    }

    fn write_samples(&self, out: Bound<PyAny>, hosts: Vec<String>, files: Vec<String>) -> PyResult<()> {
        stream(out, |out| export::write_samples(&self.0, &hosts, &files, out))
    }
}

/// A binary file of Python's. Its exceptions pass through unchanged.
struct Sink<'py>(Bound<'py, PyAny>);

impl Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.py().check_signals()?;
        self.0.call_method1("write", (PyBytes::new(self.0.py(), bytes),))?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn stream<'py>(
    out: Bound<'py, PyAny>,
    write: impl FnOnce(&mut BufWriter<Sink<'py>>) -> io::Result<()>,
) -> PyResult<()> {
    let mut out = BufWriter::with_capacity(1 << 18, Sink(out));
    Ok(write(&mut out).and_then(|()| out.flush())?)
}

#[pyfunction]
fn write_trace(folder: PathBuf, hosts: &str, files: &str, tasks: Bound<PyAny>) -> PyResult<()> {
    fn parse<T: DeserializeOwned>(text: &str) -> PyResult<T> {
        serde_json::from_str(text).map_err(bad)
    }
    let mut draft = Draft::default();
    (draft.manifest.hosts, draft.files) = (parse::<Vec<Host>>(hosts)?, parse::<Vec<File>>(files)?);
    for item in tasks.try_iter()? {
        let (host, task, events): (u32, String, String) = item?.extract()?;
        let task: Task = parse(&task)?;
        let id = draft.add_task(task.name.clone(), host);
        draft.tasks[id as usize] = Task { host, ..task };
        for event in parse::<Vec<Event>>(&events)? {
            draft.push(id, event.start, event.end, event.action);
        }
    }
    draft.save(&folder).map_err(bad)
}

#[pyfunction]
fn trace_layouts(py: Python, folder: PathBuf, selection: &str) -> PyResult<String> {
    let selection = serde_json::from_str(selection).map_err(bad)?;
    in_parallel(py, || {
        let trace = Trace::open(&folder).map_err(bad)?;
        if trace.files.iter().all(|file| file.layout.is_empty()) {
            return Ok("[]".into());
        }
        let graph = longpole_graph::Graph::build(trace, &selection).map_err(bad)?;
        let moved = graph.sequences.iter().flat_map(|sequence| &sequence.steps).filter_map(|step| step.io());
        serde_json::to_string(&graph.trace.layouts(moved)).map_err(bad)
    })?
}

#[pyfunction]
fn is_system_file(path: PathBuf) -> bool {
    system::is_no_storage(&path) || system::is_installed(&path)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("BadTrace", module.py().get_type::<BadTrace>())?;
    module.add_function(wrap_pyfunction!(write_trace, module)?)?;
    module.add_function(wrap_pyfunction!(trace_layouts, module)?)?;
    module.add_function(wrap_pyfunction!(is_system_file, module)?)?;
    module.add_class::<Graph>()
}
