//! Bindings of a graph's table. Its rows cross as a dictionary of columns.

use std::path::PathBuf;

use longpole_graph::{Row, seconds};
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde_json::json;

use crate::trace::{Graph, bad};

/// Declares both conversions from one list of `Row`'s fields.
macro_rules! columns {
    ($($name:ident: $type:ty),*) => {
        /// The columns of `Row`, and `start`.
        #[pyfunction]
        fn graph_rows<'py>(py: Python<'py>, graph: &Graph) -> PyResult<Bound<'py, PyDict>> {
            let (table, mut starts) = (PyDict::new(py), Vec::new());
            $(let mut $name = Vec::<$type>::new();)*
            for (row, start) in graph.0.rows() {
                $($name.push(row.$name as $type);)*
                starts.push(start);
            }
            $(table.set_item(stringify!($name), PyArray1::from_vec(py, $name))?;)*
            table.set_item("start", PyArray1::from_vec(py, starts))?;
            Ok(table)
        }

        /// The new graph with its running time, or None if its waits form a cycle.
        #[pyfunction]
        fn rewrite_graph(graph: &Graph, rows: Bound<PyDict>, parents: Vec<u32>) -> PyResult<Option<(Graph, f64)>> {
            let mut count = usize::MAX;
            $(
                let $name: PyReadonlyArray1<$type> = rows.as_any().get_item(stringify!($name))?.extract()?;
                let $name = $name.as_slice()?;
                count = count.min($name.len());
            )*
            let rows = (0..count).map(|index| Row { $($name: $name[index] as _),* });
            Ok(graph.0.rewritten(rows, &parents).map(|new| {
                let span = new.span();
                (Graph(new), seconds(span.end - span.start))
            }))
        }
    };
}

columns!(origin: i32, task: i32, op: u8, file: i32, handle: i32, offset: i64, bytes: i64, compute: f64, seconds: f64);

/// What the rows refer to, as JSON.
#[pyfunction]
fn graph_tables(graph: &Graph) -> String {
    let (graph, tasks) = (&graph.0, &graph.0.trace.tasks);
    let task = |task: &longpole_trace::Task| json!({"name": task.name.to_string(), "host": task.host, "process": task.process});
    let tasks: Vec<_> = tasks.iter().map(task).collect();
    json!({"tasks": tasks, "loaders": graph.loaders(), "trace_warnings": graph.warnings()}).to_string()
}

#[pyfunction]
fn save_graph(graph: &Graph, original: &Graph, folder: PathBuf) -> PyResult<()> {
    graph.0.save(&folder, &original.0.open_flags()).map_err(bad)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(graph_rows, module)?)?;
    module.add_function(wrap_pyfunction!(graph_tables, module)?)?;
    module.add_function(wrap_pyfunction!(rewrite_graph, module)?)?;
    module.add_function(wrap_pyfunction!(save_graph, module)?)
}
