/* Three phases, as in an earthquake simulation: build a mesh on disk, gather it, and solve. */
#include "workload.h"

enum { HALO_BYTES = 512, STEPS_PER_OUTPUT = 2 };

/* Regions differ in detail, so the higher ranks have more to do. */
static void build_mesh(void) {
    int tree = open_file("tree", job.rank, O_RDWR | O_CREAT | O_TRUNC);
    int pages = job.steps * (job.ranks + job.rank) / (4 * job.ranks) + 1;
    for (int page = 0; page < pages; page++) {
        write_block(tree, page);
        read_block(tree, page * 7 / 11);
        compute(1);
    }
    close(tree);
    MPI_Allreduce(MPI_IN_PLACE, &pages, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

static void gather_mesh(void) {
    int pieces = job.steps / (2 * job.ranks) + 1, bytes = (int)job.block_bytes;
    if (job.rank == 0) {
        int mesh = open_file("mesh", 0, O_WRONLY | O_CREAT | O_TRUNC);
        for (int piece = 0; piece < pieces * (job.ranks - 1); piece++) {
            MPI_Recv(job.block, bytes, MPI_BYTE, 1 + piece / pieces, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            write_block(mesh, piece);
        }
        close(mesh);
    } else {
        for (int piece = 0; piece < pieces; piece++)
            MPI_Send(job.block, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    }
    MPI_Bcast(&pieces, 1, MPI_INT, 0, MPI_COMM_WORLD);
}

static void exchange_halos(void) {
    static char halos[4][HALO_BYTES];
    int neighbours[] = {(job.rank + 1) % job.ranks, (job.rank + job.ranks - 1) % job.ranks};
    MPI_Request requests[4];
    MPI_Status statuses[4];
    for (int side = 0; side < 2; side++) {
        MPI_Irecv(halos[side], HALO_BYTES, MPI_BYTE, neighbours[side], 1, MPI_COMM_WORLD, &requests[side]);
        MPI_Isend(halos[2 + side], HALO_BYTES, MPI_BYTE, neighbours[side], 1, MPI_COMM_WORLD,
                  &requests[2 + side]);
    }
    MPI_Waitall(4, requests, statuses);
}

static void solve(void) {
    int output = open_file("waves", job.rank, O_WRONLY | O_CREAT | O_TRUNC);
    for (int step = 0; step < job.steps; step++) {
        compute(1);
        exchange_halos();
        if (step % STEPS_PER_OUTPUT == 0) write_block(output, step / STEPS_PER_OUTPUT);
    }
    close(output);
}

int main(int argc, char **argv) {
    begin(argc, argv);
    build_mesh();
    gather_mesh();
    solve();
    return MPI_Finalize();
}
