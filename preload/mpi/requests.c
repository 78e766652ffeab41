/* Starting, waiting for and testing requests. */
#include "calls.h"

void remember_request(word place, struct request request) {
    struct request *kept = malloc(sizeof *kept);
    if (!kept) return note_unseen("lost_records");
    *kept = request;
    hold(kept->communicator);
    remember(handle_in(place, 0), kept);
}

static void discard(struct request *request) {
    if (request) release(request->communicator);
    free(request);
}

static bool was_cancelled(const struct request *request, const void *status) {
    int cancelled = false;
    if (request->cancelled) PMPI(Test_cancelled, (word)status, &cancelled);
    return cancelled;
}

/* False if there was nothing to record. */
static bool note_complete(word handle, const void *status, int64_t start, int64_t end) {
    struct request *request = recall(handle);
    if (!request) return false;
    bool happened = request->active && !was_cancelled(request, status);
    if (happened && request->kind == SENDING) LOG(start, end, SendEnd, request->serial);
    if (happened && request->kind == RECEIVING) note_received(request, status, start, end, false);
    if (happened && request->kind == COLLECTIVE) note_collective(request->collective, Phase_End, start, end);
    if (request->serial_of_send) LOG(start, end, SendEnd, request->serial_of_send), happened = true;
    request->active = request->cancelled = false;
    if (!request->persistent) discard(forget(handle));
    return happened;
}

/* Where a call has its arguments. Only the first argument has place 0, so here that means that it has none.
 */
struct places {
    /* The number of requests comes first, then the array. Without it, the one request comes first. */
    bool several;
    int flag, finished_count, indices, statuses;
    bool polls;
};

static int count_finished(const struct mpi_call *call, struct places at, int count) {
    if (at.flag && !*(int *)call->argument[at.flag]) return 0;
    if (at.finished_count) return *(int *)call->argument[at.finished_count];
    return at.indices ? *(int *)call->argument[at.indices] >= 0 : count;
}

static int finish_with(struct mpi_call *call, struct places at, int count, word *handles,
                       struct status *spare) {
    /* The library overwrites the handles of those that finish. */
    for (int i = 0; i < count; i++) handles[i] = handle_in(call->argument[at.several], i);
    const char *statuses = want_status(call, at.statuses, spare);
    int error = run(call);
    if (error) return error;
    int finished = count_finished(call, at, count);
    if (finished <= 0) return at.polls ? poll_failed(call->start), 0 : 0;
    int64_t start = at.polls ? polling_since(call->start) : call->start;
    bool explained = false;
    for (int i = 0; i < finished; i++) {
        int index = at.indices ? ((int *)call->argument[at.indices])[i] : i;
        explained |=
            note_complete(handles[index], statuses + (size_t)i * abi.size_of_MPI_Status, start, call->end);
    }
    if (!explained) note_blocked(start, Obstacle_Mpi);
    return 0;
}

/* Not muted: non-blocking MPI-IO does its work in these calls. */
static int finish(struct mpi_call *call, struct places at) {
    enum { FEW = 32 };
    int count = at.several ? int_at(call, 0) : 1;
    if (count <= 0 || !call->argument[at.several]) return run(call);
    if (count <= FEW) {
        word handles[FEW];
        struct status spare[FEW];
        return finish_with(call, at, count, handles, spare);
    }
    word *handles = malloc((size_t)count * (sizeof(word) + sizeof(struct status)));
    if (!handles) return note_unseen("lost_records"), run(call);
    int error = finish_with(call, at, count, handles, (struct status *)(handles + count));
    free(handles);
    return error;
}

#define FINISHES(name, ...) MPI_HOOK(name, finish(call, (struct places){__VA_ARGS__}))
FINISHES(Wait, .statuses = 1)
FINISHES(Waitall, .several = true, .statuses = 2)
FINISHES(Waitany, .several = true, .indices = 2, .statuses = 3)
FINISHES(Waitsome, .several = true, .finished_count = 2, .indices = 3, .statuses = 4)
FINISHES(Test, .polls = true, .flag = 1, .statuses = 2)
FINISHES(Testall, .polls = true, .several = true, .flag = 2, .statuses = 3)
FINISHES(Testany, .polls = true, .several = true, .indices = 2, .flag = 3, .statuses = 4)
FINISHES(Testsome, .polls = true, .several = true, .finished_count = 2, .indices = 3, .statuses = 4)

static void restart(struct request *request, const struct mpi_call *call) {
    if (request->kind != COLLECTIVE) return begin_message(request, call->start, call->end, false);
    request->active = true;
    request->collective.sequence++;
    note_collective(request->collective, Phase_Start, call->start, call->end);
}

static int start_all(struct mpi_call *call, int count, word array) {
    word before[count > 0 ? count : 1];
    for (int i = 0; i < count; i++) before[i] = handle_in(array, i);
    int error = run_muted(call);
    for (int i = 0; i < count && !error; i++) {
        struct request *request = forget(before[i]);
        if (!request) continue;
        remember(handle_in(array, i), request); /* Open MPI may have replaced it. */
        restart(request, call);
    }
    return error;
}

MPI_HOOK(Start, start_all(call, 1, call->argument[0]))
MPI_HOOK(Startall, start_all(call, int_at(call, 0), call->argument[1]))

static int cancel(struct mpi_call *call) {
    struct request *request = recall(handle_in(call->argument[0], 0));
    if (request) request->cancelled = true;
    return run(call);
}

MPI_HOOK(Cancel, cancel(call))
MPI_HOOK(Request_free, (discard(forget(handle_in(call->argument[0], 0))), run(call)))
