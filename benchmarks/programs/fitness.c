/* The ranks read their own parts of the file input.0, one after another. */
#include "workload.h"

int main(int argc, char **argv) {
    begin(argc, argv);
    if (job.rank > 0) MPI_Recv(NULL, 0, MPI_BYTE, job.rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    int file = open_file("input", 0, O_RDONLY);
    for (int step = 0; step < job.steps; step++) read_block(file, job.rank * job.steps + step);
    close(file);
    if (job.rank + 1 < job.ranks) MPI_Send(NULL, 0, MPI_BYTE, job.rank + 1, 0, MPI_COMM_WORLD);
    return MPI_Finalize();
}
