//! Nothing says whether a fault wrote. But the kernel counts the bytes that each thread makes dirty, and those
//! that it passes to `write`. The difference went through mappings.

use std::fs;

pub struct Dirtying {
    path: String,
    counted: i64,
}

impl Dirtying {
    pub fn new(pid: u64, thread: u64) -> Self {
        let mut new = Self { path: format!("/proc/{pid}/task/{thread}/io"), counted: 0 };
        new.take_bytes();
        new
    }

    /// Those since it was last asked.
    pub fn take_bytes(&mut self) -> u64 {
        self.count().map_or(0, |count| (count - std::mem::replace(&mut self.counted, count)).max(0) as u64)
    }

    fn count(&self) -> Option<i64> {
        let text = fs::read_to_string(&self.path).ok()?;
        let field = |label| text.lines().find_map(|line| line.strip_prefix(label)?.parse::<i64>().ok());
        Some(field("write_bytes: ")? - field("wchar: ")?)
    }
}
