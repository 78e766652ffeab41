//! Which pages of its mapped files a process has in its page table. `/proc/PID/pagemap` tells its owner.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use super::Watched;
use crate::page_bytes;

const PAGES_PER_READ: usize = 1 << 13;
const PRESENT: u64 = 1 << 63;

/// Addresses whose pages have appeared.
pub struct Run {
    pub addresses: Range<u64>,
    pub writable: bool,
}

struct Region {
    end: u64,
    writable: bool,
    /// A bit for each page.
    present: Vec<u64>,
}

pub struct PageTable {
    pagemap: File,
    /// By first address.
    regions: BTreeMap<u64, Region>,
}

impl PageTable {
    /// It begins with the mappings that the process has already, as from its parent.
    pub fn open(pid: u64, watched: &Watched) -> io::Result<Self> {
        let mut table =
            Self { pagemap: File::open(format!("/proc/{pid}/pagemap"))?, regions: BTreeMap::new() };
        let maps = fs::read(format!("/proc/{pid}/maps"))?;
        for (start, end, writable) in String::from_utf8_lossy(&maps).lines().filter_map(file_mapping) {
            watched.end_of(start).inspect(|&most| table.add(start..end.min(most), writable));
        }
        Ok(table)
    }

    /// False once the process has ended, or has begun another program.
    pub fn is_current(&self) -> bool {
        self.pagemap.read_exact_at(&mut [0; 8], 0).is_ok()
    }

    pub fn is_empty(&self) -> bool {
        self.regions.is_empty()
    }

    pub fn add(&mut self, Range { start, end }: Range<u64>, writable: bool) {
        let present = vec![0; (end - start).div_ceil(64 * page_bytes()) as usize];
        self.regions.insert(start, Region { end: end.next_multiple_of(page_bytes()), writable, present });
    }

    /// Forgets the mappings that lie wholly within these addresses.
    pub fn remove(&mut self, Range { start, end }: Range<u64>) {
        self.regions
            .retain(|&first, region| first < start || region.end > end.next_multiple_of(page_bytes()));
    }

    /// What has appeared since the last look, in the order of addresses.
    pub fn new_runs(&mut self) -> Vec<Run> {
        let (page, mut runs, mut entries) = (page_bytes(), Vec::<Run>::new(), vec![[0; 8]; PAGES_PER_READ]);
        for (&start, Region { end, writable, present }) in &mut self.regions {
            let pages = ((*end - start) / page) as usize;
            for first in (0..pages).step_by(PAGES_PER_READ) {
                let entries = &mut entries[..PAGES_PER_READ.min(pages - first)];
                if self
                    .pagemap
                    .read_exact_at(entries.as_flattened_mut(), 8 * (start / page + first as u64))
                    .is_err()
                {
                    return runs;
                }
                for (index, &entry) in (first..).zip(&*entries) {
                    let (word, bit) = (&mut present[index / 64], 1 << (index % 64));
                    if (u64::from_ne_bytes(entry) & PRESENT != 0) == (*word & bit != 0) {
                        continue;
                    }
                    *word ^= bit;
                    let address = start + index as u64 * page;
                    match runs.last_mut() {
                        _ if *word & bit == 0 => (),
                        Some(last) if last.addresses.end == address && index > 0 => {
                            last.addresses.end += page
                        }
                        _ => runs.push(Run { addresses: address..address + page, writable: *writable }),
                    }
                }
            }
        }
        runs
    }
}

/// From a line such as `7f10000-7f20000 rw-s 00000000 fe:00 1234 /path`: its addresses, and if it can write.
fn file_mapping(line: &str) -> Option<(u64, u64, bool)> {
    let &[addresses, access, _, _, inode] = &Vec::from_iter(line.split(' ').take(5))[..] else { return None };
    let (start, end) = addresses.split_once('-').filter(|_| inode != "0")?;
    let number = |digits| u64::from_str_radix(digits, 16).ok();
    Some((number(start)?, number(end)?, access.contains('w') && access.contains('s')))
}
