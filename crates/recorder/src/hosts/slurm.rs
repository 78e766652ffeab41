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

/// Starts a collector on each node. If that fails, srun tells the user why.
pub fn start_collectors(nodes: &[SlurmNode], spool: &OsStr, head: &str) -> Option<Child> {
    let first = nodes.first()?;
    let names: Vec<_> = nodes.iter().map(|node| node.name.as_str()).collect();
    let mut srun = Command::new("srun");
    srun.arg(format!("--nodelist={}", names.join(",")));
    srun.args(["--nodes", "--ntasks"].map(|flag| format!("{flag}={}", nodes.len())));
    srun.args(["--ntasks-per-node=1", "--cpus-per-task=1", "--mpi=none", "--export=ALL", "--chdir=/"]);
    srun.args(["--job-name=longpole-collect", "--immediate=120", "--quiet"]).env("SLURM_OVERLAP", "1");
    // The job's requests for GPUs would contradict these, or could not be met on some of its nodes.
    for (name, _) in env::vars_os().filter(|(name, _)| is_about_gpus(&name.to_string_lossy())) {
        srun.env_remove(name);
    }
    if env::var_os("SLURM_JOB_ID").is_some() {
        srun.arg("--gres=none");
    } else {
        srun.args(first.partition.iter().map(|partition| format!("--partition={partition}")));
        srun.args(first.account.iter().map(|account| format!("--account={account}")));
        srun.arg("--time=10");
    }
    srun.arg(env::current_exe().ok()?).arg("trace-collector");
    srun.env(SPOOL_VARIABLE, spool).env(HEAD_VARIABLE, head);
    srun.stdin(Stdio::null()).stdout(Stdio::null()).spawn().ok()
}

fn is_about_gpus(variable: &str) -> bool {
    variable.starts_with("SLURM_") && ["GPU", "TRES", "GRES"].iter().any(|word| variable.contains(word))
}
