//! Paths that cannot lead out of a directory.
//!
//! A trace may come from anywhere. Its paths are reduced to plain names here, and a replay makes no symbolic
//! link, so there is no way up.

use std::hash::{BuildHasher, BuildHasherDefault};

use rustc_hash::FxHasher;
use serde::{Deserialize, Serialize};

const LONGEST_NAME: usize = 255;

/// A relative path with no `..`, no NUL and no overlong name. The directory itself is `.`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Confined(String);

impl Confined {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(super) fn of<'a>(names: impl IntoIterator<Item = &'a Name>) -> Self {
        let path = names.into_iter().map(|name| name.0.as_str()).collect::<Vec<_>>().join("/");
        Self(if path.is_empty() { ".".into() } else { path })
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Name(String);

/// The names along `path`, as if it began at the root and held no links.
pub(super) fn names(path: &str) -> Vec<Name> {
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => (),
            ".." => drop(names.pop()),
            _ => names.push(Name(shortened(name.replace('\0', "\\x00")))),
        }
    }
    names
}

fn shortened(name: String) -> String {
    if name.len() <= LONGEST_NAME {
        return name;
    }
    let start: String = name.chars().take(32).collect();
    format!("{start}~{:x}", BuildHasherDefault::<FxHasher>::default().hash_one(&name))
}

/// Drops the directories above all of `paths`, which only the traced site had a use for.
pub(super) fn drop_common_directories(paths: &mut [Vec<Name>]) {
    let named = || paths.iter().filter(|path| !path.is_empty());
    let Some(first) = named().next() else { return };
    let shared =
        |path: &Vec<Name>| path.iter().rev().skip(1).rev().zip(first).take_while(|(a, b)| a == b).count();
    let common = named().map(shared).min().unwrap_or(0);
    paths.iter_mut().for_each(|path| drop(path.drain(..common.min(path.len()))));
}

#[cfg(test)]
mod tests {
    use std::path::{Component, Path};

    use super::*;

    #[test]
    fn any_text_becomes_plain_names() {
        let pieces = ["/", "/", "..", ".", "a", "\0", "\\", "~", "é", &"x".repeat(200)];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let text: String =
                (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let path = Confined::of(&names(&text));
            let is_plain = |part| matches!(part, Component::Normal(name) if name.len() <= LONGEST_NAME);
            assert!(path.0 == "." || Path::new(&path.0).components().all(is_plain), "{text:?}");
            assert!(!path.0.contains('\0'));
        }
    }

    #[test]
    fn a_directory_that_the_trace_names_is_kept() {
        let mut paths = ["/scratch/me/run", "/scratch/me/run/a", "/scratch/me/b/../c"].map(names);
        drop_common_directories(&mut paths);
        assert_eq!(paths.map(|path| Confined::of(&path).0), ["run", "run/a", "c"]);
    }
}
