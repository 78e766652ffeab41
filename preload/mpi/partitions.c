/* Partitioned messages. The two sides may divide one differently, and any thread may supply a part.
 *
 * So each transfer is recorded as a collective of two members. Starting it and marking a part as ready are
 * entries, and finding that a part or the whole has arrived is an exit. */
#include "calls.h"

/* The arguments are (buffer, partitions, count, type, peer, tag, communicator, info, request). The nth send
 * that is set up with a peer and a tag matches the nth such receive, for good. */
static int prepare(struct mpi_call *call, bool receives) {
    int error = run_muted(call);
    struct communicator *communicator = error ? NULL : communicator_of(handle_at(call, 6));
    int peer = communicator ? in_world(communicator, int_at(call, 4)) : -1;
    if (peer < 0) return error;
    uint64_t from = (uint64_t)(receives ? peer : world_rank), to = (uint64_t)(receives ? world_rank : peer);
    uint64_t envelope = mix(mix((uint64_t)communicator->id, from << 32 | to), (uint64_t)int_at(call, 5));
    /* Each side counts for itself, as a rank may be both. */
    int64_t id = (int64_t)mix(envelope, times_seen(mix(envelope, receives)));
    struct Collective part = {id, .member = receives, .size = 2, .flow = Flow_Observed};
    remember_request(call->argument[8], (struct request){COLLECTIVE, .persistent = true,
                                                         .communicator = communicator, .collective = part});
    return 0;
}

MPI_HOOK(Psend_init, prepare(call, false))
MPI_HOOK(Precv_init, prepare(call, true))

/* The request is read first: once its last part is ready, another thread may finish it and start it again. */
static int mark_ready(struct mpi_call *call, int place) {
    const struct request *request = recall(handle_at(call, place));
    if (!request) return run_muted(call);
    struct Collective part = request->collective;
    int error = run_muted(call);
    if (!error) note_collective(part, Phase_Start, call->start, call->end);
    return error;
}

MPI_HOOK(Pready, mark_ready(call, 1))
MPI_HOOK(Pready_range, mark_ready(call, 2))
MPI_HOOK(Pready_list, mark_ready(call, 2))

static int test_arrival(struct mpi_call *call) {
    int error = run_muted(call);
    if (error) return error;
    if (!*(int *)call->argument[2]) return poll_failed(call->start), 0;
    const struct request *request = recall(handle_at(call, 0));
    int64_t start = polling_since(call->start);
    if (request && request->active) note_collective(request->collective, Phase_End, start, call->end);
    return 0;
}

MPI_HOOK(Parrived, test_arrival(call))
