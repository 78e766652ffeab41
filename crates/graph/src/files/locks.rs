//! Locks are granted in the traced order. Racing for them again could deadlock with the order of the data.

use std::ops::Range;

use longpole_trace::{LockKind, Nanos};

use super::Mark;
use super::extents::Extents;

/// Who last released each byte of a file, and whether that lock was exclusive.
pub type Releases = Extents<(Mark, bool)>;

/// The locks of one open file, taken as one.
#[derive(Default)]
pub struct Locks {
    span: Range<u64>,
    granted: Nanos,
    is_exclusive: bool,
}

impl Locks {
    pub fn apply(
        &mut self,
        kind: LockKind,
        range: Range<u64>,
        releases: &mut Releases,
        by: Mark,
        causes: &mut Vec<Mark>,
    ) {
        let is_exclusive = match kind {
            LockKind::Query => return,
            LockKind::Unlock => return self.release(range, releases, by),
            kind => kind == LockKind::Exclusive,
        };
        let conflicts =
            releases.within(range.clone()).filter(|&(_, was_exclusive)| is_exclusive || was_exclusive);
        causes.extend(conflicts.map(|(release, _)| release));
        let span = if self.span.is_empty() {
            range
        } else {
            self.span.start.min(range.start)..self.span.end.max(range.end)
        };
        *self = Self { span, granted: by.done, is_exclusive: is_exclusive || self.is_exclusive };
    }

    pub fn release(&mut self, range: Range<u64>, releases: &mut Releases, by: Mark) {
        let freed = self.span.start.max(range.start)..self.span.end.min(range.end);
        // Holders take turns, so the times of their grants prove their order.
        releases.paint(freed.clone(), (Mark { done: self.granted, ..by }, self.is_exclusive));
        if freed == self.span {
            *self = Self::default();
        }
    }
}
