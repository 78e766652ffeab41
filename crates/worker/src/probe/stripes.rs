//! A request that is split over several targets, whose parts are under way at once.

use std::io;

use super::files::Files;
use super::part_threads::Part;
use super::rank::{Piece, Rank, verb};
use super::samples::{Record, Role};
use crate::clock::{self, Nanos};
use crate::executor::timed;

impl Rank {
    /// All files are opened first and closed last, so that the whole spans only the transfers.
    pub fn request_in_parts(&mut self, files: &Files, pieces: &mut [Piece], like: Record) -> Nanos {
        let start = self.run.since_origin(clock::now());
        let mut whole = Record { role: Role::Whole, bytes: files.kind.request_bytes(), start, ..like };
        let entry = self.in_flight.enter(whole);
        let outcome = self.transfer_parts(files, pieces, &mut whole);
        self.in_flight.heartbeat.rest();
        self.in_flight.correct(entry, whole, &outcome);
        clock::now()
    }

    fn transfer_parts(&mut self, files: &Files, pieces: &mut [Piece], whole: &mut Record) -> io::Result<()> {
        let (run, in_flight, stays_open) = (self.run, self.in_flight, pieces[0].handle.is_some());
        let fail_in = |target, error: &io::Error| run.fail_in(target, verb(files.kind.op), error);
        let mut opened = Vec::new();
        for piece in pieces.iter_mut() {
            let mut record = piece.next_record(files.kind, Record { role: Role::Part, ..*whole });
            in_flight.begin_call(record.target);
            let open = || timed(&mut record.timing.open, || files.open(&piece.path));
            let handle =
                piece.handle.take().map_or_else(open, Ok).inspect_err(|e| fail_in(record.target, e))?;
            opened.push((handle, record));
        }

        let issued = run.since_origin(in_flight.heartbeat.beat());
        let loaded = opened.into_iter().zip(self.payloads.drain(..pieces.len())).enumerate();
        let parts = loaded.map(|(index, ((handle, record), payload))| {
            let entry = in_flight.enter(Record { start: issued, ..record });
            Part { index, handle, payload, record, entry, outcome: Ok(()) }
        });
        let parts = self.part_threads.transfer_all(parts.collect());
        let first_issue = parts.iter().map(|part| part.record.start).min().unwrap_or(issued);

        let mut of_all = Ok(());
        for (Part { index, handle, payload, mut record, entry, mut outcome }, piece) in
            parts.into_iter().zip(pieces)
        {
            self.payloads.insert(index, payload);
            if stays_open {
                piece.handle = Some(handle);
            } else {
                in_flight.begin_call(record.target);
                outcome = outcome.and(timed(&mut record.timing.close, || handle.close()));
                in_flight.correct(entry, record, &outcome);
            }
            whole.timing.open += record.timing.open;
            whole.timing.close += record.timing.close;
            whole.timing.transfer = whole.timing.transfer.max(record.start + record.response() - first_issue);
            of_all = of_all.and(outcome.inspect_err(|error| fail_in(record.target, error)));
        }
        of_all
    }
}
