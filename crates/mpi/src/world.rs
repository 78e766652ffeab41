//! All ranks, and messages between them.

use std::ffi::c_int;
use std::ptr::null_mut;

use parking_lot::{Mutex, MutexGuard};

use crate::Library;
use crate::abi::{Constants, Functions, Handle, Status};

pub struct Message {
    /// The rank at the other end.
    pub peer: usize,
    pub tag: u8,
    pub bytes: Vec<u8>,
}

/// Messages under way, whose buffers MPI is using.
#[derive(Default)]
pub(crate) struct Traffic {
    outgoing: Vec<(Handle, Message)>,
    incoming: Vec<(Handle, Message)>,
}

pub struct World {
    pub library: Library,
    pub rank: usize,
    pub size: usize,
    /// Its lock also lets only one thread at a time into MPI, and starves none.
    traffic: Mutex<Traffic>,
}

impl World {
    /// Starts MPI, which a process can do once. None if the library cannot be called from two threads in turn.
    pub fn join(library: Library) -> Option<Self> {
        let (mpi, constants) = (&library.functions, &library.constants);
        let (mut provided, mut rank, mut size) = (0, 0, 0);
        // SAFETY: the pointers are to live integers, and MPI allows the arguments of main to be null.
        unsafe {
            (mpi.MPI_Init_thread)(null_mut(), null_mut(), constants.MPI_THREAD_SERIALIZED, &mut provided);
            (mpi.MPI_Comm_rank)(constants.MPI_COMM_WORLD, &mut rank);
            (mpi.MPI_Comm_size)(constants.MPI_COMM_WORLD, &mut size);
        }
        let suffices = provided >= constants.MPI_THREAD_SERIALIZED;
        suffices.then(|| Self {
            library,
            rank: rank as usize,
            size: size as usize,
            traffic: Mutex::default(),
        })
    }

    pub(crate) fn enter(&self) -> (&Functions, &Constants, MutexGuard<'_, Traffic>) {
        (&self.library.functions, &self.library.constants, self.traffic.lock())
    }

    /// Starts to send. A long message gets further only while this rank calls `poll`.
    pub fn post(&self, message: Message) {
        let (mpi, constants, mut traffic) = self.enter();
        let length = c_int::try_from(message.bytes.len()).expect("a message is under 2 GiB");
        let (peer, tag, mut request) = (message.peer as c_int, message.tag.into(), Handle::default());
        let (data, byte, world) = (message.bytes.as_ptr(), constants.MPI_BYTE, constants.MPI_COMM_WORLD);
        // SAFETY: the bytes stay in `outgoing` until the request is complete.
        unsafe { (mpi.MPI_Isend)(data, length, byte, peer, tag, world, &mut request) };
        if !is_complete(mpi, &mut request) {
            traffic.outgoing.push((request, message));
        }
    }

    /// Moves all messages along, and returns those that have arrived. Each sender's come in order.
    pub fn poll(&self) -> Vec<Message> {
        let (mpi, constants, mut traffic) = self.enter();
        traffic.outgoing.retain_mut(|(request, _)| !is_complete(mpi, request));
        traffic.incoming.extend(std::iter::from_fn(|| start_receiving(mpi, constants)));
        let mut held_up = Vec::new();
        let arrived = traffic.incoming.extract_if(.., |(request, message)| {
            let arrived = !held_up.contains(&message.peer) && is_complete(mpi, request);
            held_up.extend((!arrived).then_some(message.peer));
            arrived
        });
        arrived.map(|(_, message)| message).collect()
    }

    pub fn is_sending(&self) -> bool {
        !self.enter().2.outgoing.is_empty()
    }

    /// Ends MPI and the process. Every rank must call it.
    pub fn leave(&self) -> ! {
        let (mpi, _, _turn) = self.enter();
        // SAFETY: the lock is never released, so this is the last call.
        unsafe { (mpi.MPI_Finalize)() };
        std::process::exit(0)
    }
}

/// The probe claims its message. Over libfabric a plain one can find it again after its receive has begun.
fn start_receiving(mpi: &Functions, constants: &Constants) -> Option<(Handle, Message)> {
    let (anyone, any_tag) = (constants.MPI_ANY_SOURCE, constants.MPI_ANY_TAG);
    let (byte, world) = (constants.MPI_BYTE, constants.MPI_COMM_WORLD);
    let (mut found, mut length, mut status, mut claim, mut request) = Default::default();
    // SAFETY: the buffer is as long as the message, and the caller keeps it until the request is complete.
    unsafe {
        (mpi.MPI_Improbe)(anyone, any_tag, world, &mut found, &mut claim, &mut status);
        if found == 0 {
            return None;
        }
        (mpi.MPI_Get_count)(&status, byte, &mut length);
        let (peer, tag) = (status.field(constants.MPI_SOURCE), status.field(constants.MPI_TAG));
        let mut bytes = vec![0; length as usize];
        (mpi.MPI_Imrecv)(bytes.as_mut_ptr(), length, byte, &mut claim, &mut request);
        Some((request, Message { peer: peer as usize, tag: tag as u8, bytes }))
    }
}

fn is_complete(mpi: &Functions, request: &mut Handle) -> bool {
    let mut complete = 0;
    // SAFETY: the request came from MPI, and has not been found complete before.
    unsafe { (mpi.MPI_Test)(request, &mut complete, &mut Status::default()) };
    complete != 0
}
