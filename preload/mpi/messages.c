/* Point to point. The numbers in the hooks are the places of arguments, from 0. */
#include "calls.h"

static int64_t next_serial(void) {
    static int64_t serial;
    return __atomic_add_fetch(&serial, 1, __ATOMIC_RELAXED);
}

void begin_message(struct request *request, int64_t start, int64_t end, bool blocking) {
    request->serial = next_serial();
    int to = in_world(request->communicator, request->peer);
    request->active = request->kind == SENDING ? to >= 0 : request->peer != abi.MPI_PROC_NULL;
    if (!request->active) return;
    if (request->kind == RECEIVING) return LOG(start, end, ReceiveStart, request->serial);
    LOG(start, end, Send, request->communicator->id, world_rank, to, request->tag, request->serial, blocking,
        request->synchronous);
}

void note_received(const struct request *request, const void *status, int64_t start, int64_t end,
                   bool only_probed) {
    int peer = status_field(status, abi.MPI_SOURCE), tag = status_field(status, abi.MPI_TAG);
    /* MPICH leaves rubbish in the status of MPI_Isendrecv, so a wildcard stays unknown. */
    if (request->is_exchange && !abi.is_open_mpi) peer = request->peer, tag = request->tag;
    int from = in_world(request->communicator, peer);
    if (from >= 0 && tag >= 0) {
        LOG(start, end, Receive, request->communicator->id, from, world_rank, tag, request->serial,
            only_probed);
    } else if (peer != abi.MPI_PROC_NULL) {
        note_blocked(start, Obstacle_Mpi);
    }
}

/* These all begin with (buffer, count, type, peer, tag, communicator), and any request comes next. */
static int post(struct mpi_call *call, struct request request, enum manner manner) {
    int error = run_muted(call);
    if (error || !(request.communicator = communicator_of(handle_at(call, 5)))) return error;
    request.peer = int_at(call, 3);
    request.tag = int_at(call, 4);
    request.persistent = manner == PERSISTENT;
    if (manner != PERSISTENT) begin_message(&request, call->start, call->end, manner == BLOCKING);
    if (manner != BLOCKING) remember_request(call->argument[6], request);
    return 0;
}

#define SENDS(name, immediate_name, is_synchronous)                                                          \
    MPI_COUNTED_HOOK(name, post(call, (struct request){SENDING, .synchronous = is_synchronous}, BLOCKING))   \
    MPI_COUNTED_HOOK(immediate_name,                                                                         \
                     post(call, (struct request){SENDING, .synchronous = is_synchronous}, IMMEDIATE))        \
    MPI_COUNTED_HOOK(name##_init,                                                                            \
                     post(call, (struct request){SENDING, .synchronous = is_synchronous}, PERSISTENT))
SENDS(Send, Isend, false)
SENDS(Bsend, Ibsend, false)
SENDS(Rsend, Irsend, false)
SENDS(Ssend, Issend, true)
MPI_COUNTED_HOOK(Irecv, post(call, (struct request){.kind = RECEIVING}, IMMEDIATE))
MPI_COUNTED_HOOK(Recv_init, post(call, (struct request){.kind = RECEIVING}, PERSISTENT))

enum { ALWAYS = -1 };

/* `found` is the place of a flag, if the call may return without a message. */
static int receive(struct mpi_call *call, int communicator, int found, int status_place, bool only_probed) {
    struct status spare;
    const void *status = want_status(call, status_place, &spare);
    struct request request = {RECEIVING, .serial = next_serial()};
    int error = run_muted(call);
    if (error) return error;
    if (found != ALWAYS && !*(int *)call->argument[found]) return poll_failed(call->start), 0;
    int64_t start = found == ALWAYS ? call->start : polling_since(call->start);
    if ((request.communicator = communicator_of(handle_at(call, communicator))))
        note_received(&request, status, start, call->end, only_probed);
    return 0;
}

MPI_COUNTED_HOOK(Recv, receive(call, 5, ALWAYS, 6, false))
MPI_HOOK(Probe, receive(call, 2, ALWAYS, 3, true))
MPI_HOOK(Iprobe, receive(call, 2, 3, 4, true))
/* A matched probe takes its message. */
MPI_HOOK(Mprobe, receive(call, 2, ALWAYS, 4, false))
MPI_HOOK(Improbe, receive(call, 2, 3, 5, false))

/* The status follows the communicator. */
static int exchange(struct mpi_call *call, int communicator) {
    struct status spare;
    const void *status = want_status(call, communicator + 1, &spare);
    int error = run_muted(call);
    struct request sending = {SENDING, .peer = int_at(call, 3), .tag = int_at(call, 4)};
    if (error || !(sending.communicator = communicator_of(handle_at(call, communicator)))) return error;
    begin_message(&sending, call->start, call->start, false);
    struct request receiving = {RECEIVING, .communicator = sending.communicator, .serial = next_serial()};
    note_received(&receiving, status, call->start, call->end, false);
    if (sending.active) LOG(call->start, call->end, SendEnd, sending.serial);
    return 0;
}

MPI_COUNTED_HOOK(Sendrecv, exchange(call, 10))
MPI_COUNTED_HOOK(Sendrecv_replace, exchange(call, 7))

/* The source and its tag come before the communicator, and the request after. */
static int start_exchange(struct mpi_call *call, int communicator) {
    int error = run_muted(call);
    struct request sending = {SENDING, .peer = int_at(call, 3), .tag = int_at(call, 4)};
    if (error || !(sending.communicator = communicator_of(handle_at(call, communicator)))) return error;
    struct request receiving = {RECEIVING, .communicator = sending.communicator, .is_exchange = true,
                                .peer = int_at(call, communicator - 2),
                                .tag = int_at(call, communicator - 1)};
    begin_message(&sending, call->start, call->start, false);
    begin_message(&receiving, call->start, call->end, false);
    if (sending.active) receiving.serial_of_send = sending.serial;
    remember_request(call->argument[communicator + 1], receiving);
    return 0;
}

MPI_COUNTED_HOOK(Isendrecv, start_exchange(call, 10))
MPI_COUNTED_HOOK(Isendrecv_replace, start_exchange(call, 7))
