/* Calls that name their file by a path. */
#include "files.h"

struct call on_path(int directory, const char *path) {
    if (!tracing()) return (struct call){0};
    if (self.status) before_call(directory, path);
    return (struct call){.start = now(), .descriptor = directory, .path = path};
}

size_t path_of_descriptor(int descriptor, char *path, size_t room) {
    char link[64];
    put_number(stpcpy(link, "/proc/self/fd/"), descriptor);
    long length = KERNEL(readlinkat, AT_FDCWD, link, path, room - 1);
    path[length < 0 ? 0 : length] = 0;
    return length >= 0 ? (size_t)length : length == -ENAMETOOLONG ? room - 1 : 0;
}

static size_t path_of_directory(int directory, char *path, size_t room) {
    if (directory != AT_FDCWD) return directory < 0 ? 0 : path_of_descriptor(directory, path, room);
    long with_zero = KERNEL(getcwd, path, room);
    if (with_zero > 0) return (size_t)with_zero - 1;
    *path = 0;
    return with_zero == -ERANGE || with_zero == -ENAMETOOLONG ? room - 1 : 0;
}

size_t absolute_path(int directory, const char *path, char *absolute, size_t room) {
    size_t length = 0;
    if (*path != '/') {
        length = path_of_directory(directory, absolute, room);
        if (!length || length == room - 1) return length;
        absolute[length++] = '/';
    }
    size_t rest = strnlen(path, room - 1 - length);
    *(char *)mempcpy(absolute + length, path, rest) = 0;
    return length + rest;
}

__attribute__((noinline)) static void note_path(const struct call *call, struct record *record) {
    /* The path is read only now that the kernel has had its say on the pointer. */
    int64_t result = *(const int64_t *)record->fields;
    if (result == -EFAULT || result == -EINVAL || result == -ENAMETOOLONG) return;
    record->texts[0] = PATH_ON_STACK(absolute_path, call->descriptor, call->path ? call->path : "");
    record->end = now(); /* Or a replay would take our look for computation. */
    if (record->texts[0] && *record->texts[0]) log_append(record);
    record->texts[0] = NULL;
}

void note_call(const struct call *call, struct record *record) {
    record->start = call->start;
    record->handle = call->handle;
    if (!call->handle) return note_path(call, record);
    record->end = now();
    log_append(record);
}
