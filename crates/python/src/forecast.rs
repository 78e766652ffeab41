//! Bindings of the simulation.

use longpole_simulation::{Burst, Curve, Roles, Setting, SimulatedProbe};
use numpy::{PyArray1, PyReadonlyArray2, PyReadonlyArray3, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rayon::prelude::*;
use serde_json::json;

use crate::threads::in_parallel;
use crate::trace::Graph;

pyo3::create_exception!(longpole._native, Unscalable, PyValueError);

/// About a second's work for one core, after which an interrupt is noticed.
const STEPS_PER_BATCH: usize = 20_000_000;

type Array<'py> = Bound<'py, PyArray1<f64>>;

fn invalid(error: impl ToString) -> PyErr {
    PyValueError::new_err(error.to_string())
}

#[pyclass(module = "longpole._native", frozen)]
struct Script {
    script: longpole_simulation::Script,
    #[pyo3(get)]
    outline: String,
}

#[pymethods]
impl Script {
    #[new]
    fn new(py: Python, graph: &Graph, ranks: Option<usize>) -> PyResult<Self> {
        let graph = &graph.0;
        let write = || {
            let roles = ranks.map(|_| Roles::find(graph)).transpose()?;
            let script = match roles.as_ref().zip(ranks) {
                Some((roles, ranks)) => longpole_simulation::Script::scaled(graph, roles, ranks)?,
                None => longpole_simulation::Script::new(graph),
            };
            let outline = json!({
                "demands": script.demands,
                "main_files": script.main_files,
                "held_seconds": script.held_seconds,
                "inputs": graph.file_set.inputs.len() + graph.file_set.directories.len(),
                "loaders": script.loaders,
                "steps": script.steps(),
                "concurrency": script.concurrency(),
                "traced_seconds": longpole_graph::seconds(graph.span().end - graph.span().start),
                "warnings": graph.warnings(),
                "roles": roles,
            });
            Ok(Self { script, outline: outline.to_string() })
        };
        in_parallel(py, write)?
            .map_err(|error: longpole_simulation::Unscalable| Unscalable::new_err(error.to_string()))
    }

    fn run<'py>(
        &self,
        curves: PyReadonlyArray3<'py, f64>,
        setting: &[u8],
        seed: u64,
        runs: usize,
        waiting: bool,
    ) -> PyResult<Array<'py>> {
        let setting: Setting = serde_json::from_slice(setting).map_err(invalid)?;
        let (py, variants, count) = (curves.py(), curves.shape()[0], curves.shape()[1]);
        let curves = rows(curves.as_slice()?);
        let run = |job: usize| {
            let outcome =
                self.script.run(&setting, &curves[job / runs * count..][..count], seed, (job % runs) as u64);
            if waiting { outcome.waiting_share } else { outcome.seconds }
        };
        let batch =
            in_parallel(py, rayon::current_num_threads)? * STEPS_PER_BATCH.div_ceil(self.script.steps() + 1);
        let mut times = Vec::new();
        while times.len() < variants * runs {
            let jobs = times.len()..(times.len() + batch).min(variants * runs);
            in_parallel(py, || times.par_extend(jobs.into_par_iter().map(run)))?;
            py.check_signals()?;
        }
        Ok(PyArray1::from_vec(py, times))
    }
}

#[pyfunction]
fn curve_chances(py: Python<'_>) -> Array<'_> {
    PyArray1::from_iter(py, Curve::chances())
}

/// `curves` has a row for each.
#[pyfunction]
fn rehearse<'py>(curves: PyReadonlyArray2<'py, f64>, simulated_probe: &[u8]) -> PyResult<Array<'py>> {
    let simulated_probe: SimulatedProbe = serde_json::from_slice(simulated_probe).map_err(invalid)?;
    let times = simulated_probe.response_times(&rows(curves.as_slice()?));
    Ok(PyArray1::from_vec(curves.py(), times))
}

/// Returns each variant's waits in turn.
#[pyfunction]
fn burst_waits<'py>(
    curves: PyReadonlyArray3<'py, f64>,
    burst: &[u8],
    levels: Vec<f64>,
) -> PyResult<Array<'py>> {
    let burst: Burst = serde_json::from_slice(burst).map_err(invalid)?;
    let (py, count, all) = (curves.py(), curves.shape()[1], rows(curves.as_slice()?));
    let waits = || all.par_chunks(count).flat_map_iter(|curves| burst.waits(curves, &levels)).collect();
    Ok(PyArray1::from_vec(py, in_parallel(py, waits)?))
}

fn rows(points: &[f64]) -> Vec<Curve<'_>> {
    points.as_chunks().0.iter().map(Curve).collect()
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("Unscalable", module.py().get_type::<Unscalable>())?;
    module.add_function(wrap_pyfunction!(curve_chances, module)?)?;
    module.add_function(wrap_pyfunction!(rehearse, module)?)?;
    module.add_function(wrap_pyfunction!(burst_waits, module)?)?;
    module.add_class::<Script>()
}
