//! Slurm kills whatever a step leaves running, collectors included. Another step brings them back.

use std::env;
use std::ffi::OsStr;
use std::process::{Child, Command, Stdio};

use serde::{Deserialize, Serialize};

use super::{HEAD_VARIABLE, SPOOL_VARIABLE};

#[derive(Clone, Serialize, Deserialize)]
pub struct SlurmNode {
    name: String,
    partition: Option<String>,
    account: Option<String>,
}

impl SlurmNode {
    pub fn here() -> Option<Self> {
        let variable = |name| env::var(name).ok();
        let (partition, account) = (variable("SLURM_JOB_PARTITION"), variable("SLURM_JOB_ACCOUNT"));
        Some(Self { name: variable("SLURMD_NODENAME")?, partition, account })
    }
}

/// Starts a collector on each node.
pub fn start_collectors(nodes: &[SlurmNode], spool: &OsStr, head: &str) -> Option<Child> {
    let first = nodes.first()?;
    let names: Vec<_> = nodes.iter().map(|node| node.name.as_str()).collect();
    let mut srun = Command::new("srun");
    srun.arg(format!("--nodelist={}", names.join(",")));
    srun.args(["--nodes", "--ntasks"].map(|flag| format!("{flag}={}", nodes.len())));
    srun.args(["--ntasks-per-node=1", "--cpus-per-task=1", "--mpi=none", "--export=ALL", "--chdir=/"]);
    srun.args(["--job-name=longpole-collect", "--immediate=120"]).env("SLURM_OVERLAP", "1");
    if env::var_os("SLURM_JOB_ID").is_none() {
        srun.args(first.partition.iter().map(|partition| format!("--partition={partition}")));
        srun.args(first.account.iter().map(|account| format!("--account={account}")));
        srun.arg("--time=10");
    }
    srun.arg(env::current_exe().ok()?).arg("trace-collector");
    srun.env(SPOOL_VARIABLE, spool).env(HEAD_VARIABLE, head);
    srun.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
}
