//! The thread pool. rayon's global one would hang in a child of `multiprocessing`, which has no threads.

use std::sync::Mutex;

use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// Runs `work` on this process's pool, without the interpreter's lock.
pub fn in_parallel<T: Send>(py: Python, work: impl FnOnce() -> T + Send) -> PyResult<T> {
    let pool = pool()?;
    Ok(py.detach(|| pool.install(work)))
}

fn pool() -> PyResult<&'static ThreadPool> {
    static POOL: Mutex<Option<(u32, &ThreadPool)>> = Mutex::new(None);
    let mut slot = POOL.lock().expect("nothing panics under this lock");
    match *slot {
        Some((owner, pool)) if owner == std::process::id() => Ok(pool),
        _ => {
            // Login tasks limit each user's threads.
            let built =
                ThreadPoolBuilder::new().build().or_else(|_| ThreadPoolBuilder::new().num_threads(1).build());
            let pool = Box::leak(Box::new(built.map_err(|error| PyOSError::new_err(error.to_string()))?));
            *slot = Some((std::process::id(), pool));
            Ok(pool)
        }
    }
}
