//! The graph for people and for other tools. Each writer streams.

mod samples;
mod text;
mod timeline;

pub use samples::write_samples;
pub use text::write_text;
pub use timeline::write_timeline;

use longpole_trace::{Call, Io, LockKind, NO_HANDLE, Style};

/// The name of the nearest system call.
pub fn call_name(io: &Io) -> &'static str {
    let by_handle = |open, named| if io.handle == NO_HANDLE { named } else { open };
    match io.call {
        Call::Open { .. } => "open",
        Call::Inherit { .. } => "inherit",
        Call::Duplicate { .. } => "dup",
        Call::Close => "close",
        Call::Read { style: Style::Asynchronous, .. } => "aio_read",
        Call::Read { style: Style::Libaio | Style::Uring, .. } => "submit_read",
        Call::Read { style: Style::Mapped, .. } => "read_fault",
        Call::Read { .. } => "read",
        Call::Write { style: Style::Asynchronous, .. } => "aio_write",
        Call::Write { style: Style::Libaio | Style::Uring, .. } => "submit_write",
        Call::Write { style: Style::Mapped, .. } => "write_fault",
        Call::Write { .. } => "write",
        Call::Complete { .. } => "aio_return",
        Call::Reap { .. } => "reap",
        Call::Seek { .. } => "lseek",
        Call::Sync { data_only: true } => "fdatasync",
        Call::Sync { .. } => "fsync",
        Call::SyncRange { .. } => "sync_file_range",
        Call::SyncFileSystem => "syncfs",
        Call::Truncate { .. } => by_handle("ftruncate", "truncate"),
        Call::Allocate { .. } => "fallocate",
        Call::Advise { .. } => "fadvise",
        Call::Lock { kind: LockKind::Unlock, .. } => "unlock",
        Call::Lock { kind: LockKind::Query, .. } => "testlock",
        Call::Lock { .. } => "lock",
        Call::Map { .. } => "mmap",
        Call::AdviseMapping { .. } => "madvise",
        Call::Stat { .. } => by_handle("fstat", "stat"),
        Call::StatFileSystem => "statfs",
        Call::Access { .. } => "access",
        Call::SetAttributes => "setattr",
        Call::SetOwner => "chown",
        Call::List => "readdir",
        Call::MakeDirectory { .. } => "mkdir",
        Call::RemoveDirectory => "rmdir",
        Call::Unlink => "unlink",
        Call::Rename { .. } => "rename",
        Call::Link { .. } => "link",
        Call::Symlink => "symlink",
        Call::ReadLink => "readlink",
    }
}

/// Nanoseconds in a larger unit, exactly.
struct Decimal<const PLACES: u32>(u64);

impl<const PLACES: u32> std::fmt::Display for Decimal<PLACES> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let unit = 10u64.pow(PLACES);
        write!(out, "{}.{:0width$}", self.0 / unit, self.0 % unit, width = PLACES as usize)
    }
}
