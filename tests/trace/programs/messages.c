/* Every way to send and receive, each with a tag of its own, between neighbours in a ring. */
#include "common.h"
#include <mpi.h>

#pragma GCC diagnostic ignored "-Wstringop-overflow" /* MPICH's MPI_STATUSES_IGNORE */

int main(int argc, char **argv) {
    int rank, ranks, done, index, indices[2];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    /* Backwards, so that its ranks are not the world's. */
    MPI_Comm ring;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &ring);
    MPI_Comm_rank(ring, &rank);
    MPI_Comm_size(ring, &ranks);
    int next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks;
    MPI_Request pair[2];
    MPI_Status status;

#define POST(send, tag)                                                                                      \
    MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, ring, &pair[0]);                                \
    send(NULL, 0, MPI_INT, next, tag, ring, &pair[1])

    POST(MPI_Issend, 1);
    MPI_Waitall(2, pair, MPI_STATUSES_IGNORE);
    POST(MPI_Isend, 2);
    do MPI_Waitany(2, pair, &index, MPI_STATUS_IGNORE);
    while (index != MPI_UNDEFINED);
    POST(MPI_Isend, 3);
    do MPI_Testsome(2, pair, &done, indices, MPI_STATUSES_IGNORE);
    while (done != MPI_UNDEFINED);

    MPI_Sendrecv(NULL, 0, MPI_INT, next, 4, NULL, 0, MPI_INT, MPI_ANY_SOURCE, 4, ring, &status);
    assert(status.MPI_SOURCE == previous);

    MPI_Recv_init(NULL, 0, MPI_INT, previous, 5, ring, &pair[0]);
    MPI_Send_init(NULL, 0, MPI_INT, next, 5, ring, &pair[1]);
    for (int i = 0; i < 2; i++) MPI_Startall(2, pair), MPI_Waitall(2, pair, MPI_STATUSES_IGNORE);
    MPI_Request_free(&pair[0]), MPI_Request_free(&pair[1]);

    MPI_Message message;
    MPI_Send(NULL, 0, MPI_INT, next, 6, ring);
    MPI_Probe(MPI_ANY_SOURCE, 6, ring, MPI_STATUS_IGNORE);
    MPI_Mprobe(MPI_ANY_SOURCE, 6, ring, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(NULL, 0, MPI_INT, &message, MPI_STATUS_IGNORE);

    /* These are not messages. */
    MPI_Sendrecv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, NULL, 0, MPI_INT, MPI_PROC_NULL, 0, ring, &status);
    MPI_Irecv(NULL, 0, MPI_INT, previous, 99, ring, &pair[0]);
    MPI_Cancel(&pair[0]);
    MPI_Wait(&pair[0], MPI_STATUS_IGNORE);

    /* Rank 0 polls while the last rank sleeps. */
    MPI_Barrier(ring);
    if (rank == ranks - 1) usleep(300000), MPI_Send(NULL, 0, MPI_INT, 0, 7, ring);
    if (rank == 0) MPI_Irecv(NULL, 0, MPI_INT, previous, 7, ring, &pair[0]);
    for (done = rank; !done; usleep(1000)) MPI_Test(&pair[0], &done, MPI_STATUS_IGNORE);
    MPI_Finalize();
}
