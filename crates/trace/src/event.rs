//! One call that a task made.

use serde::{Deserialize, Serialize};

use crate::Exchange;

/// Nanoseconds. In a [`Trace`](crate::Trace) they count from its start, on every host.
pub type Nanos = u64;
/// An index into the trace's tasks.
pub type TaskId = u32;
/// An index into the trace's files.
pub type FileId = u32;
/// One descriptor, from `Open`, `Inherit` or `Duplicate` to `Close` or the end of its process. The threads of
/// a process share it. A host never uses a number twice.
pub type Handle = u32;

/// The handle of a call that names its file by path, or that failed to open it.
pub const NO_HANDLE: Handle = 0;

/// A task's events do not overlap. When one call does several things, the later ones take no time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    pub start: Nanos,
    pub end: Nanos,
    pub action: Action,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    Io(Io),

    /// Starts a thread or a process.
    Spawn {
        child: TaskId,
    },
    /// Waits for a thread, or for the main thread of a process, to end.
    Join {
        child: TaskId,
    },
    /// A launcher starts the ranks of a job.
    Launch {
        job: u32,
    },
    /// A launcher waits for every task of the job to end.
    AwaitJob {
        job: u32,
    },

    /// Offers a message. Those of one envelope are received in the order of `serial`, which numbers the sends
    /// and receives of a process as they begin. Unless it is `blocking`, a `SendEnd` may follow. A
    /// `synchronous` send cannot end before its receive has begun; any other may or may not have waited.
    Send {
        envelope: Envelope,
        serial: u64,
        blocking: bool,
        synchronous: bool,
    },
    SendEnd {
        serial: u64,
    },
    /// Posts a non-blocking receive.
    ReceiveStart {
        serial: u64,
    },
    /// Wildcards are resolved. The n-th receive of an envelope, by `serial`, has its n-th send.
    Receive {
        envelope: Envelope,
        serial: u64,
    },
    /// Has seen the message that the envelope's next receive, by `serial`, will take.
    Probe {
        envelope: Envelope,
        serial: u64,
    },
    Collective(Collective),

    /// Every `Wait` with this key ends when all its `Signal`s have come.
    Signal {
        key: u64,
    },
    /// A dependency that was worked out before the trace was written.
    Wait {
        key: u64,
        origin: Origin,
    },
    /// Waited for something that the trace does not name.
    Blocked {
        on: Obstacle,
    },
    Exchange(Exchange),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Io {
    pub file: FileId,
    pub handle: Handle,
    pub call: Call,
    /// The bytes moved, or where a seek ended, or else 0. After a failure it is minus `errno`.
    pub result: i64,
}

/// Offsets are absolute, even where the program relied on the file's position. Flags are Linux's on x86-64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Call {
    /// `size` is the file's, once it was open.
    Open {
        flags: u32,
        mode: u32,
        size: u64,
    },
    /// Not a call: the process first uses a descriptor that it did not open.
    Inherit {
        flags: u32,
        size: u64,
    },
    Duplicate {
        original: Handle,
    },
    Close,
    Read {
        offset: u64,
        length: u64,
        style: Style,
    },
    Write {
        offset: u64,
        length: u64,
        style: Style,
    },
    /// Waits for the process's asynchronous read or write at this offset of the handle.
    Complete {
        offset: u64,
    },
    Seek {
        offset: i64,
        whence: u32,
    },
    Sync {
        data_only: bool,
    },
    SyncRange {
        offset: u64,
        length: u64,
        flags: u32,
    },
    SyncFileSystem,
    Truncate {
        length: u64,
    },
    Allocate {
        offset: u64,
        length: u64,
        mode: u32,
    },
    Advise {
        offset: u64,
        length: u64,
        advice: u32,
    },
    /// A length of 0 reaches to the end. `whole_file` is `flock`, whose locks are apart from `fcntl`'s.
    Lock {
        kind: LockKind,
        offset: u64,
        length: u64,
        waits: bool,
        whole_file: bool,
    },
    /// Reads and writes through the mapping follow, with the style `Mapped`.
    Map {
        offset: u64,
        length: u64,
        writable: bool,
    },
    Stat {
        size: u64,
    },
    StatFileSystem,
    Access {
        mode: u32,
    },
    /// Mode or times.
    SetAttributes,
    SetOwner,
    /// Begins to read a directory's entries.
    List,
    MakeDirectory {
        mode: u32,
    },
    RemoveDirectory,
    Unlink,
    Rename {
        to: FileId,
    },
    Link {
        to: FileId,
    },
    /// The event's file is the new link. What it points to is not kept.
    Symlink,
    ReadLink,
    /// Waits for whichever ends first of the requests that `submitter` has queued. In the trace, that was the
    /// one at this offset of the handle.
    Reap {
        offset: u64,
        submitter: TaskId,
    },
    /// `madvise`, on the pages that map this part of the file.
    AdviseMapping {
        offset: u64,
        length: u64,
        advice: u32,
    },
}

/// Declares an enumeration whose numbers are stored, so that none may ever change.
macro_rules! stored {
    ($(#[$about:meta])* $name:ident { $($(#[$note:meta])* $variant:ident = $code:literal,)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum $name {
            $($(#[$note])* $variant = $code,)*
        }

        impl $name {
            pub fn from_code(code: u64) -> Option<Self> {
                match code {
                    $($code => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}
pub(crate) use stored;

stored! {
    /// How a read or write was asked for.
    Style {
        /// At the file's position.
        Sequential = 0,
        Positional = 1,
        /// By the C library, for a `FILE`.
        Stream = 2,
        /// Half of `sendfile`, `copy_file_range` or `splice`. The read comes first, and has all the time.
        Copy = 3,
        /// Only submitted here, with its length as its result. A `Complete` may follow.
        Asynchronous = 4,
        /// Only queued here, by `io_submit`. A `Reap` follows.
        Libaio = 5,
        /// The same through io_uring.
        Uring = 6,
        /// A page fault. It covers the pages that were touched since the last one without a fault of their own.
        Mapped = 7,
    }
}

impl Style {
    /// Whether the call returns before its work is done.
    pub fn is_asynchronous(self) -> bool {
        matches!(self, Self::Asynchronous | Self::Libaio | Self::Uring)
    }
}

impl Call {
    /// Of a read or a write.
    #[inline]
    pub fn style(&self) -> Option<Style> {
        match *self {
            Self::Read { style, .. } | Self::Write { style, .. } => Some(style),
            _ => None,
        }
    }
}

stored! {
    LockKind {
        Shared = 0,
        Exclusive = 1,
        Unlock = 2,
        Query = 3,
    }
}

stored! {
    /// How a dependency was found.
    Origin {
        Mpi = 0,
        File = 1,
        Process = 2,
        Throttling = 3,
        Channel = 4,
    }
}

stored! {
    Obstacle {
        /// A pipe, socket or terminal.
        Channel = 0,
        /// A condition variable, barrier or semaphore.
        Thread = 1,
        /// A child that left no trace.
        Child = 2,
        /// One-sided MPI, or a request of unknown origin.
        Mpi = 3,
        /// Time that a replay leaves out: the I/O of a task that throttling did not name, or a cold start.
        Peer = 4,
    }
}

/// `from` and `to` are ranks in the job's world. No two communicators of a trace have the same number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Envelope {
    pub communicator: u64,
    pub from: u32,
    pub to: u32,
    pub tag: u32,
}

/// One member's part in a collective, which `communicator` and `sequence` name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Collective {
    pub communicator: u64,
    pub sequence: u64,
    /// This task's rank in the communicator, from 0 to `size`.
    pub member: u32,
    pub size: u32,
    pub flow: Flow,
    /// A member, where the flow has a root.
    pub root: u32,
    pub phase: Phase,
}

stored! {
    /// Whose entry a member must wait for. A library may make it wait for others too.
    Flow {
        /// Everyone's.
        All = 0,
        /// The root's.
        FromRoot = 1,
        /// The root waits for everyone's.
        ToRoot = 2,
        /// Those of lower members.
        Prefix = 3,
        /// MPI does not say, so only the clocks can: those who entered before this member left. Collective
        /// MPI-IO is one of these before its POSIX calls and one after.
        Observed = 4,
    }
}

stored! {
    Phase {
        /// Enters at the event's start and leaves at its end.
        Whole = 0,
        /// Enters a non-blocking collective.
        Start = 1,
        /// Waits to leave it.
        End = 2,
    }
}
