//! The files that this process holds open between turns, by kind and lane.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::assignment::Lane;
use crate::executor::OpenFile;

pub struct HeldFiles {
    files: Mutex<HashMap<(usize, Lane), OpenFile>>,
    most: usize,
}

impl HeldFiles {
    pub fn new(most: usize) -> Self {
        Self { files: Mutex::default(), most }
    }

    pub fn take(&self, kind: usize, lane: Lane) -> Option<OpenFile> {
        self.files.lock().remove(&(kind, lane))
    }

    /// Gives the file back if too many are held.
    pub fn hold(&self, kind: usize, lane: Lane, file: OpenFile) -> Option<OpenFile> {
        let mut files = self.files.lock();
        if files.len() < self.most { files.insert((kind, lane), file) } else { Some(file) }
    }

    pub fn take_all(&self, target: usize) -> Vec<OpenFile> {
        self.files.lock().extract_if(|(_, lane), _| lane.target == target).map(|(_, file)| file).collect()
    }
}
