//! Does jobs, given as lines of JSON on stdin, and answers in lines of JSON on stdout.
//!
//! Two rules hold throughout. The main thread never touches the file system under test, so it can
//! always report that the file system hangs. And every way of ending, short of SIGKILL, passes
//! through the same clean-up.
//!
//!     longpole-worker                       ranks are threads
//!     longpole-worker mpi [PATH]...         one rank, under a launcher
//!     longpole-worker find-mpi [PATH]...    names the MPI library that a rank would load
//!     longpole-worker trace                 packs the records of a traced command
//!     longpole-worker trace-collector [detach]    sends it those of another host
//!
//! A PATH that ends in a slash is a directory to search for the library, `system` stands for the loader's
//! own directories, and any other is the library.

mod clock;
mod data_files;
mod executor;
mod failure;
mod host;
mod interrupt;
mod job;
mod lustre;
mod mapping;
mod payload;
mod probe;
mod protocol;
mod replay;
mod sample_file;
mod scratch;
mod session;
mod survey;
mod team;
mod trace_session;
mod trials;
mod watchdog;

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::ExitCode;

use longpole_mpi::Search;

use protocol::Error;

fn main() -> ExitCode {
    // The other ranks would wait for ever for one that has panicked.
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("{panic}");
        std::process::exit(101);
    }));
    let mut arguments = std::env::args_os().skip(1);
    let outcome = match arguments.next() {
        Some(mode) if mode == "trace" => trace_session::serve(),
        Some(mode) if mode == "trace-collector" => {
            longpole_recorder::collector::run(arguments.next().is_some())
        }
        _ => work(),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("longpole-worker: {error}");
            ExitCode::FAILURE
        }
    }
}

fn work() -> Result<(), Error> {
    protocol::reserve_stdout()?;
    interrupt::listen()?;
    let mut arguments = std::env::args_os().skip(1);
    match arguments.next() {
        None => session::alone(),
        Some(mode) if mode == "mpi" => session::as_rank(&search(arguments)),
        Some(mode) if mode == "find-mpi" => session::name_library(&search(arguments)),
        Some(mode) => Err(format!("there is no mode {}", mode.display()).into()),
    }
}

fn search(paths: impl Iterator<Item = OsString>) -> Search {
    let mut search = Search::default();
    for path in paths {
        match path.as_bytes() {
            b"system" => search.directories.push(PathBuf::new()),
            [.., b'/'] => search.directories.push(path.into()),
            _ => search.library = Some(path.into()),
        }
    }
    search
}
