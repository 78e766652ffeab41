//! A macro cannot take its input from a file, so this wraps the table in a call of one.

use std::{env, fs, io, path::Path};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=abi.def");
    let folder = env::var_os("OUT_DIR").expect("cargo sets it");
    fs::write(Path::new(&folder).join("abi.rs"), format!("table! {{\n{}}}", fs::read_to_string("abi.def")?))
}
