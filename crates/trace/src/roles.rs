//! What a file's path says about its part in a job.

use std::collections::HashSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::File;
use crate::system::{SHARED_MEMORY, is_installed};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Ordinary,
    /// `trace --only` named it.
    Chosen,
    /// Part of the system, or of an installed tool such as a compiler.
    System,
    /// Part of an installation of Python, R or their like.
    Packages,
    /// It is, or lies in, an entry of a folder for temporary files. That entry's path has so many names.
    Temporary(usize),
}

const TEMPORARY_FOLDERS: [&str; 3] = ["/tmp", "/var/tmp", SHARED_MEMORY];
/// These also hold users' files, such as /usr/src/app and /opt/ml/input.
const SOFTWARE_FOLDERS: [&str; 4] = ["/usr", "/opt", "/nix", "/snap"];
/// What an installation has below its prefix.
const PARTS: [&str; 9] = ["bin", "etc", "include", "lib", "lib64", "libexec", "pyvenv.cfg", "sbin", "share"];
const PACKAGE_FOLDERS: [&str; 3] = ["site-packages", "dist-packages", "node_modules"];

/// Gives a role to each file that has none. `temporary` is the job's TMPDIR.
pub fn assign_roles(files: &mut [File], temporary: Option<&Path>) {
    let paths = || files.iter().filter(|file| file.role.is_none()).map(|file| Path::new(&file.path));
    let prefixes = |is_sign: fn(&str) -> bool| -> HashSet<_> {
        paths().filter_map(|path| prefix_of(path, is_sign)).collect()
    };
    let (interpreters, compilers) = (prefixes(is_interpreter), prefixes(is_compiler));
    let temporary: Vec<_> = temporary.into_iter().chain(TEMPORARY_FOLDERS.map(Path::new)).collect();
    let role = |path: &Path| {
        let parts = || path.ancestors().filter(|above| is_named(above, &PARTS));
        let is_part_of = |prefixes: &HashSet<&Path>| {
            parts().filter_map(Path::parent).any(|prefix| prefixes.contains(prefix))
        };
        let is_top = path.parent() == Some(Path::new("/")) || path == Path::new("/usr/local");
        let is_software =
            SOFTWARE_FOLDERS.iter().any(|top| path.starts_with(top)) && (is_top || parts().count() > 0);
        // A trace has files below /run only if the job works on storage that is mounted there.
        if is_installed(path) && !path.starts_with("/run") {
            Role::System
        } else if path.ancestors().any(|above| is_named(above, &PACKAGE_FOLDERS)) {
            Role::Packages
        } else if is_software || is_part_of(&compilers) {
            Role::System
        } else if is_part_of(&interpreters) {
            Role::Packages
        } else if path.parent().is_some_and(|folder| is_named(folder, &["bin", "sbin"])) {
            Role::System
        } else if let Some(folder) = temporary.iter().find(|folder| path.starts_with(folder)) {
            Role::Temporary(folder.iter().count())
        } else {
            Role::Ordinary
        }
    };
    let roles: Vec<_> = paths().map(role).collect();
    files
        .iter_mut()
        .filter(|file| file.role.is_none())
        .zip(roles)
        .for_each(|(file, role)| file.role = Some(role));
}

fn is_named(path: &Path, names: &[&str]) -> bool {
    path.file_name().is_some_and(|name| names.iter().any(|known| name == *known))
}

/// The PREFIX of PREFIX/lib/SIGN/...
fn prefix_of(path: &Path, is_sign: fn(&str) -> bool) -> Option<&Path> {
    path.ancestors().find_map(|above| {
        let lib = above.parent().filter(|lib| is_named(lib, &["lib", "lib64"]))?;
        is_sign(above.file_name()?.to_str()?).then(|| lib.parent())?
    })
}

fn is_interpreter(name: &str) -> bool {
    name == "R" || ["python2", "python3", "pypy3", "perl5"].iter().any(|start| name.starts_with(start))
}

fn is_compiler(name: &str) -> bool {
    matches!(name, "gcc" | "clang" | "rustlib")
}
