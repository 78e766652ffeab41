/* POSIX aio. The C library's own threads do the work out of our sight, so we record asking and waiting. */
#include "files.h"

#include <aio.h>
#include <sys/stat.h>

static void note_submitted(const struct aiocb *request, enum kind kind, int64_t start) {
    struct call call = on_descriptor(request->aio_fildes);
    if (!call.start) return;
    int64_t length = (int64_t)request->aio_nbytes, expected = length;
    struct stat file = {0};
    if (kind == Kind_Read && !KERNEL(fstat, call.descriptor, &file) &&
        file.st_size - request->aio_offset < length)
        expected = file.st_size > request->aio_offset ? file.st_size - request->aio_offset : 0;
    struct Write fields = {expected, request->aio_offset, length, Style_Asynchronous};
    log_append(&(struct record){kind, call.handle, start, now(), &fields, sizeof fields, {NULL}});
}

/* By the time that the real call returns, the request may be complete and freed. */
#define SUBMIT(name, kind)                                                                                   \
    HOOK(int, name, struct aiocb *request) {                                                                 \
        struct aiocb copy = *request;                                                                        \
        int64_t start = now();                                                                               \
        int result = REAL(name)(request);                                                                    \
        if (result == 0) note_submitted(&copy, Kind_##kind, start);                                          \
        return result;                                                                                       \
    }
WITH_64(SUBMIT, aio_read, Read)
WITH_64(SUBMIT, aio_write, Write)

#define SUBMIT_LIST(name)                                                                                    \
    HOOK(int, name, int mode, struct aiocb *const requests[], int count, struct sigevent *signal) {          \
        for (int i = 0; i < count; i++) {                                                                    \
            int operation = requests[i] ? requests[i]->aio_lio_opcode : LIO_NOP;                             \
            if (operation != LIO_NOP)                                                                        \
                note_submitted(requests[i], operation == LIO_READ ? Kind_Read : Kind_Write, now());          \
        }                                                                                                    \
        POLL(REAL(name)(mode, requests, count, signal));                                                     \
    }

/* The wait lasts until the program takes the result. */
#define POLL(real_call)                                                                                      \
    int64_t start = now();                                                                                   \
    int result = real_call;                                                                                  \
    poll_failed(start);                                                                                      \
    return result

WITH_64(SUBMIT_LIST, lio_listio)

#define SUSPEND(name)                                                                                        \
    HOOK(int, name, const struct aiocb *const requests[], int count, const struct timespec *timeout) {       \
        POLL(REAL(name)(requests, count, timeout));                                                          \
    }
WITH_64(SUSPEND, aio_suspend)

#define ASK(name)                                                                                            \
    HOOK(int, name, const struct aiocb *request) { POLL(REAL(name)(request)); }
WITH_64(ASK, aio_error)

#define TAKE_RESULT(name)                                                                                    \
    HOOK(ssize_t, name, struct aiocb *request) {                                                             \
        struct call call = on_descriptor(request->aio_fildes);                                               \
        if (call.start) call.start = polling_since(call.start);                                              \
        NOTE(call, Complete, .offset = request->aio_offset);                                                 \
        return REAL(name)(request);                                                                          \
    }
WITH_64(TAKE_RESULT, aio_return)

#define SYNC(name)                                                                                           \
    HOOK(int, name, int operation, struct aiocb *request) {                                                  \
        TRACE(on_descriptor(request->aio_fildes), REAL(name)(operation, request), Sync,                      \
              .data_only = operation == O_DSYNC);                                                            \
    }
WITH_64(SYNC, aio_fsync)
