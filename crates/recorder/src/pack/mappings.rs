//! Follows each process's mappings of files, and turns page faults into reads and writes.
//!
//! A mapping holds its file open, so it has a handle of its own until it is unmapped.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use longpole_trace::{Action, Call, Handle, Io, NO_HANDLE, Style};
use nix::libc::{MADV_DONTNEED, MADV_NORMAL, MADV_RANDOM, MADV_SEQUENTIAL};

use super::calls::{Descriptors, Opening};
use super::output::Output;
use super::process_tree::Thread;
use crate::page_bytes;
use crate::raw::{Cause, Change, Raw, Record};

/// A fault also maps the cached pages in its window of addresses, or else the whole folio that it is in.
const FAULT_AROUND: u64 = 64 << 10;
const LARGEST_FOLIO: u64 = 2 << 20;
/// A pass through memory enters each page within this many bytes of its start.
const PAGE_ENTRY: u64 = 512;

#[derive(Clone)]
struct Mapping {
    end: u64,
    /// In the file, of its first address.
    offset: u64,
    /// The `Duplicate` that holds it. After a fork it is an `Inherit` with no handle, until it is used.
    holder: Io,
    flags: u32,
    writable: bool,
    /// The file was empty when it was opened, so there is nothing to read in it.
    is_new: bool,
    is_random: bool,
    /// The starts and ends, in the file, of what has been touched.
    touched: BTreeMap<u64, u64>,
}

/// By first address.
type AddressSpace = BTreeMap<u64, Mapping>;

#[derive(Default)]
pub struct Mappings {
    by_image: HashMap<u32, AddressSpace>,
    /// By the pid of a child whose log has not begun.
    inherited: HashMap<i64, AddressSpace>,
    /// By handle: how many more mappings than one share it, since one was cut in two.
    sharers: HashMap<Handle, u32>,
}

impl Mappings {
    /// Takes note of a record that the process tree or the descriptors have had.
    pub fn observe(
        &mut self,
        thread: Thread,
        record: &Record,
        descriptors: &mut Descriptors,
        out: &mut Output,
    ) {
        match record.raw {
            Raw::Spawn { pid: pid @ 1.., .. } => {
                self.inherited.extend(self.by_image.get(&thread.image).map(|space| (pid, for_child(space))));
            }
            Raw::Begin { cause, pid, .. } if cause != Cause::Thread as i64 => {
                let space = self.inherited.remove(&pid).filter(|_| cause == Cause::Fork as i64);
                self.by_image.extend(space.map(|space| (thread.image, space)));
            }
            Raw::End { whole_process: 1, .. } => {
                self.unmap(thread, 0..u64::MAX, record, out);
                self.by_image.remove(&thread.image);
            }
            Raw::Map { address, length, offset, writable, .. } => {
                let Some((holder, Opening { flags, size })) = descriptors.hold(thread, record.handle) else {
                    return;
                };
                let (start, end) =
                    (address as u64, (address as u64 + length as u64).next_multiple_of(page_bytes()));
                self.unmap(thread, start..end, record, out);
                out.push(thread.task, record.end, record.end, Action::Io(holder));
                let (offset, writable, touched) = (offset as u64, writable != 0, BTreeMap::new());
                let mapping = Mapping {
                    end,
                    offset,
                    holder,
                    flags,
                    writable,
                    is_new: size == 0,
                    is_random: false,
                    touched,
                };
                self.by_image.entry(thread.image).or_default().insert(start, mapping);
            }
            _ => (),
        }
    }

    pub fn follow(
        &mut self,
        thread: Thread,
        record: &Record,
        descriptors: &mut Descriptors,
        out: &mut Output,
    ) {
        let (change, address, length, value) = match record.raw {
            Raw::Range { change, address, length, value } => {
                (Some(change), address as u64, length as u64, value)
            }
            Raw::Fault { address, length: 0, writes, .. } => (None, address as u64, 1, writes),
            Raw::Fault { address, length, writes, .. } => {
                (Some(Change::Touch as i64), address as u64, length as u64, writes)
            }
            _ => return,
        };
        let (is, addresses) =
            (|wanted: Change| change == Some(wanted as i64), address..address.saturating_add(length));
        if is(Change::Unmap) {
            return self.unmap(thread, address..addresses.end.next_multiple_of(page_bytes()), record, out);
        }
        let Some(space) = self.by_image.get_mut(&thread.image) else { return };
        if is(Change::Move) {
            let moved =
                space.remove(&address).map(|mapping| Mapping { end: value as u64 + length, ..mapping });
            return space.extend(moved.map(|mapping| (value as u64, mapping)));
        }
        for (&start, mapping) in
            space.range_mut(..addresses.end).rev().take_while(|(_, one)| one.end > address)
        {
            let in_file = |address: u64| mapping.offset + (address.clamp(start, mapping.end) - start);
            let (offset, end) = (in_file(address), in_file(addresses.end));
            let call = if is(Change::Sync) {
                Call::Sync { data_only: true }
            } else if is(Change::Advise) {
                let Some(call) = mapping.advise(offset..end, value as i32) else { continue };
                call
            } else {
                let size = descriptors.size(mapping.holder.file);
                let bytes = match record.raw {
                    Raw::Fault { length: 0, .. } => mapping.fault(offset, address),
                    Raw::Fault { .. } => offset..end,
                    _ => offset..end.min(size),
                };
                if bytes.is_empty() {
                    continue;
                }
                // The last page may reach beyond the file's end.
                let end = if offset < size { bytes.end.min(size) } else { bytes.end };
                mapping.transfer(bytes.start..end, value != 0 || change.is_none() && mapping.is_new)
            };
            if mapping.holder.handle == NO_HANDLE {
                mapping.holder.handle = descriptors.new_handle();
                out.push(thread.task, record.start, record.start, Action::Io(mapping.holder));
            }
            let result =
                if let Call::Read { length, .. } | Call::Write { length, .. } = call { length } else { 0 };
            out.push(
                thread.task,
                record.start,
                record.end,
                Action::Io(Io { call, result: result as i64, ..mapping.holder }),
            );
        }
    }

    fn unmap(&mut self, thread: Thread, cut: Range<u64>, record: &Record, out: &mut Output) {
        let Some(space) = self.by_image.get_mut(&thread.image) else { return };
        let overlapping = space.range(..cut.end).rev().take_while(|(_, one)| one.end > cut.start);
        for start in Vec::from_iter(overlapping.map(|(&start, _)| start)) {
            let old = space.remove(&start).expect("it was just found");
            let (keeps_head, keeps_tail, holder) = (start < cut.start, cut.end < old.end, old.holder);
            if keeps_tail {
                space.insert(cut.end, Mapping { offset: old.offset + (cut.end - start), ..old.clone() });
            }
            if keeps_head {
                space.insert(start, Mapping { end: cut.start, ..old });
            }
            let others = self.sharers.remove(&holder.handle).unwrap_or(0);
            match others + u32::from(keeps_head) + u32::from(keeps_tail) {
                _ if holder.handle == NO_HANDLE => (),
                0 => out.push(
                    thread.task,
                    record.start,
                    record.end,
                    Action::Io(Io { call: Call::Close, ..holder }),
                ),
                1 => (),
                users => _ = self.sharers.insert(holder.handle, users - 1),
            }
        }
    }
}

fn for_child(space: &AddressSpace) -> AddressSpace {
    let copy = |(&start, mapping): (&u64, &Mapping)| {
        let holder =
            Io { handle: NO_HANDLE, call: Call::Inherit { flags: mapping.flags, size: 0 }, ..mapping.holder };
        (start, Mapping { holder, touched: BTreeMap::new(), is_new: false, ..*mapping })
    };
    space.iter().map(copy).collect()
}

impl Mapping {
    /// None for advice that concerns only memory.
    fn advise(&mut self, Range { start, end }: Range<u64>, advice: i32) -> Option<Call> {
        if matches!(advice, MADV_NORMAL | MADV_RANDOM | MADV_SEQUENTIAL) {
            self.is_random = advice == MADV_RANDOM;
        }
        (advice <= MADV_DONTNEED).then_some(Call::AdviseMapping {
            offset: start,
            length: end - start,
            advice: advice as u32,
        })
    }

    /// The bytes that a fault stands for: its page, and the pages before it if the program came through them.
    /// It did if it faults just where the pages end that an earlier fault can have mapped.
    fn fault(&mut self, offset: u64, address: u64) -> Range<u64> {
        let (page, within) = (page_bytes(), address % page_bytes());
        let own = offset - within..offset - within + page;
        let (start, end) =
            self.touched.range(..=own.start).next_back().map_or((0, 0), |(&start, &end)| (start, end));
        if own.start < end {
            return own;
        }
        // memcpy goes backwards between some addresses.
        let above =
            self.touched.range(own.end..own.end + FAULT_AROUND).next().map(|(&start, &end)| (start, end));
        if let Some((reached, end)) = above.filter(|_| !self.is_random && page - within <= PAGE_ENTRY) {
            self.touched.remove(&reached);
            self.touched.insert(own.start, end);
            return own.start..reached;
        }
        let (skipped, is_run) = (own.start - end, end - start > page);
        let folio = (1 << own.start.trailing_zeros().min(LARGEST_FOLIO.ilog2())) as u64;
        let ends_window =
            skipped < FAULT_AROUND && (is_run || (address - within).is_multiple_of(FAULT_AROUND));
        let came_through =
            !self.is_random && within < PAGE_ENTRY && (ends_window || is_run && skipped < folio);
        let continues = end > 0 && (skipped == 0 || came_through);
        if !continues {
            self.touched.insert(own.start, own.end);
            return own;
        }
        // A run that nears pages which were touched ahead of it, as by memcpy, goes on into them unseen.
        let ahead =
            self.touched.range(own.end..own.end + 2 * FAULT_AROUND).next().map(|(&start, &end)| (start, end));
        let (reached, joined) = ahead.filter(|_| skipped > 0).unwrap_or((own.end, own.end));
        if reached < joined {
            self.touched.remove(&reached);
        }
        self.touched.insert(start, joined);
        end..reached
    }

    fn transfer(&self, Range { start: offset, end }: Range<u64>, writes: bool) -> Call {
        let (length, style) = (end - offset, Style::Mapped);
        if writes && self.writable {
            Call::Write { offset, length, style }
        } else {
            Call::Read { offset, length, style }
        }
    }
}
