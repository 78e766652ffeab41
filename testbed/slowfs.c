// slowfs BACKING MOUNT CONTROL: shows the directory BACKING at MOUNT, with known delays and faults.
//
// slowfs.py documents the settings and writes them to CONTROL. It renames each new file into place, and
// every operation first checks for that, so a change holds from the very next operation.
#define FUSE_USE_VERSION 312
#define _GNU_SOURCE

#include <dirent.h>
#include <errno.h>
#include <fuse.h>
#include <fuse_lowlevel.h>
#include <inttypes.h>
#include <linux/fuse.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "delay_model.h"

#ifndef FOPEN_PARALLEL_DIRECT_WRITES
#define FOPEN_PARALLEL_DIRECT_WRITES (1 << 6) // since Linux 6.2; older kernels ignore it
#endif

struct settings {
    struct service service;
    uint64_t seed;
    double quota_bytes, max_transfer_bytes; // infinite when there is no limit
    int hang, refuse_direct;
    double lookup_us, sync_us;
    int cached, write_back;
    double attribute_cache_s;
};

static int backing;
static const char *control_path;
static struct fuse_session *session;

// The lock guards these three.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static FILE *control;
static struct settings settings;
static struct queue queue;

// Settings, delays and faults

static void load_settings(void) {
    if (control) fclose(control);
    control = fopen(control_path, "r");
    uint64_t old_seed = settings.seed;
    struct service *service = &settings.service;
    int found =
        control ? fscanf(control,
                         "servers=%u latency_us=%lf megabytes_per_s=%lf jitter_us=%lf pareto_alpha=%lf"
                         " seed=%" SCNu64 " quota_bytes=%lf max_transfer_bytes=%lf hang=%d refuse_direct=%d"
                         " lookup_us=%lf sync_us=%lf cached=%d write_back=%d attribute_cache_s=%lf",
                         &service->servers, &service->latency_us, &service->megabytes_per_s,
                         &service->jitter_us, &service->pareto_alpha, &settings.seed, &settings.quota_bytes,
                         &settings.max_transfer_bytes, &settings.hang, &settings.refuse_direct,
                         &settings.lookup_us, &settings.sync_us, &settings.cached, &settings.write_back,
                         &settings.attribute_cache_s)
                : 0;
    if (found != 15 || service->servers < 1 || service->servers > MAX_SERVERS) {
        fprintf(stderr, "slowfs: %s does not hold valid settings\n", control_path);
        _exit(EXIT_FAILURE);
    }
    if (settings.seed != old_seed) queue.random_state = settings.seed;
}

static struct settings current_settings(void) {
    pthread_mutex_lock(&lock);
    struct stat status;
    bool replaced = fstat(fileno(control), &status) != 0 || status.st_nlink == 0;
    if (replaced) load_settings();
    struct settings current = settings;
    pthread_mutex_unlock(&lock);
    return current;
}

static void wait_while_hung(void) {
    while (current_settings().hang && !fuse_session_exited(session)) usleep(10000);
}

static void pause_for(double microseconds) {
    if (microseconds > 0) usleep((useconds_t)microseconds);
}

struct transfer {
    size_t bytes;
    struct timespec end;
};

// Decides how many of the bytes will move, and when the caller will hear of it.
static struct transfer book_transfer(size_t bytes, bool uses_quota) {
    wait_while_hung();
    pthread_mutex_lock(&lock);
    if ((double)bytes > settings.max_transfer_bytes) bytes = (size_t)settings.max_transfer_bytes;
    if (uses_quota) {
        if ((double)bytes > settings.quota_bytes) bytes = (size_t)settings.quota_bytes;
        settings.quota_bytes -= (double)bytes;
    }
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    double end = queue_book(&queue, &settings.service, (double)now.tv_sec + (double)now.tv_nsec / 1e9, bytes);
    pthread_mutex_unlock(&lock);
    time_t seconds = (time_t)end;
    return (struct transfer){bytes, {seconds, (long)((end - (double)seconds) * 1e9)}};
}

// The end is an absolute time, so the backing store's own delay hides inside ours instead of adding to it.
static int finish_transfer(const struct transfer *transfer, int outcome) {
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &transfer->end, NULL) == EINTR) continue;
    return outcome;
}

// Behind a cache, metadata that the kernel cannot answer itself waits for a server too.
static void serve_metadata(void) {
    if (!current_settings().cached) return;
    struct transfer empty = book_transfer(0, false);
    finish_transfer(&empty, 0);
}

// Parallel writes to one file
//
// The kernel serialises writes to a file unless the reply that opened it says otherwise. libfuse 3.14 has no
// field for that, so the flag is added as the reply goes out. Writes that extend a file are serialised
// anyway.

static _Thread_local bool replying_to_open;

static ssize_t send_reply(int device, struct iovec *parts, int count, void *) {
    if (replying_to_open && count == 2) {
        // Replies to both open and create end with this structure.
        struct fuse_open_out *end = (void *)((char *)parts[1].iov_base + parts[1].iov_len);
        end[-1].open_flags |= FOPEN_PARALLEL_DIRECT_WRITES;
    }
    replying_to_open = false;
    return writev(device, parts, count);
}

static ssize_t receive_request(int device, void *buffer, size_t size, void *) {
    return read(device, buffer, size);
}

// Operations

static int or_errno(ssize_t outcome) { return outcome < 0 ? -errno : (int)outcome; }

// These two lead to the backing store, so they are where an operation hangs.
static const char *backing_path(const char *path) {
    wait_while_hung();
    return path[1] ? path + 1 : ".";
}

static const char *served_path(const char *path) {
    serve_metadata();
    return backing_path(path);
}

static int backing_file(const struct fuse_file_info *file) {
    wait_while_hung();
    return (int)file->fh;
}

static int on_read(const char *, char *data, size_t size, off_t offset, struct fuse_file_info *file) {
    struct transfer transfer = book_transfer(size, false);
    return finish_transfer(&transfer, or_errno(pread(backing_file(file), data, transfer.bytes, offset)));
}

static int on_write(const char *, const char *data, size_t size, off_t offset, struct fuse_file_info *file) {
    struct transfer transfer = book_transfer(size, true);
    if (transfer.bytes == 0) return finish_transfer(&transfer, -EDQUOT);
    return finish_transfer(&transfer, or_errno(pwrite(backing_file(file), data, transfer.bytes, offset)));
}

static int on_create(const char *path, mode_t mode, struct fuse_file_info *file) {
    struct settings now = current_settings();
    int flags = file->flags & ~(O_DIRECT | O_SYNC);
    // With write-back, the kernel reads the rest of a page that is written in part, and finds the end itself.
    if (now.write_back) flags = (flags & ~(O_ACCMODE | O_APPEND)) | O_RDWR;
    int descriptor = openat(backing, served_path(path), flags, mode);
    if (descriptor < 0) return -errno;
    // As in Linux's own file systems, the refusal comes after the file has been created.
    if (file->flags & O_DIRECT && now.refuse_direct) {
        close(descriptor);
        return -EINVAL;
    }
    file->fh = (uint64_t)descriptor;
    file->keep_cache = now.cached != 0;
    file->direct_io = replying_to_open = !now.cached;
    return 0;
}

static int on_open(const char *path, struct fuse_file_info *file) { return on_create(path, 0, file); }
static int on_release(const char *, struct fuse_file_info *file) {
    return or_errno(close(backing_file(file)));
}
static int on_unlink(const char *path) { return or_errno(unlinkat(backing, served_path(path), 0)); }
static int on_rmdir(const char *path) { return or_errno(unlinkat(backing, served_path(path), AT_REMOVEDIR)); }
static int on_mkdir(const char *path, mode_t mode) {
    return or_errno(mkdirat(backing, served_path(path), mode));
}
static int on_symlink(const char *target, const char *path) {
    return or_errno(symlinkat(target, backing, served_path(path)));
}
static int on_link(const char *from, const char *to) {
    return or_errno(linkat(backing, served_path(from), backing, backing_path(to), 0));
}

static int on_readlink(const char *path, char *target, size_t size) {
    ssize_t length = readlinkat(backing, served_path(path), target, size - 1);
    if (length < 0) return -errno;
    target[length] = '\0';
    return 0;
}

// Writes have paid their full price already, so closing costs nothing more, and syncing only its own delay.
static int on_flush(const char *, struct fuse_file_info *) {
    wait_while_hung();
    return 0;
}

static int on_fsync(const char *path, int, struct fuse_file_info *file) {
    pause_for(current_settings().sync_us);
    serve_metadata();
    return on_flush(path, file);
}

static int on_getattr(const char *path, struct stat *status, struct fuse_file_info *file) {
    if (file) return or_errno(fstat(backing_file(file), status));
    if (path[1]) pause_for(current_settings().lookup_us);
    return or_errno(fstatat(backing, served_path(path), status, AT_SYMLINK_NOFOLLOW));
}

static int on_statfs(const char *, struct statvfs *status) {
    wait_while_hung();
    return or_errno(fstatvfs(backing, status));
}

static int on_rename(const char *from, const char *to, unsigned flags) {
    return or_errno(renameat2(backing, served_path(from), backing, backing_path(to), flags));
}

static int on_chmod(const char *path, mode_t mode, struct fuse_file_info *) {
    return or_errno(fchmodat(backing, backing_path(path), mode, 0));
}

static int on_chown(const char *path, uid_t user, gid_t group, struct fuse_file_info *) {
    return or_errno(fchownat(backing, backing_path(path), user, group, AT_SYMLINK_NOFOLLOW));
}

static int on_utimens(const char *path, const struct timespec times[2], struct fuse_file_info *file) {
    if (file) return or_errno(futimens(backing_file(file), times));
    return or_errno(utimensat(backing, backing_path(path), times, AT_SYMLINK_NOFOLLOW));
}

static int on_truncate(const char *path, off_t size, struct fuse_file_info *file) {
    if (file) return or_errno(ftruncate(backing_file(file), size));
    int descriptor = openat(backing, backing_path(path), O_WRONLY);
    if (descriptor < 0) return -errno;
    int outcome = or_errno(ftruncate(descriptor, size));
    close(descriptor);
    return outcome;
}

// What a brick of GlusterFS needs besides.

static int on_mknod(const char *path, mode_t mode, dev_t device) {
    return or_errno(mknodat(backing, served_path(path), mode, device));
}

// These calls take no directory, so they rely on the working one.
static int on_getxattr(const char *path, const char *name, char *value, size_t size) {
    return or_errno(lgetxattr(backing_path(path), name, value, size));
}
static int on_setxattr(const char *path, const char *name, const char *value, size_t size, int flags) {
    return or_errno(lsetxattr(backing_path(path), name, value, size, flags));
}
static int on_listxattr(const char *path, char *names, size_t size) {
    return or_errno(llistxattr(backing_path(path), names, size));
}
static int on_removexattr(const char *path, const char *name) {
    return or_errno(lremovexattr(backing_path(path), name));
}

// Only on request, since the kernel then asks for an attribute before every cached write.
static void offer_xattrs(struct fuse_operations *offered) {
    offered->getxattr = on_getxattr;
    offered->setxattr = on_setxattr;
    offered->listxattr = on_listxattr;
    offered->removexattr = on_removexattr;
}

static int on_readdir(const char *path, void *listing, fuse_fill_dir_t add, off_t, struct fuse_file_info *,
                      enum fuse_readdir_flags) {
    struct dirent **entries;
    int count = scandirat(backing, served_path(path), &entries, NULL, NULL);
    if (count < 0) return -errno;
    for (int index = 0; index < count; index++) {
        add(listing, entries[index]->d_name, NULL, 0, 0);
        free(entries[index]);
    }
    free(entries);
    return 0;
}

static void *on_init(struct fuse_conn_info *connection, struct fuse_config *config) {
    // With no cache, the kernel must not answer even for a hung mount.
    config->entry_timeout = config->attr_timeout = settings.cached ? settings.attribute_cache_s : 0;
    config->hard_remove = true; // or open files would linger as .fuse_hidden
    config->use_ino = true;     // or hard links would seem to be different files
    if (settings.write_back) connection->want |= FUSE_CAP_WRITEBACK_CACHE;
    return NULL;
}

static struct fuse_operations operations = {
    .chmod = on_chmod,
    .chown = on_chown,
    .create = on_create,
    .flush = on_flush,
    .fsync = on_fsync,
    .getattr = on_getattr,
    .init = on_init,
    .link = on_link,
    .mkdir = on_mkdir,
    .mknod = on_mknod,
    .open = on_open,
    .read = on_read,
    .readdir = on_readdir,
    .readlink = on_readlink,
    .release = on_release,
    .rename = on_rename,
    .rmdir = on_rmdir,
    .statfs = on_statfs,
    .symlink = on_symlink,
    .truncate = on_truncate,
    .unlink = on_unlink,
    .utimens = on_utimens,
    .write = on_write,
};

static int serve(struct fuse *fuse) {
    session = fuse_get_session(fuse);
    static const struct fuse_custom_io io = {.writev = send_reply, .read = receive_request};
    if (fuse_session_custom_io(session, &io, fuse_session_fd(session)) || fuse_set_signal_handlers(session))
        return EXIT_FAILURE;
    // Each waiting request holds a thread. With too few, requests would queue outside the model.
    struct fuse_loop_config *loop = fuse_loop_cfg_create();
    fuse_loop_cfg_set_max_threads(loop, MAX_SERVERS);
    int outcome = fuse_loop_mt(fuse, loop);
    fuse_loop_cfg_destroy(loop);
    return outcome < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    if (argc == 5 && !strcmp(argv[4], "--xattrs"))
        offer_xattrs(&operations);
    else if (argc != 4) {
        fputs("usage: slowfs BACKING MOUNT CONTROL [--xattrs]\n", stderr);
        return 2;
    }
    backing = open(argv[1], O_DIRECTORY);
    if (backing < 0) {
        perror(argv[1]);
        return EXIT_FAILURE;
    }
    control_path = argv[3];
    load_settings();
    prctl(PR_SET_TIMERSLACK, 1); // by default, a sleep may run 50 µs over

    char *options[] = {argv[0], "-o", "fsname=slowfs,subtype=slowfs"};
    struct fuse_args arguments = FUSE_ARGS_INIT(3, options);
    struct fuse *fuse = fuse_new(&arguments, &operations, sizeof operations, NULL);
    if (!fuse || fuse_mount(fuse, argv[2]) || fchdir(backing)) return EXIT_FAILURE;
    int outcome = serve(fuse);
    fuse_unmount(fuse);
    return outcome;
}
