/* Asking about files, and changing their modes, owners and times. */
#include "files.h"

#include <sys/stat.h>

static struct call on_path_or_descriptor(int directory, const char *path, int flags) {
    bool unnamed = !path || (flags & AT_EMPTY_PATH && !*path);
    return unnamed && directory != AT_FDCWD ? on_descriptor(directory) : on_path(directory, path);
}

void note_stat(const struct call *call, mode_t mode, int64_t size) {
    NOTE(*call, Stat, .size = size, .directory = S_ISDIR(mode),
         .special = !S_ISDIR(mode) && !S_ISREG(mode) && !S_ISLNK(mode));
}

#define STAT(name, target, arguments, ...) STAT_BY(name, target, REAL(name) arguments, __VA_ARGS__)
/* Before glibc 2.33 there is nothing behind these hooks, but a program that probes for one finds it. */
#define NEW_STAT(name, target, arguments, system_call, ...)                                                  \
    STAT_BY(name, target, REAL_OR(name, arguments, system_call), __VA_ARGS__)
#define STAT_BY(name, target, real_call, ...)                                                                \
    HOOK(int, name, __VA_ARGS__) { TRACE_STAT(target, real_call); }
#define TRACE_STAT(target, real_call)                                                                        \
    struct call call = target;                                                                               \
    int result = real_call;                                                                                  \
    if (result == 0) note_stat(&call, file->st_mode, file->st_size);                                         \
    if (result != 0) NOTE(call, Stat, .result = -errno);                                                     \
    return result
#define BY_PATH on_path(AT_FDCWD, path)
#define BY_DESCRIPTOR on_descriptor(descriptor)
#define BY_EITHER on_path_or_descriptor(directory, path, flags)

WITH_64(NEW_STAT, stat, BY_PATH, (path, file), KERNEL(newfstatat, AT_FDCWD, path, file, 0), const char *path,
        struct stat *file)
WITH_64(NEW_STAT, lstat, BY_PATH, (path, file), KERNEL(newfstatat, AT_FDCWD, path, file, AT_SYMLINK_NOFOLLOW),
        const char *path, struct stat *file)
WITH_64(NEW_STAT, fstat, BY_DESCRIPTOR, (descriptor, file), KERNEL(fstat, descriptor, file), int descriptor,
        struct stat *file)
WITH_64(NEW_STAT, fstatat, BY_EITHER, (directory, path, file, flags),
        KERNEL(newfstatat, directory, path, file, flags), int directory, const char *path, struct stat *file,
        int flags)
/* What those became in programs built before glibc 2.33. */
WITH_64(STAT, __xstat, BY_PATH, (version, path, file), int version, const char *path, struct stat *file)
WITH_64(STAT, __lxstat, BY_PATH, (version, path, file), int version, const char *path, struct stat *file)
WITH_64(STAT, __fxstat, BY_DESCRIPTOR, (version, descriptor, file), int version, int descriptor,
        struct stat *file)
WITH_64(STAT, __fxstatat, BY_EITHER, (version, directory, path, file, flags), int version, int directory,
        const char *path, struct stat *file, int flags)

/* The start of struct statx, which old headers lack. */
struct extended {
    uint32_t mask, block_size;
    uint64_t attributes;
    uint32_t links, user, group;
    uint16_t st_mode;
    int64_t inode, st_size;
};
STAT(statx, BY_EITHER, (directory, path, flags, mask, file), int directory, const char *path, int flags,
     unsigned mask, struct extended *file)

bool recall_attributes(int descriptor, struct stat *file) {
    enum { DONT_SYNC = 0x4000, TYPE_AND_SIZE = 0x201 };
    union {
        struct extended start;
        char whole[256];
    } known = {0};
    if (KERNEL_PADDED(STATX_NUMBER, descriptor, "", AT_EMPTY_PATH | DONT_SYNC, TYPE_AND_SIZE, &known, 0, 0))
        return false;
    file->st_mode = known.start.st_mode;
    file->st_size = known.start.st_size;
    return (known.start.mask & TYPE_AND_SIZE) == TYPE_AND_SIZE;
}

long statx_by_number(long number, const long a[6]) {
    struct extended *file = (struct extended *)a[4];
    TRACE_STAT(on_path_or_descriptor((int)a[0], (const char *)a[1], (int)a[2]),
               (int)with_errno(system_call(number, a)));
}

#define PLAIN(name, kind, target, arguments, ...)                                                            \
    HOOK(int, name, __VA_ARGS__) { TRACE(target, REAL(name) arguments, kind); }

WITH_64(PLAIN, statfs, StatFileSystem, BY_PATH, (path, out), const char *path, void *out)
WITH_64(PLAIN, statvfs, StatFileSystem, BY_PATH, (path, out), const char *path, void *out)
WITH_64(PLAIN, fstatfs, StatFileSystem, BY_DESCRIPTOR, (descriptor, out), int descriptor, void *out)
WITH_64(PLAIN, fstatvfs, StatFileSystem, BY_DESCRIPTOR, (descriptor, out), int descriptor, void *out)

PLAIN(chmod, SetAttributes, BY_PATH, (path, mode), const char *path, mode_t mode)
PLAIN(fchmod, SetAttributes, BY_DESCRIPTOR, (descriptor, mode), int descriptor, mode_t mode)
PLAIN(fchmodat, SetAttributes, BY_EITHER, (directory, path, mode, flags), int directory, const char *path,
      mode_t mode, int flags)
PLAIN(chown, SetOwner, BY_PATH, (path, user, group), const char *path, uid_t user, gid_t group)
PLAIN(lchown, SetOwner, BY_PATH, (path, user, group), const char *path, uid_t user, gid_t group)
PLAIN(fchown, SetOwner, BY_DESCRIPTOR, (descriptor, user, group), int descriptor, uid_t user, gid_t group)
PLAIN(fchownat, SetOwner, BY_EITHER, (directory, path, user, group, flags), int directory, const char *path,
      uid_t user, gid_t group, int flags)
PLAIN(utime, SetAttributes, BY_PATH, (path, times), const char *path, const void *times)
PLAIN(utimes, SetAttributes, BY_PATH, (path, times), const char *path, const void *times)
PLAIN(futimens, SetAttributes, BY_DESCRIPTOR, (descriptor, times), int descriptor, const void *times)
PLAIN(utimensat, SetAttributes, BY_EITHER, (directory, path, times, flags), int directory, const char *path,
      const void *times, int flags)

HOOK(int, access, const char *path, int mode) {
    TRACE(BY_PATH, REAL_OR(access, (path, mode), KERNEL(faccessat, AT_FDCWD, path, mode)), Access,
          .mode = mode);
}

HOOK(int, euidaccess, const char *path, int mode) {
    TRACE(BY_PATH, REAL(euidaccess)(path, mode), Access, .mode = mode);
}

HOOK(int, eaccess, const char *path, int mode) {
    TRACE(BY_PATH, REAL(eaccess)(path, mode), Access, .mode = mode);
}

HOOK(int, faccessat, int directory, const char *path, int mode, int flags) {
    TRACE(BY_EITHER, REAL(faccessat)(directory, path, mode, flags), Access, .mode = mode);
}
