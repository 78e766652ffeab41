//! Reads a thread's log. `preload/records.def` has the layout.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use longpole_trace::{Flow, LockKind, Medium, Nanos, Obstacle, Phase, Style, Verb};

const WORD: usize = 8;
const HEAD_WORDS: usize = 3;
/// More than any record takes.
const CHUNK: usize = 64 << 10;

/// Why a log began.
#[derive(Clone, Copy)]
pub enum Cause {
    Program,
    Launcher,
    Fork,
    Thread,
}

/// What a queued request asks for.
#[derive(Clone, Copy)]
pub enum Operation {
    Read,
    Write,
    Sync,
    SyncData,
    /// It does not concern storage.
    Other,
    /// It does, but the trace has no place for it.
    Unrecorded,
}

/// The sampler's answer about a mapping.
#[derive(Clone, Copy, PartialEq)]
pub enum Sampling {
    /// It takes the kernel's event for each fault.
    Events,
    /// The file is not one of the trace's, or is only shared memory.
    Needless,
    Refused,
    /// It looks at the page table, now and then and whenever it is asked.
    Scans,
}

/// What a call did to a range of addresses.
#[derive(Clone, Copy)]
pub enum Change {
    Unmap,
    Move,
    Advise,
    Sync,
    /// The kernel has used all of it for the program.
    Touch,
}

/// What a watchdog tells a thread that is about to make a call.
#[derive(Clone, Copy)]
pub enum Verdict {
    Pass,
    /// Another verdict will follow.
    Wait,
    /// All other tasks have blocked.
    Blocked,
    /// Some never did.
    Restless,
}

macro_rules! records {
    ($(RECORD($name:ident, $($field:ident),*))* $(CHOICE($type:ident, $choice:ident, $value:literal))*) => {
        #[derive(Clone, Copy, Debug)]
        #[allow(dead_code, reason = "C has no struct without fields")]
        pub enum Raw {
            $($name { $($field: i64),* },)*
        }

        enum Kind {
            _End,
            $($name,)*
        }

        impl Raw {
            #[inline]
            fn parse(kind: u8, bytes: &mut &[u8]) -> Option<Self> {
                $(if kind == Kind::$name as u8 {
                    return Some(Self::$name { $($field: take_word(bytes)? as i64),* });
                })*
                None
            }

            /// Appends it as a record with no handle and no text.
            pub fn encode(self, start: Nanos, end: Nanos, log: &mut Vec<u8>) {
                let (kind, fields): (_, &[i64]) = match self {
                    $(Self::$name { $($field),* } => (Kind::$name, &[$($field),*]),)*
                };
                let head = [kind as u64 | ((HEAD_WORDS + fields.len()) as u64) << 8, start, end];
                log.extend(head.into_iter().chain(fields.iter().map(|&field| field as u64)).flat_map(u64::to_ne_bytes));
            }
        }

        const LAYOUT: &str = concat!(
            $(stringify!($name, $($field),*), ";",)*
            $(stringify!($type, $choice, $value), ";",)*
        );

        $(const _: () = assert!($type::$choice as u8 == $value);)*
    };
}

include!(concat!(env!("OUT_DIR"), "/records.rs"));

impl Raw {
    #[inline]
    fn in_full(self) -> Self {
        match self {
            Self::WholeRead { offset, length_and_style: both } => {
                Self::Read { result: both >> 8, offset, length: both >> 8, style: both & 0xff }
            }
            Self::WholeWrite { offset, length_and_style: both } => {
                Self::Write { result: both >> 8, offset, length: both >> 8, style: both & 0xff }
            }
            other => other,
        }
    }
}

/// Of the layout's words without their spaces. The interposer computes the same.
pub fn layout_hash() -> u32 {
    let letters = LAYOUT.bytes().filter(|byte| !byte.is_ascii_whitespace());
    letters.fold(0, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()))
}

#[inline]
fn take_word(bytes: &mut &[u8]) -> Option<u64> {
    let (word, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(u64::from_ne_bytes(*word))
}

#[derive(Clone, Copy)]
pub struct Record {
    pub raw: Raw,
    pub handle: u32,
    pub start: Nanos,
    pub end: Nanos,
}

/// Holds no descriptor, as a host may have more threads than a process may have descriptors.
pub struct Log {
    path: PathBuf,
    /// Of the buffer, in the file.
    offset: u64,
    buffer: Vec<u8>,
    /// Where the last record's texts are in the buffer. The next record follows them.
    texts: std::ops::Range<usize>,
}

impl Log {
    pub fn new(path: PathBuf) -> Self {
        Self { path, offset: 0, buffer: Vec::new(), texts: 0..0 }
    }

    /// Whatever is not a whole record ends the log.
    #[inline]
    pub fn next(&mut self) -> io::Result<Option<Record>> {
        if let Some(record) = self.parse() {
            return Ok(Some(record));
        }
        self.offset += self.texts.end as u64;
        self.texts = 0..0;
        self.buffer.resize(CHUNK, 0);
        let filled = File::open(&self.path)?.read_at(&mut self.buffer, self.offset)?;
        self.buffer.truncate(filled);
        Ok(self.parse())
    }

    /// Of the last record.
    pub fn text(&self, index: usize) -> &[u8] {
        self.buffer[self.texts.clone()].split(|&byte| byte == 0).nth(index).unwrap_or_default()
    }

    #[inline]
    fn parse(&mut self) -> Option<Record> {
        let at = self.texts.end;
        let head = take_word(&mut self.buffer.get(at..)?)?;
        let after = at + (head as u32 as usize >> 8).max(HEAD_WORDS) * WORD;
        let mut bytes = self.buffer.get(at + WORD..after)?;
        let (start, end) = (take_word(&mut bytes)?, take_word(&mut bytes)?);
        let raw = Raw::parse(head as u8, &mut bytes)?.in_full();
        self.texts = after - bytes.len()..after;
        Some(Record { raw, handle: (head >> 32) as u32, start, end })
    }
}
