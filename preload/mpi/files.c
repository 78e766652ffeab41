/* MPI-IO is recorded as the POSIX calls that the library makes. What its ranks say to each other meanwhile
 * cannot be seen, so a collective call is recorded as two collectives: one before its POSIX calls, and one
 * after. */
#include "calls.h"

/* The packer stretches the first up to the first POSIX call, as that time was spent waiting for data. */
static int run_together(struct mpi_call *call, struct communicator *members) {
    if (!members) return run(call);
    int64_t start = now();
    LOG(start, start, EnterMpiIo, 0);
    note_collective(next_collective(members, Flow_Observed, 0), Phase_Whole, start, start);
    int error = run(call);
    note_collective(next_collective(members, Flow_Observed, 0), Phase_Whole, start, call->end);
    return error;
}

static int open_file(struct mpi_call *call) {
    struct communicator *members = communicator_of(handle_at(call, 0));
    int error = run_together(call, members);
    /* A file's handle is a pointer in both interfaces. */
    if (members && !error) derive(*(word *)call->argument[4], members);
    return error;
}

static int close_file(struct mpi_call *call) {
    struct communicator *members = call->argument[0] ? forget(*(word *)call->argument[0]) : NULL;
    int error = run_together(call, members);
    release(members);
    return error;
}

MPI_HOOK(File_open, open_file(call))
MPI_HOOK(File_close, close_file(call))

#define TOGETHER run_together(call, recall(call->argument[0]))
MPI_HOOK(File_set_view, TOGETHER)
MPI_HOOK(File_set_size, TOGETHER)
MPI_HOOK(File_set_info, TOGETHER)
MPI_HOOK(File_set_atomicity, TOGETHER)
MPI_HOOK(File_preallocate, TOGETHER)
MPI_HOOK(File_sync, TOGETHER)
MPI_HOOK(File_seek_shared, TOGETHER)

#define DIRECTION(verb)                                                                                      \
    MPI_COUNTED_HOOK(File_##verb##_all, TOGETHER)                                                            \
    MPI_COUNTED_HOOK(File_##verb##_at_all, TOGETHER)                                                         \
    MPI_COUNTED_HOOK(File_##verb##_ordered, TOGETHER)                                                        \
    MPI_COUNTED_HOOK(File_##verb##_all_begin, TOGETHER)                                                      \
    MPI_COUNTED_HOOK(File_##verb##_at_all_begin, TOGETHER)                                                   \
    MPI_COUNTED_HOOK(File_##verb##_ordered_begin, TOGETHER)                                                  \
    MPI_HOOK(File_##verb##_all_end, TOGETHER)                                                                \
    MPI_HOOK(File_##verb##_at_all_end, TOGETHER)                                                             \
    MPI_HOOK(File_##verb##_ordered_end, TOGETHER)
DIRECTION(read)
DIRECTION(write)
