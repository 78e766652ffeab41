//! The site's MPI library, loaded at run time, so that one executable serves Open MPI and MPICH.
//!
//! No message ever blocks: a caller that polls can notice a lost host, and can sleep while it waits.
//! A fault in messaging ends the job, as is MPI's default. A fault in a file is returned.

#[cfg(not(all(target_endian = "little", target_pointer_width = "64")))]
compile_error!("handles of both interfaces are kept in 64 bits, low bytes first");

mod abi;
mod file;
mod launch;
mod library;
mod world;

pub use abi::Family;
pub use file::{Access, Communicator, File, FileError, Hints};
pub use launch::Launch;
pub use library::{Library, LoadError, Search};
pub use world::{Message, World};
