//! The sample file. It grows by whole rows, and whole gzip members, so it is valid after every write.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Deserialize;

use crate::clock::Nanos;
use crate::executor;
use crate::failure::Failure;
use crate::protocol::RawPath;
use crate::watchdog::guarded;

pub const SAVE: &str = "save samples to";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Output {
    pub path: RawPath,
    replace: bool,
    gzip: bool,
    /// Everything above the names of the columns.
    header: String,
}

/// Rows from ranks on other hosts, which may not see the sample file.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SaveRows {
    output: Output,
    first: bool,
    rows: String,
}

impl SaveRows {
    pub fn run(self, timeout: Nanos) -> Result<(), Failure> {
        let path = self.output.path.clone();
        let save = move |_: &_, _: &_| {
            let mut file = if self.first { SampleFile::create } else { SampleFile::reopen }(&self.output)?;
            file.append(self.rows.as_bytes())?;
            file.close()
        };
        guarded(SAVE, &path, timeout, save)
    }
}

pub struct SampleFile {
    file: File,
    gzip: bool,
    length: u64,
}

impl SampleFile {
    pub fn create(output: &Output) -> io::Result<Self> {
        let mut options = OpenOptions::new();
        options.write(true).create(true).truncate(true).create_new(!output.replace);
        let mut created = Self { file: options.open(&*output.path)?, gzip: output.gzip, length: 0 };
        created.append([&output.header, longpole_samples::COLUMNS].concat().as_bytes())?;
        Ok(created)
    }

    fn reopen(output: &Output) -> io::Result<Self> {
        let file = OpenOptions::new().write(true).open(&*output.path)?;
        Ok(Self { length: file.metadata()?.len(), file, gzip: output.gzip })
    }

    /// Writes all of `text` or none, so a failed call can be repeated.
    pub fn append(&mut self, text: &[u8]) -> io::Result<()> {
        let compressed = if self.gzip { Some(compress(text)?) } else { None };
        let bytes = compressed.as_deref().unwrap_or(text);
        if let Err(error) = self.file.write_all_at(bytes, self.length) {
            // The first error is the one to report.
            let _ = self.file.set_len(self.length);
            return Err(error);
        }
        self.length += bytes.len() as u64;
        Ok(())
    }

    pub fn close(self) -> io::Result<()> {
        executor::close(self.file)
    }
}

fn compress(text: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text)?;
    encoder.finish()
}
