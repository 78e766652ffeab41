/* What the hooks on files share. Each begins a call, makes the real one, and notes the outcome. */
#pragma once

#include "../preload.h"

#pragma GCC visibility push(hidden)

struct call {
    /* Zero if the call is not to be recorded. */
    int64_t start;
    /* Either a handle... */
    uint32_t handle;
    /* The position may move behind the packer's back, so the kernel must be asked. */
    bool position_unknown;
    /* A pipe, socket or terminal. */
    bool channel;
    /* ...or a path, relative to this descriptor. */
    int descriptor;
    const char *path;
};

/* descriptors.c */
struct call on_transfer(int descriptor);
struct call on_descriptor(int descriptor);
struct call on_closing(int descriptor);
void forget_descriptors(unsigned first, unsigned last);
void enter_channel(int descriptor);
void distrust_position(int descriptor);
/* The first listing of a directory, or transfer of a file. */
bool is_first_use(int descriptor);
void note_opened(const struct call *call, int descriptor, int flags, unsigned mode);
void note_duplicate(const struct call *call, int descriptor);

/* attributes.c */
void note_stat(const struct call *call, mode_t mode, int64_t size);

/* layouts.c */
void note_layout(const struct call *call);

/* paths.c */
struct call on_path(int directory, const char *path);
/* These two give the length, or 0 if the path is unknown. One that fills its room may have been cut. */
size_t path_of_descriptor(int descriptor, char *path, size_t room);
size_t absolute_path(int directory, const char *path, char *absolute, size_t room);

/* What either finds, or null. Only a long path takes PATH_MAX bytes: a signal handler's stack may lack them.
 * One that is longer still is noted as a gap, and comes back empty. */
enum { SHORT_PATH = 256 };
#define PATH_ON_STACK(find, ...)                                                                             \
    ({                                                                                                       \
        char *found = __builtin_alloca(SHORT_PATH);                                                          \
        size_t length = find(__VA_ARGS__, found, SHORT_PATH);                                                \
        if (length == SHORT_PATH - 1)                                                                        \
            found = __builtin_alloca(PATH_MAX), length = find(__VA_ARGS__, found, PATH_MAX);                 \
        if (length == PATH_MAX - 1) note_unseen("long_paths"), *found = 0;                                   \
        length ? found : NULL;                                                                               \
    })
void note_call(const struct call *call, struct record *record);

/* transfers.c. An offset of -1 is the descriptor's position. */
void note_transfer(const struct call *call, enum kind kind, int64_t offset, size_t length, ssize_t result,
                   int style);

/* channels/streams.c */
void note_passed(const struct call *call, enum kind kind, size_t length, ssize_t result);
void note_closing(int descriptor);
void forget_channel(int descriptor);

/* attributes.c. The type and the size as the client last heard them, with no request to a server. */
struct stat;
bool recall_attributes(int descriptor, struct stat *file);

/* Old headers lack these. */
enum { IS_ARM = SYS_io_submit == 2, STATX_NUMBER = IS_ARM ? 291 : 332 };

/* For `syscall`, with its arguments. */
long statx_by_number(long number, const long a[6]);
long copy_by_number(long number, const long a[6]);

#pragma GCC visibility pop

static inline int64_t outcome(int64_t result) { return result < 0 ? -errno : result; }

#define NOTE(call, name, ...)                                                                                \
    do {                                                                                                     \
        if ((call).start) note_call(&(call), &(struct record){FIELDS(name, __VA_ARGS__)});                   \
    } while (0)

/* The whole body of a hook whose real call gives -1 on failure. */
#define TRACE(target, real_call, name, ...)                                                                  \
    struct call call = target;                                                                               \
    __auto_type result = real_call;                                                                          \
    NOTE(call, name, .result = outcome(result), ##__VA_ARGS__);                                              \
    return result
