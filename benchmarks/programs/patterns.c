/* Other ways of keeping in step, one for each variant. Every rank writes a file of its own. */
#include "workload.h"

/* Each block passes through all ranks, and a rank can hand it on only when the next one is ready. */
static void pipeline(int file, int step) {
    if (job.rank > 0) MPI_Recv(NULL, 0, MPI_BYTE, job.rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    compute(1);
    write_block(file, step);
    if (job.rank + 1 < job.ranks) MPI_Ssend(NULL, 0, MPI_BYTE, job.rank + 1, 0, MPI_COMM_WORLD);
}

/* Rank 0 hears from the others in any order, writes, and lets them go on. */
static void funnel(int file, int step) {
    for (int other = 1; job.rank == 0 && other < job.ranks; other++)
        MPI_Recv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    compute(1);
    write_block(file, step);
    if (job.rank > 0) MPI_Send(NULL, 0, MPI_BYTE, 0, job.rank, MPI_COMM_WORLD);
    MPI_Bcast(&step, 1, MPI_INT, 0, MPI_COMM_WORLD);
}

/* In each half of the ranks they take turns, and a reduction overlaps the computation. */
static void halves(int file, int step) {
    static MPI_Comm half;
    int seat, seats;
    if (step == 0) MPI_Comm_split(MPI_COMM_WORLD, job.rank % 2, 0, &half);
    MPI_Comm_rank(half, &seat);
    MPI_Comm_size(half, &seats);
    for (int turn = 0; turn < seats; turn++) {
        MPI_Request reduction;
        if (turn == seat) write_block(file, step);
        MPI_Iallreduce(MPI_IN_PLACE, &step, 1, MPI_INT, MPI_MAX, half, &reduction);
        compute(1);
        MPI_Wait(&reduction, MPI_STATUS_IGNORE);
    }
}

int main(int argc, char **argv) {
    begin(argc, argv);
    void (*pattern)(int, int) = is_variant("pipeline") ? pipeline : is_variant("funnel") ? funnel : halves;
    int file = open_file("part", job.rank, O_WRONLY | O_CREAT | O_TRUNC);
    for (int step = 0; step < job.steps; step++) pattern(file, step);
    close(file);
    return MPI_Finalize();
}
