//! What the launcher tells each process through its environment.

use crate::Family;

/// A launcher's variables for size and rank. Slurm's come last, because mpirun starts its daemons by srun.
const VARIABLES: [(&str, &str); 4] = [
    ("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"),
    ("MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_RANK"),
    ("PMI_SIZE", "PMI_RANK"),
    ("SLURM_STEP_NUM_TASKS", "SLURM_PROCID"),
];

#[derive(Debug, Default, PartialEq)]
pub struct Launch {
    pub size: Option<usize>,
    pub rank: Option<usize>,
    /// None if either family might understand this launcher, as with PMIx.
    pub family: Option<Family>,
}

impl Launch {
    pub fn of_this_process() -> Self {
        Self::read(|name| std::env::var(name).ok())
    }

    fn read(variable: impl Fn(&str) -> Option<String>) -> Self {
        let number = |name| variable(name)?.parse().ok();
        let family = match () {
            _ if variable("OMPI_COMM_WORLD_SIZE").is_some() => Some(Family::OpenMpi),
            _ if variable("MPI_LOCALNRANKS").is_some() => Some(Family::Mpich), // Set by Hydra.
            _ => None,
        };
        match VARIABLES.iter().find(|(size, _)| number(size).is_some()) {
            Some((size, rank)) => Self { size: number(size), rank: number(rank), family },
            None => Self { family, ..Self::default() },
        }
    }

    /// The family to try first.
    pub(crate) fn likely_family(&self) -> Family {
        let speaks_pmi = std::env::var_os("PMI_RANK").is_some() && std::env::var_os("PMIX_RANK").is_none();
        self.family.unwrap_or(if speaks_pmi { Family::Mpich } else { Family::OpenMpi })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mpirun_inside_slurm_is_believed_before_slurm() {
        let launch = Launch::read(|name| match name {
            "OMPI_COMM_WORLD_SIZE" => Some("8".into()),
            "OMPI_COMM_WORLD_RANK" => Some("5".into()),
            _ => name.starts_with("SLURM_").then(|| "2".into()),
        });
        assert_eq!(launch, Launch { size: Some(8), rank: Some(5), family: Some(Family::OpenMpi) });
    }
}
