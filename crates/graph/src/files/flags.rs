//! The flags of `open`, as a trace numbers them on every architecture.

pub const ACCESS: u32 = 0o3;
pub const WRITE_ONLY: u32 = 0o1;
pub const READ_WRITE: u32 = 0o2;
pub const CREATE: u32 = 0o100;
pub const EXCLUSIVE: u32 = 0o200;
pub const TRUNCATE: u32 = 0o1000;
pub const APPEND: u32 = 0o2000;
pub const DATA_SYNC: u32 = 0o10000;
pub const DIRECT: u32 = 0o40000;
pub const DIRECTORY: u32 = 0o200000;
pub const NO_ACCESS_TIME: u32 = 0o1000000;
pub const SYNC: u32 = 0o4000000;
pub const PATH_ONLY: u32 = 0o10000000;
pub const NAMELESS: u32 = 0o20000000;

/// Those that act once, during the call.
pub const ON_OPENING: u32 = CREATE | EXCLUSIVE | TRUNCATE | NAMELESS;
/// Those that change what later calls do.
pub const LASTING: u32 = ACCESS | APPEND | DATA_SYNC | DIRECT | SYNC;

const NAMES: [(u32, &str); 11] = [
    (CREATE, "O_CREAT"),
    (EXCLUSIVE, "O_EXCL"),
    (TRUNCATE, "O_TRUNC"),
    (APPEND, "O_APPEND"),
    (DATA_SYNC, "O_DSYNC"),
    (DIRECT, "O_DIRECT"),
    (DIRECTORY, "O_DIRECTORY"),
    (NO_ACCESS_TIME, "O_NOATIME"),
    (SYNC, "O_SYNC"),
    (PATH_ONLY, "O_PATH"),
    (NAMELESS, "O_TMPFILE"),
];

/// Such as `O_WRONLY|O_CREAT`.
pub fn spelled(flags: u32) -> String {
    let access = ["O_RDONLY", "O_WRONLY", "O_RDWR", "O_ACCMODE"][(flags & ACCESS) as usize];
    let others = NAMES.iter().filter(|(flag, _)| flags & flag != 0).map(|&(_, name)| name);
    std::iter::once(access).chain(others).collect::<Vec<_>>().join("|")
}
