//! What the launcher tells each process through its environment.

use crate::Family;

const LAUNCHERS: &str = include_str!("../../../python/longpole/_process/launchers.def");

/// Each launcher's variables for rank and size, in the order in which they count.
fn variables() -> impl Iterator<Item = (&'static str, &'static str)> {
    LAUNCHERS.lines().filter_map(|line| {
        let mut quoted = line.strip_prefix("RANK(")?.split('"').skip(1).step_by(2);
        Some((quoted.next()?, quoted.next()?))
    })
}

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
        let sized = variables().find(|&(_, size)| number(size).is_some());
        // Without a size, Slurm's rank is that of the batch script, which every rank inherits.
        let rank_only = || variables().find(|&(rank, size)| size.is_empty() && number(rank).is_some());
        match sized.or_else(rank_only) {
            Some((rank, size)) => Self { size: number(size), rank: number(rank), family },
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

    #[test]
    fn a_launcher_that_gives_no_size_still_gives_the_rank() {
        let launch = Launch::read(|name| match name {
            "PALS_RANKID" => Some("3".into()),
            "SLURM_PROCID" => Some("0".into()),
            _ => None,
        });
        assert_eq!(launch, Launch { size: None, rank: Some(3), family: None });
    }
}
