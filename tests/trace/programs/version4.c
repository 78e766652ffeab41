/* Two ranks take turns to write, and hand over by one call of MPI 4 after another. With an argument, it uses
 * sessions and no MPI_Init. */
#include "common.h"
#include <mpi.h>
#include <stdbool.h>

#pragma GCC diagnostic ignored "-Wstringop-overflow" /* MPICH's MPI_STATUSES_IGNORE */

static MPI_Comm pair;
static int rank, file, turn, numbers[4];

/* Gives the rank that wrote. */
static int take_turn(void) {
    if (rank == turn % 2) put(file, sizeof data);
    return turn++ % 2;
}

static void finish(MPI_Request *request) { MPI_Wait(request, MPI_STATUS_IGNORE); }

static void exchanges(void) {
    MPI_Request request;
    int other = 1 - rank;
    take_turn();
    MPI_Isendrecv(numbers, 1, MPI_INT, other, 10 + rank, numbers + 1, 1, MPI_INT, other, 10 + other, pair,
                  &request);
    finish(&request);
    int to = rank == take_turn() ? other : MPI_PROC_NULL, from = to == other ? MPI_PROC_NULL : other;
    MPI_Isendrecv_replace(numbers, 1, MPI_INT, to, 2, from, 2, pair, &request);
    finish(&request);
}

static void persistent_collectives(void) {
    MPI_Request both[2];
    MPI_Bcast_init(numbers, 1, MPI_INT, turn % 2, pair, MPI_INFO_NULL, &both[0]);
    MPI_Allreduce_init(numbers + 1, numbers + 2, 1, MPI_INT, MPI_SUM, pair, MPI_INFO_NULL, &both[1]);
    for (int i = 0; i < 3; i++) take_turn(), MPI_Start(&both[i % 2]), finish(&both[i % 2]);
    take_turn();
    MPI_Start(&both[rank]), MPI_Start(&both[1 - rank]);
    MPI_Waitall(2, both, MPI_STATUSES_IGNORE);
    MPI_Request_free(&both[0]), MPI_Request_free(&both[1]);
}

/* The sender writes between its parts, and the receiver takes them as one. */
static void partitions(bool polls) {
    MPI_Request request;
    bool sends = rank == turn % 2;
    if (sends) MPI_Psend_init(numbers, 2, 2, MPI_INT, 1 - rank, 3, pair, MPI_INFO_NULL, &request);
    if (!sends) MPI_Precv_init(numbers, 1, 4, MPI_INT, 1 - rank, 3, pair, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    if (sends) MPI_Pready(0, request);
    take_turn();
    if (sends) MPI_Pready_range(1, 1, request);
    for (int arrived = sends || !polls; !arrived;) MPI_Parrived(request, 0, &arrived);
    if (polls && !sends) take_turn();
    finish(&request);
    if (polls && sends) take_turn();
    MPI_Request_free(&request);
}

static MPI_Comm join(MPI_Session session) {
    MPI_Group all;
    MPI_Comm made;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &all);
    MPI_Comm_create_from_group(all, "pair", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &made);
    MPI_Group_free(&all);
    return made;
}

int main(int argc, char **argv) {
    MPI_Session first, second;
    if (argc > 1) {
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &first);
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &second);
        MPI_Session_finalize(&first);
        pair = join(second);
    } else {
        MPI_Request request;
        MPI_Init(&argc, &argv);
        MPI_Comm_idup_with_info(MPI_COMM_WORLD, MPI_INFO_NULL, &pair, &request);
        finish(&request);
    }
    MPI_Comm_rank(pair, &rank);
    file = open(rank ? "one" : "zero", O_WRONLY | O_CREAT | O_DSYNC, 0644);
    exchanges();
    persistent_collectives();
    partitions(false);
    partitions(true);
    MPI_Comm_free(&pair);
    argc > 1 ? MPI_Session_finalize(&second) : MPI_Finalize();
}
