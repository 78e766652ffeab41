//! An action as a code and a few 64-bit words. The codes and the order of the words are stored.

use crate::event::*;
use crate::exchange::*;

pub const MOST_WORDS: usize = 8;
/// One more than the highest code.
pub const CODES: usize = 64;

pub type Words = [u64; MOST_WORDS];

/// A value that is stored as words.
trait Stored: Sized {
    fn put(self, sink: &mut impl FnMut(u64));
    fn take(source: &mut impl FnMut() -> Option<u64>) -> Option<Self>;
}

macro_rules! one_word {
    ($($type:ty: $parse:expr;)*) => {$(
        impl Stored for $type {
            fn put(self, sink: &mut impl FnMut(u64)) {
                sink(self as u64)
            }

            fn take(source: &mut impl FnMut() -> Option<u64>) -> Option<Self> {
                source().and_then($parse)
            }
        }
    )*};
}

one_word! {
    u64: Some;
    i64: |word| Some(word as i64);
    u32: |word| word.try_into().ok();
    bool: |word| (word < 2).then_some(word == 1);
    Style: Style::from_code;
    LockKind: LockKind::from_code;
    Origin: Origin::from_code;
    Obstacle: Obstacle::from_code;
    Flow: Flow::from_code;
    Phase: Phase::from_code;
    Medium: Medium::from_code;
    Verb: Verb::from_code;
}

macro_rules! in_order {
    ($($type:ident { $($field:ident),* })*) => {$(
        impl Stored for $type {
            fn put(self, sink: &mut impl FnMut(u64)) {
                $(self.$field.put(sink);)*
            }

            fn take(source: &mut impl FnMut() -> Option<u64>) -> Option<Self> {
                Some(Self { $($field: Stored::take(source)?),* })
            }
        }
    )*};
}

in_order! {
    Envelope { communicator, from, to, tag }
    Collective { communicator, sequence, member, size, flow, root, phase }
    Exchange { channel, medium, verb, amount }
}

macro_rules! codes {
    (
        calls { $($call_code:literal $call:ident { $($argument:ident),* })* }
        wrapped { $($wrapped_code:literal $wrapped:ident)* }
        others { $($code:literal $action:ident { $($field:ident),* })* }
    ) => {
        pub fn code(action: &Action) -> u8 {
            match action {
                $(Action::Io(Io { call: Call::$call { .. }, .. }) => $call_code,)*
                $(Action::$wrapped(_) => $wrapped_code,)*
                $(Action::$action { .. } => $code,)*
            }
        }

        #[inline]
        pub fn put(action: Action, sink: &mut impl FnMut(u64)) {
            match action {
                $(Action::Io(Io { file, handle, result, call: Call::$call { $($argument),* } }) => {
                    file.put(sink);
                    handle.put(sink);
                    result.put(sink);
                    $($argument.put(sink);)*
                })*
                $(Action::$wrapped(fields) => fields.put(sink),)*
                $(Action::$action { $($field),* } => { $($field.put(sink);)* })*
            }
        }

        #[inline]
        pub fn take(code: u8, source: &mut impl FnMut() -> Option<u64>) -> Option<Action> {
            Some(match code {
                $($call_code => Action::Io(Io {
                    file: Stored::take(source)?,
                    handle: Stored::take(source)?,
                    result: Stored::take(source)?,
                    call: Call::$call { $($argument: Stored::take(source)?),* },
                }),)*
                $($wrapped_code => Action::$wrapped(Stored::take(source)?),)*
                $($code => Action::$action { $($field: Stored::take(source)?),* },)*
                _ => return None,
            })
        }
    };
}

codes! {
    calls {
        1 Open { flags, mode, size }
        2 Inherit { flags, size }
        3 Duplicate { original }
        4 Close {}
        5 Read { offset, length, style }
        6 Write { offset, length, style }
        7 Complete { offset }
        8 Seek { offset, whence }
        9 Sync { data_only }
        10 SyncRange { offset, length, flags }
        11 SyncFileSystem {}
        12 Truncate { length }
        13 Allocate { offset, length, mode }
        14 Advise { offset, length, advice }
        15 Lock { kind, offset, length, waits, whole_file }
        16 Map { offset, length, writable }
        17 Stat { size }
        18 StatFileSystem {}
        19 Access { mode }
        20 SetAttributes {}
        21 List {}
        22 MakeDirectory { mode }
        23 RemoveDirectory {}
        24 Unlink {}
        25 Rename { to }
        26 Link { to }
        27 Symlink {}
        28 ReadLink {}
        29 Reap { offset, submitter }
        30 AdviseMapping { offset, length, advice }
        39 SetOwner {}
    }
    wrapped {
        40 Collective
        57 Exchange
    }
    others {
        41 Send { envelope, serial, blocking, synchronous }
        42 SendEnd { serial }
        43 ReceiveStart { serial }
        44 Receive { envelope, serial }
        45 Probe { envelope, serial }
        50 Spawn { child }
        51 Join { child }
        52 Launch { job }
        53 AwaitJob { job }
        54 Signal { key }
        55 Wait { key, origin }
        56 Blocked { on }
    }
}

impl Action {
    /// The same action with its files and tasks renumbered, unless either function refuses one.
    #[inline]
    pub(crate) fn renumbered(
        mut self,
        mut file: impl FnMut(FileId) -> Option<FileId>,
        task: impl Fn(TaskId) -> Option<TaskId>,
    ) -> Option<Self> {
        match &mut self {
            Action::Io(io) => {
                io.file = file(io.file)?;
                match &mut io.call {
                    Call::Rename { to } | Call::Link { to } => *to = file(*to)?,
                    Call::Reap { submitter, .. } => *submitter = task(*submitter)?,
                    _ => (),
                }
            }
            Action::Spawn { child } | Action::Join { child } => *child = task(*child)?,
            _ => (),
        }
        Some(self)
    }
}
