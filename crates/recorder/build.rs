//! A macro cannot take its input from a file, so this wraps the interposer's records in a call of one.

use std::{env, fs, io, path::Path};

const RECORDS: &str = "../../preload/records.def";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={RECORDS}");
    let out = Path::new(&env::var_os("OUT_DIR").expect("cargo sets it")).join("records.rs");
    fs::write(out, format!("records! {{\n{}}}", fs::read_to_string(RECORDS)?))
}
