//! A job that keeps to one file gets only the servers that hold it, however many requests it makes at once.

use longpole_trace::FileId;
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::request::{Op, Pattern, Request, Way};

const MOST: f64 = 0.75;

/// The length of the file that gets most of the random requests which pass the cache, if one does.
#[derive(Default, Serialize)]
pub struct MainFiles {
    read: Option<u64>,
    write: Option<u64>,
}

#[derive(Default)]
struct Use {
    requests: u64,
    end: u64,
}

#[derive(Default)]
pub struct RandomRequests(FxHashMap<(Op, FileId), Use>);

impl RandomRequests {
    pub fn note(&mut self, request: Request, file: FileId, end: u64) {
        if request.pattern == Pattern::Random && request.way != Way::Cached {
            let used = self.0.entry((request.op, file)).or_default();
            *used = Use { requests: used.requests + 1, end: used.end.max(end) };
        }
    }

    pub fn main_files(&self) -> MainFiles {
        MainFiles { read: self.main_file(Op::Read), write: self.main_file(Op::Write) }
    }

    fn main_file(&self, op: Op) -> Option<u64> {
        let uses = || self.0.iter().filter(|((own, _), _)| *own == op).map(|(_, used)| used);
        let all: u64 = uses().map(|used| used.requests).sum();
        uses().find(|used| used.requests as f64 > MOST * all as f64).map(|used| used.end)
    }
}
