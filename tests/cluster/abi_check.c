/* Prints each entry of the ABI table that differs from this mpi.h, and then the number of entries. */
#include <mpi.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef OPEN_MPI
#define OURS(open_mpi, mpich) (open_mpi)
#define OUR_HANDLE(symbol, number) (&symbol)
#else
#define OURS(open_mpi, mpich) (mpich)
#define OUR_HANDLE(symbol, number) (number)
#endif

#define CHECK(name, real, ours)                                                                              \
    entries++;                                                                                               \
    if ((intptr_t)(real) != (intptr_t)(ours)) printf("%s is %ld\n", name, (long)(intptr_t)(real));

#define ABI_HANDLE(name, symbol, number) CHECK(#name, name, OUR_HANDLE(symbol, number))
#define ABI_INT(name, open_mpi, mpich) CHECK(#name, name, OURS(open_mpi, mpich))
#define ABI_SIZE(type, open_mpi, mpich) CHECK(#type, sizeof(type), OURS(open_mpi, mpich))
#define ABI_STATUS_FIELD(name, open_mpi, mpich)                                                              \
    CHECK(#name, offsetof(MPI_Status, name), OURS(open_mpi, mpich))

int main(void) {
    int entries = 0;
#include "../../crates/mpi/abi.def"
    printf("%d entries\n", entries);
}
