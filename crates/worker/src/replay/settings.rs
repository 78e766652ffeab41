//! What a replay is to do.

use longpole_graph::Selection;
use longpole_trace::Layout;
use serde::Deserialize;

use crate::clock::Nanos;
use crate::protocol::RawPath;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub trace: RawPath,
    pub selection: Selection,
    pub directory: RawPath,
    pub mode: Mode,
    /// None to spin only if every task has a core.
    pub spin: Option<bool>,
    pub compute_scale: f64,
    pub repeat: usize,
    pub dry_run: bool,
    /// None if the file system does not say.
    pub free_bytes: Option<u64>,
    /// Traced layouts that files do not inherit from `directory`, each with a directory to copy it from.
    pub layouts: Vec<(Layout, RawPath)>,
    /// That of the job.
    #[serde(skip)]
    pub timeout: Nanos,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    Causal,
    ThinkLimited,
    Afap,
    Timed,
}
