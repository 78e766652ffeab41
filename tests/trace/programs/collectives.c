/* Collectives on communicators of every origin, and MPI-IO. */
#include "common.h"
#include <mpi.h>

int main(int argc, char **argv) {
    int rank, sum;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm half, twin, between;
    MPI_Request request;
    for (int round = 0; round < 2; round++) { /* The second round gets the same handles. */
        MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
        MPI_Bcast(&sum, 1, MPI_INT, 1, half);
        MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &between);
        MPI_Barrier(between);
        MPI_Comm_free(&between);
        MPI_Comm_free(&half);
    }
    MPI_Comm_idup(MPI_COMM_WORLD, &twin, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Ireduce(&rank, &sum, 1, MPI_INT, MPI_SUM, 2, twin, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Scan(&rank, &sum, 1, MPI_INT, MPI_SUM, twin);

    MPI_File file;
    MPI_File_open(twin, "shared", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, rank * 1000, data, 1000, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_iwrite_at(file, 4000 + rank * 100, data, 100, MPI_BYTE, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    MPI_Finalize();
}
