/* Which MPI the program has, and calling it. */
#include "calls.h"

#include <dlfcn.h>

struct abi abi;

/* A program that uses one of Open MPI's objects may have its own copy, which is then the one that counts. */
static word object_named(const char *name) {
    void *address = dlsym(RTLD_DEFAULT, name);
    return (word)(address ? address : find_symbol(name));
}

/* MPI 5's standard interface has other constants, whichever library stands behind it. */
static bool has_own_interface(void) {
    Dl_info library;
    void *address = find_symbol("PMPI_Get_library_version");
    return address && dladdr(address, &library) && !strstr(basename(library.dli_fname), "mpi_abi");
}

static bool is_mpich_relative(void) {
    static const char *const RELATIVES[] = {"MPICH", "Intel(R) MPI", "MVAPICH", "ParaStation"};
    static char version[8192];
    int length;
    PMPI(Get_library_version, (word)version, &length);
    for (size_t i = 0; i < COUNT(RELATIVES); i++)
        if (strstr(version, RELATIVES[i])) return true;
    return false;
}

bool identify_library(void) {
    static bool tried;
    if (tried) return abi.known;
    tried = true;
    bool own = has_own_interface();
    abi.is_open_mpi = own && object_named("ompi_mpi_comm_world");
    abi.known = abi.is_open_mpi || (own && is_mpich_relative());
    if (!abi.known && find_symbol("PMPI_Init")) note_unseen("unknown_mpi");
#define ABI_HANDLE(name, symbol, number) abi.name = abi.is_open_mpi ? object_named(#symbol) : number;
#define ABI_INT(name, open_mpi, mpich) abi.name = abi.is_open_mpi ? open_mpi : mpich;
#define ABI_SIZE(type, open_mpi, mpich) abi.size_of_##type = abi.is_open_mpi ? open_mpi : mpich;
#define ABI_STATUS_FIELD ABI_INT
#include "../../crates/mpi/abi.def"
    dlerror();
    return abi.known;
}

int run(struct mpi_call *call) {
    const word *a = call->argument;
    self.inside_mpi++;
    if (self.status) self.status->mpi_crossings++;
    call->start = now();
    int error = call->real(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11]);
    call->end = now();
    if (self.status) self.status->mpi_crossings++;
    self.inside_mpi--;
    return error;
}

/* The files that a library touches to start up, or to connect its ranks, are not the program's. */
int run_muted(struct mpi_call *call) {
    self.muted++;
    int error = run(call);
    self.muted--;
    return error;
}
