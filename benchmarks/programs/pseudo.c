/* A checkpoint: the ranks write one file in interleaved blocks, meet, and read it back.
 *
 * The variant "sync" adds a barrier after each write, and "syncdat" also computes after each read.
 */
#include "workload.h"

int main(int argc, char **argv) {
    begin(argc, argv);
    int computes = is_variant("syncdat"), keeps_step = computes || is_variant("sync");
    int file = open_shared("checkpoint", job.steps * job.ranks);
    for (int step = 0; step < job.steps; step++) {
        write_block(file, step * job.ranks + job.rank);
        if (keeps_step) MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    for (int step = 0; step < job.steps; step++) {
        read_block(file, step * job.ranks + job.rank);
        if (computes) compute(1);
    }
    close(file);
    return MPI_Finalize();
}
