//! The log of one thread's faults. The packer takes it in with the thread's own, in the order of time.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use longpole_trace::Nanos;

use crate::raw::{Raw, layout_hash};
use crate::spool::mark_loss;

pub struct FaultLog {
    pub thread: i64,
    spool: PathBuf,
    file: Option<File>,
}

impl FaultLog {
    pub fn new(thread: u64, spool: &Path) -> Self {
        Self { thread: thread as i64, spool: spool.to_owned(), file: None }
    }

    /// Each record comes with its start and end.
    pub fn append(&mut self, records: &[(Nanos, Nanos, Raw)]) {
        if self.write(records).is_err() {
            mark_loss(&self.spool);
        }
    }

    fn write(&mut self, records: &[(Nanos, Nanos, Raw)]) -> io::Result<()> {
        let Some((first, ..)) = records.first() else { return Ok(()) };
        let mut bytes = Vec::new();
        records.iter().for_each(|&(start, end, raw)| raw.encode(start, end, &mut bytes));
        let name = || self.spool.join(format!("{first}-0-{}-{}.raw", self.thread, layout_hash()));
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(File::create_new(name())?),
        };
        file.write_all(&bytes)
    }
}
