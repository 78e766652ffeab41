//! Finds and loads the library that belongs to the launcher.

use std::path::{Path, PathBuf};

use libloading::os::unix::{self, RTLD_GLOBAL, RTLD_LAZY};

use crate::abi::{self, Constants, Functions};
use crate::{Family, Launch};

/// Other libraries share MPICH's file names, but not its interface.
const MPICH_RELATIVES: [&str; 4] = ["MPICH", "Intel(R) MPI", "MVAPICH", "ParaStation"];

/// Cray MPICH is named for the compiler that built it, and at times its version: libmpi_gnu_123.so.12.
const CRAY_COMPILERS: [&str; 6] = ["cray", "gnu", "intel", "nvidia", "amd", "aocc"];

impl Family {
    fn files_in(self, place: &Path) -> Vec<PathBuf> {
        let is_crays = |name: &str| {
            let middle = name.strip_prefix("libmpi_").and_then(|rest| rest.strip_suffix(".so.12"));
            middle.and_then(|middle| middle.split('_').next()).is_some_and(|it| CRAY_COMPILERS.contains(&it))
        };
        let entries = (self == Family::Mpich).then(|| place.read_dir().ok()).flatten().into_iter().flatten();
        let mut crays: Vec<_> =
            entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect();
        crays.retain(|name| is_crays(name));
        crays.sort();
        let names = self.file_names().iter().copied().chain(crays.iter().map(String::as_str));
        names.map(|name| place.join(name)).collect()
    }

    fn file_names(self) -> &'static [&'static str] {
        match self {
            Family::OpenMpi => &["libmpi.so.40", "libmpi.so.20"],
            Family::Mpich => &["libmpi.so.12", "libmpich.so.12", "libmpi_cray.so.12"],
        }
    }
}

#[derive(Default)]
pub struct Search {
    /// The user's choice, which ends the search.
    pub library: Option<PathBuf>,
    /// Where to look, in order. An empty path stands for the loader's own search.
    pub directories: Vec<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("found no MPI library named {0}")]
    NotFound(String),
    #[error("cannot load the MPI library: {0}")]
    Unloadable(#[from] libloading::Error),
    #[error("{0} has the binary interface of neither Open MPI nor MPICH")]
    Unknown(String),
}

pub struct Library {
    pub path: PathBuf,
    pub family: Family,
    /// The first line of what it says of itself.
    pub version: String,
    pub(crate) constants: Constants,
    pub(crate) functions: Functions,
}

impl Library {
    pub fn find(search: &Search, launch: &Launch) -> Result<Self, LoadError> {
        if let Some(path) = &search.library {
            return Self::adopt(path, open(path)?);
        }
        let mut families = vec![Family::OpenMpi, Family::Mpich];
        families.retain(|&family| launch.family.is_none_or(|wanted| wanted == family));
        families.sort_by_key(|&family| family != launch.likely_family());
        let places = || search.directories.iter();
        // PMIx serves both families, so there the user's path decides. PMI serves MPICH best.
        let candidates: Vec<_> = if families[0] == Family::Mpich {
            families.iter().flat_map(|&family| places().flat_map(move |at| family.files_in(at))).collect()
        } else {
            places().flat_map(|at| families.iter().flat_map(move |&family| family.files_in(at))).collect()
        };
        for path in candidates {
            match open(&path) {
                Ok(library) => return Self::adopt(&path, library),
                Err(error) if path.is_absolute() && path.exists() => return Err(error.into()),
                Err(_) => (),
            }
        }
        let names: Vec<_> = families.iter().flat_map(|family| family.file_names()).copied().collect();
        Err(LoadError::NotFound(names.join(" or ")))
    }

    fn adopt(path: &Path, library: unix::Library) -> Result<Self, LoadError> {
        // MPI 5's standard interface has other constants, though the same library may stand behind it.
        let file = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if file.file_name().is_some_and(|name| name.to_string_lossy().contains("mpi_abi")) {
            return Err(LoadError::Unknown(path.display().to_string()));
        }
        let is_open_mpi = abi::address(&library, "ompi_mpi_comm_world").is_ok();
        let family = if is_open_mpi { Family::OpenMpi } else { Family::Mpich };
        let (constants, functions) = (Constants::of(&library, family)?, Functions::of(&library)?);
        library.into_raw(); // It stays loaded for good.
        // SAFETY: the buffer has the room that MPI asks for, and this call may precede MPI_Init.
        let about = abi::text(constants.MPI_MAX_LIBRARY_VERSION_STRING, |text, length| unsafe {
            (functions.MPI_Get_library_version)(text, length)
        });
        if !is_open_mpi && !MPICH_RELATIVES.iter().any(|name| about.contains(name)) {
            return Err(LoadError::Unknown(path.display().to_string()));
        }
        let first_line = about.split(['\n', ',']).next().unwrap_or_default();
        let version = first_line.split_whitespace().collect::<Vec<_>>().join(" ");
        Ok(Self { path: path.to_owned(), family, version, constants, functions })
    }
}

fn open(path: &Path) -> Result<unix::Library, libloading::Error> {
    // SAFETY: an MPI library's initialisers are harmless. Open MPI's plug-ins need its symbols to be global.
    unsafe { unix::Library::open(Some(path), RTLD_LAZY | RTLD_GLOBAL) }
}
