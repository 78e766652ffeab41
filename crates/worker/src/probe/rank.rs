//! What every rank does: get ready, wait for the others, and make its requests.

use std::io;
use std::path::PathBuf;

use super::assignment::Lane;
use super::files::Files;
use super::in_flight::InFlight;
use super::orders::{Cursor, Order, Report, Turn};
use super::part_threads::PartThreads;
use super::plan::{Action, FileKind, Life};
use super::samples::{Record, Role};
use super::state::ProbeState;
use crate::clock::Nanos;
use crate::executor::{Handle, MetadataOp, Op, OpenFile, Timing, timed};
use crate::failure::Failure;
use crate::interrupt;
use crate::payload::Payload;

pub struct Rank {
    pub run: &'static ProbeState,
    pub number: usize,
    pub in_flight: &'static InFlight,
    /// One for each part of a request.
    pub payloads: Vec<Payload>,
    pub part_threads: &'static PartThreads,
    /// Those of its process, if it is the first.
    pub threads: usize,
    /// Fresh files that have served, with their targets.
    pub used_files: Vec<(usize, PathBuf)>,
    pub report: Report,
}

/// A request's share of one target.
pub struct Piece {
    pub cursor: Cursor,
    pub bytes: usize,
    pub path: PathBuf,
    pub handle: Option<Handle>,
    /// Of the next request, in an existing file.
    offset: Option<u64>,
}

impl Piece {
    /// The record of the next request here, which is `like` in all else.
    #[inline]
    pub fn next_record(&mut self, kind: &FileKind, like: Record) -> Record {
        let Cursor { lane, blocks, next } = self.cursor;
        self.cursor.next = if next + 1 < blocks { next + 1 } else { 0 };
        let offset = self.offset.unwrap_or_else(|| kind.offset(lane.slot, next));
        Record { target: lane.target, bytes: self.bytes, offset, ..like }
    }
}

impl Rank {
    pub fn new(run: &'static ProbeState, thread: usize) -> io::Result<Self> {
        let (number, in_flight) = (run.team.rank_of(thread), &run.in_flight[thread]);
        let buffers = run.plan.buffer_bytes(if run.assignment.ranks_rotate { 0 } else { number });
        let part_threads = PartThreads::start(buffers.len(), run, in_flight)?;
        let payloads = buffers.into_iter().map(Payload::new).collect::<Result<_, _>>()?;
        Ok(Self {
            run,
            number,
            in_flight,
            payloads,
            part_threads,
            threads: 1,
            used_files: Vec::new(),
            report: Report::default(),
        })
    }

    /// The life of the first thread in every process but the leader's.
    pub fn follow_leader(&mut self) {
        let (team, mut has_ended) = (&self.run.team, false);
        while !has_ended {
            team.serve(|order| {
                has_ended = matches!(order, Order::End);
                self.execute(order);
            });
        }
    }

    /// The life of every further thread.
    pub fn follow(&mut self) -> ! {
        loop {
            self.execute(self.run.team.next_order(self.number));
        }
    }

    pub fn execute(&mut self, order: Order) {
        match order {
            Order::Begin => self.begin(),
            Order::StartThreads(count) => self.start_threads(count),
            Order::SetUp { file, preparations } => self.set_up(file, preparations),
            Order::Turn(turn) => self.take(turn),
            Order::End => self.end(),
        }
        self.in_flight.heartbeat.rest();
        let (records, failure) = (self.in_flight.take_records(), self.run.failure.get().cloned());
        self.run.team.answer(self.number, Report { records, failure, ..std::mem::take(&mut self.report) });
    }

    fn take(&mut self, turn: Turn) {
        let (run, rank) = (self.run, self.number);
        let step = &run.plan.steps[turn.step];
        let (kind, members) =
            (&run.plan.files[step.file], run.assignment.members(step, turn.visit, turn.processes));
        // Making a communicator waits for the other members.
        self.in_flight.begin_call(turn.cursors[0].lane.target);
        let files =
            Files::new(run, step.file, if kind.shared { &members } else { std::slice::from_ref(&rank) });
        self.in_flight.heartbeat.rest();
        let mut pieces = self.open_pieces(&files, &turn);
        let removes_files = kind.life.is_brief()
            && kind.op != Action::Metadata(MetadataOp::Remove)
            && (!kind.shared || rank == members[0]);
        let mut ended = 0;
        for round in turn.rounds.clone() {
            let is_first = round == turn.rounds.start;
            if !is_first && (interrupt::requested() || ended >= run.deadline) {
                break;
            }
            self.prepare(&files, &mut pieces, round);
            let ok = !run.has_failed();
            if !(if is_first { run.team.barrier(&members, ok) } else { ok }) {
                break;
            }
            let record = Record { round, rank, step: turn.step, ..Record::default() };
            ended = match kind.split {
                true => self.request_in_parts(&files, &mut pieces, record),
                false => self.request(&files, &mut pieces[0], record),
            };
            if removes_files && (is_first || kind.life == Life::Fresh) {
                self.used_files
                    .extend(pieces.iter().map(|piece| (piece.cursor.lane.target, piece.path.clone())));
            }
        }
        for Piece { cursor: Cursor { lane, .. }, handle, .. } in pieces {
            handle.map(|handle| {
                self.attempt(lane.target, "close a file in", || self.close_piece(&files, lane, handle))
            });
        }
        self.in_flight.heartbeat.beat();
        files.release();
    }

    fn open_pieces(&self, files: &Files, turn: &Turn) -> Vec<Piece> {
        let piece = |(&cursor, &bytes): (&Cursor, &usize)| {
            let (lane, path) = (cursor.lane, files.path(cursor.lane, turn.rounds.start));
            let borrow = || self.attempt(lane.target, "open a file in", || files.borrow(lane, &path));
            let handle = if matches!(files.kind.life, Life::Fresh | Life::Kept | Life::Existing) {
                None
            } else {
                borrow()
            };
            Piece { cursor, bytes, path, handle, offset: None }
        };
        turn.cursors.iter().zip(&files.kind.shares).map(piece).collect()
    }

    /// Network file systems write a file back when it is closed, so that time is part of what a turn cost.
    fn close_piece(&self, files: &Files, lane: Lane, handle: Handle) -> io::Result<()> {
        if files.kind.life == Life::Existing {
            return handle.close();
        }
        if !files.kind.life.grows() {
            return files.give_back(lane, handle);
        }
        let mut spent = 0;
        timed(&mut spent, || handle.close()).map(|()| self.in_flight.note_closing(spent))
    }

    #[inline]
    fn prepare(&mut self, files: &Files, pieces: &mut [Piece], round: u64) {
        if files.kind.life == Life::Fresh {
            // Empty files can wait for the end of the turn.
            if files.kind.block_bytes() > 0 {
                self.remove_used();
            }
            pieces.iter_mut().for_each(|piece| piece.path = files.path(piece.cursor.lane, round));
        }
        if files.kind.life == Life::Streamed && pieces[0].cursor.next == 0 {
            self.restart_stream(files, &mut pieces[0]);
        }
        if files.kind.life == Life::Kept && matches!(files.kind.op, Action::Metadata(_)) {
            // The client may have stopped trusting the name since the last request.
            self.attempt(pieces[0].cursor.lane.target, "stat a file in", || pieces[0].path.metadata());
        }
        if files.kind.reopens {
            pieces.iter_mut().for_each(|piece| self.reopen(files, piece));
        }
        if files.kind.life == Life::Existing {
            self.open_existing(files.kind, &mut pieces[0]);
        }
        if files.kind.op.writes() {
            for (payload, piece) in self.payloads.iter_mut().zip(pieces) {
                payload.fresh(piece.bytes);
            }
        }
    }

    fn reopen(&self, files: &Files, Piece { cursor, path, handle, .. }: &mut Piece) {
        *handle = handle.take().and_then(|old| {
            self.attempt(cursor.lane.target, "open a file in", || old.close().and_then(|()| files.open(path)))
        });
    }

    /// Some clients keep data of their own, and what they have learnt of the order, while a file is open.
    fn restart_stream(&self, files: &Files, piece: &mut Piece) {
        let Some(Handle::Posix(file)) = piece.handle.take() else { return };
        let reopen = || file.evict().and_then(|()| file.close()).and_then(|()| files.open(&piece.path));
        piece.handle = self.attempt(piece.cursor.lane.target, "evict a file in", reopen);
    }

    fn open_existing(&mut self, kind: &FileKind, piece: &mut Piece) {
        let Cursor { lane, next, .. } = piece.cursor;
        let (file, offset) = kind.existing_in(lane.target).locate(next as u64, piece.bytes as u64);
        let path = &self.run.plan.existing[file];
        self.payloads[0].expect_foreign_data();
        self.in_flight.begin_call(lane.target);
        let opened = OpenFile::open_foreign(path, kind.bypass, offset, piece.bytes);
        piece.handle =
            opened.map_err(|error| self.run.fail(Failure::new("open", path, &error))).ok().map(Handle::Posix);
        (piece.path, piece.offset) = (path.to_path_buf(), Some(offset));
        self.in_flight.heartbeat.rest();
    }

    /// Returns when the request ended, nearly, without another look at the clock.
    #[inline]
    fn request(&mut self, files: &Files, piece: &mut Piece, like: Record) -> Nanos {
        let mut record = piece.next_record(files.kind, Record { role: Role::Plain, ..like });
        let began = self.in_flight.begin_call(record.target);
        record.start = self.run.since_origin(began);
        let entry = self.in_flight.enter(record);
        let (data, timing) = (self.payloads[0].room(piece.bytes), &mut record.timing);
        let outcome = match (files.kind.op, &piece.handle) {
            (Action::Metadata(op), _) => op.make(&piece.path, timing),
            (Action::Prepared(op), _) => op.make(&piece.path, record.offset, data, &mut timing.transfer),
            (_, Some(handle)) => handle.transfer(data, record.offset, timing),
            (_, None) => open_and_transfer(files, piece, data, record.offset, timing),
        };
        self.in_flight.heartbeat.rest();
        self.in_flight.correct(entry, record, &outcome);
        match outcome {
            Err(error) if piece.offset.is_some() => self.run.fail(Failure::new("read", &piece.path, &error)),
            Err(error) => self.run.fail_in(record.target, verb(files.kind.op), &error),
            Ok(()) => (),
        }
        began + record.timing.total()
    }

    /// Makes a call that is no request, under the watchdog. Its error ends the run.
    pub fn attempt<T>(&self, target: usize, action: &str, call: impl FnOnce() -> io::Result<T>) -> Option<T> {
        self.in_flight.begin_call(target);
        let outcome = call();
        self.in_flight.heartbeat.rest();
        outcome.map_err(|error| self.run.fail_in(target, action, &error)).ok()
    }
}

fn open_and_transfer(
    files: &Files,
    piece: &Piece,
    data: &mut [u8],
    offset: u64,
    timing: &mut Timing,
) -> io::Result<()> {
    let handle = timed(&mut timing.open, || files.open(&piece.path))?;
    let moved = handle.transfer(data, offset, timing);
    // Under MPI-IO closing is collective, so a rank that has failed takes part too.
    moved.and(timed(&mut timing.close, || handle.close()))?;
    if files.kind.is_created_by_request() {
        files.check_layout(piece.cursor.lane, &piece.path)
    } else {
        Ok(())
    }
}

pub fn verb(action: Action) -> &'static str {
    match action {
        Action::Data(Op::Write) => "write in",
        Action::Data(Op::Read) => "read in",
        Action::Metadata(MetadataOp::Create) => "create a file in",
        Action::Metadata(MetadataOp::Stat) => "stat a file in",
        Action::Metadata(MetadataOp::Open) => "open a file in",
        Action::Metadata(MetadataOp::Chmod) => "change a file's mode in",
        Action::Metadata(MetadataOp::Remove) => "remove a file in",
        Action::Prepared(_) => "try the caches in",
    }
}
