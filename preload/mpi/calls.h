/* MPI without mpi.h. Every argument of every function that we hook travels as one word, so one signature
 * serves them all, in both binary interfaces. Fortran's bindings call the C functions. */
#pragma once

#include "../preload.h"

#pragma GCC visibility push(hidden)

typedef uintptr_t word;

struct abi {
    bool known, is_open_mpi;
#define ABI_HANDLE(name, symbol, number) word name;
#define ABI_INT(name, open_mpi, mpich) int name;
#define ABI_SIZE(type, open_mpi, mpich) size_t size_of_##type;
#define ABI_STATUS_FIELD(name, open_mpi, mpich) size_t name;
#include "../../crates/mpi/abi.def"
#undef ABI_HANDLE
#undef ABI_INT
#undef ABI_SIZE
#undef ABI_STATUS_FIELD
};
extern struct abi abi;

/* Room for the MPI_Status of either. */
struct status {
    int64_t room[4];
};

enum { MOST_ARGUMENTS = 12 };
#define WORDS word, word, word, word, word, word, word, word, word, word, word, word
typedef int mpi_function(WORDS);

struct mpi_call {
    mpi_function *real;
    word argument[MOST_ARGUMENTS];
    int64_t start, end;
};

/* Members are numbered as in the communicator. In an intercommunicator, peers are the remote group. */
struct communicator {
    int64_t id, collectives;
    int member, size, peers, references;
    bool is_inter;
    int world_rank_of_peer[];
};

/* A request that has begun, or a persistent one that may. */
struct request {
    enum { SENDING, RECEIVING, COLLECTIVE } kind;
    bool persistent, active, synchronous, cancelled;
    struct communicator *communicator;
    int peer, tag;
    int64_t serial;
    /* Of MPI_Isendrecv, which is kept as its receive. */
    bool is_exchange;
    int64_t serial_of_send;
    struct Collective collective;
};

/* library.c */
bool identify_library(void);
int run(struct mpi_call *call);
int run_muted(struct mpi_call *call);
/* Calls the library for our own purposes. */
#define PMPI(name, ...)                                                                                      \
    ({                                                                                                       \
        static struct hidden function = {"PMPI_" #name, NULL};                                               \
        self.inside_mpi++;                                                                                   \
        int failed = ((int (*)(word, ...))address_of(&function))(__VA_ARGS__);                               \
        self.inside_mpi--;                                                                                   \
        failed;                                                                                              \
    })

/* objects.c. MPICH's handles of different types never clash, and nor do addresses. */
void remember(word handle, void *object);
void *recall(word handle);
void *forget(word handle);
/* How often it was called with this hash before. */
uint64_t times_seen(uint64_t hash);

/* world.c. A program starts MPI by MPI_Init, by sessions, or by both. */
extern int world_rank;
extern uint64_t world_id;
/* The caller frees it. Zero if MPI is not running. */
word group_of_world(void);

/* communicators.c */
uint64_t mix(uint64_t hash, uint64_t value);
struct communicator *communicator_of(word handle);
int in_world(const struct communicator *communicator, int peer);
void derive(word handle, const struct communicator *model);
struct communicator *hold(struct communicator *communicator);
void release(struct communicator *communicator);

/* collectives.c */
struct Collective next_collective(struct communicator *communicator, int flow, int root);
void note_collective(struct Collective part, int phase, int64_t start, int64_t end);
void note_whole(const struct mpi_call *call, struct communicator *communicator, int flow, int root);

/* requests.c */
enum manner { BLOCKING, IMMEDIATE, PERSISTENT };
void remember_request(word place, struct request request);

/* messages.c */
void begin_message(struct request *request, int64_t start, int64_t end, bool blocking);
void note_received(const struct request *request, const void *status, int64_t start, int64_t end,
                   bool only_probed);

#pragma GCC visibility pop

/* An int's upper half is rubbish, and MPICH's handles are ints. */
static inline int int_at(const struct mpi_call *call, int index) { return (int)call->argument[index]; }

static inline word handle_at(const struct mpi_call *call, int index) {
    return abi.is_open_mpi ? call->argument[index] : (uint32_t)call->argument[index];
}

static inline word handle_in(word array, int index) {
    return abi.is_open_mpi ? ((word *)array)[index] : ((uint32_t *)array)[index];
}

static inline int status_field(const void *status, size_t offset) {
    return *(const int *)((const char *)status + offset);
}

/* We need the status even where the program does not. */
static inline const void *want_status(struct mpi_call *call, int index, void *spare) {
    if (call->argument[index] == (word)abi.MPI_STATUS_IGNORE) call->argument[index] = (word)spare;
    return (const void *)call->argument[index];
}

/* `body` is an expression that runs `call` and gives its result. A call inside another is the library's own,
 * or that of a second tool, which is why PMPI_ names are hooked too. */
#define MPI_SYMBOL(symbol, handler)                                                                          \
    LATE_HOOK(int, symbol, word a, word b, word c, word d, word e, word f, word g, word h, word i, word j,   \
              word k, word l) {                                                                              \
        struct mpi_call call = {REAL(symbol), {a, b, c, d, e, f, g, h, i, j, k, l}, 0, 0};                   \
        if (!self.inside_mpi && tracing() && identify_library()) return handler(&call);                      \
        return call.real(a, b, c, d, e, f, g, h, i, j, k, l);                                                \
    }

#define MPI_HOOK(name, body)                                                                                 \
    static int on_##name(struct mpi_call *call) { return body; }                                             \
    MPI_SYMBOL(MPI_##name, on_##name)                                                                        \
    MPI_SYMBOL(PMPI_##name, on_##name)

/* MPI 4 added a form with large counts, whose arguments are in the same places. */
#define MPI_COUNTED_HOOK(name, body)                                                                         \
    MPI_HOOK(name, body)                                                                                     \
    MPI_SYMBOL(MPI_##name##_c, on_##name)                                                                    \
    MPI_SYMBOL(PMPI_##name##_c, on_##name)
