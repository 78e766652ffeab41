// Rank 0 prints the host of every rank in its world, so the ranks must really have talked.
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank, size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    char host[64] = "", hosts[size][sizeof host];
    gethostname(host, sizeof host - 1);
    MPI_Gather(host, sizeof host, MPI_CHAR, hosts, sizeof host, MPI_CHAR, 0, MPI_COMM_WORLD);
    if (rank == 0) {
        printf("world of %d:", size);
        for (int other = 0; other < size; other++) printf(" %s", hosts[other]);
        putchar('\n');
    }
    return MPI_Finalize();
}
