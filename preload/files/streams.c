/* stdio. glibc's streams reach the kernel without passing the exported `write`, but through a table of
 * functions. Hooks in that table see just what strace sees, and cost nothing for each fwrite or fprintf. */
#include "files.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <sys/mman.h>
#include <sys/stat.h>

static bool table_is_hooked;
/* The descriptor is not yet known as the stream's. */
static THREAD_LOCAL bool opening;

static ssize_t (*real_read)(FILE *, void *, ssize_t);
static ssize_t (*real_write)(FILE *, const void *, ssize_t);
static off_t (*real_seek)(FILE *, off_t, int);
static int (*real_close)(FILE *);
static int (*real_stat)(FILE *, struct stat *);

static ssize_t stream_read(FILE *stream, void *data, ssize_t length) {
    struct call call = on_transfer(stream->_fileno);
    ssize_t result = real_read(stream, data, length);
    note_transfer(&call, Kind_Read, -1, (size_t)length, result, Style_Stream);
    return result;
}

static ssize_t stream_write(FILE *stream, const void *data, ssize_t length) {
    note_buffer(data, (size_t)length, false);
    struct call call = on_transfer(stream->_fileno);
    ssize_t result = real_write(stream, data, length);
    note_transfer(&call, Kind_Write, -1, (size_t)length, length && !result ? -1 : result, Style_Stream);
    return result;
}

static off_t stream_seek(FILE *stream, off_t offset, int whence) {
    if (opening) return real_seek(stream, offset, whence);
    TRACE(on_descriptor(stream->_fileno), real_seek(stream, offset, whence), Seek, .offset = offset,
          .whence = whence);
}

static int stream_close(FILE *stream) { TRACE(on_closing(stream->_fileno), real_close(stream), Close); }

/* A stream asks for the block size before its first transfer. A network file system may ask its server. */
static int stream_stat(FILE *stream, struct stat *file) {
    if (opening) return real_stat(stream, file);
    struct call call = on_descriptor(stream->_fileno);
    int result = real_stat(stream, file);
    if (result == 0) note_stat(&call, file->st_mode, file->st_size);
    return result;
}

/* struct _IO_jump_t has had this layout since glibc 2.1. */
enum { READ_SLOT = 14, SLOTS = 5 };
static const char *const SLOT_NAMES[SLOTS] = {"_IO_file_read", "_IO_file_write", "_IO_file_seek",
                                              "_IO_file_close", "_IO_file_stat"};

static int is_read_only(struct dl_phdr_info *library, size_t size, void *page) {
    (void)size;
    for (const ElfW(Phdr) *part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum;
         part++) {
        uintptr_t start = library->dlpi_addr + part->p_vaddr,
                  end = (uintptr_t)page + (uintptr_t)getpagesize();
        if (part->p_type == PT_GNU_RELRO && start < end && end <= start + part->p_memsz) return true;
    }
    return false;
}

static bool replace(void **slot, void *hook) {
    void *page = (void *)((uintptr_t)slot & -(uintptr_t)getpagesize());
    if (KERNEL(mprotect, page, 1, PROT_READ | PROT_WRITE)) return false;
    *slot = hook;
    if (dl_iterate_phdr(is_read_only, page)) KERNEL(mprotect, page, 1, PROT_READ);
    return true;
}

/* Touches nothing unless every slot holds the function that it should. */
void hook_streams(void) {
    void **tables[] = {dlsym(RTLD_NEXT, "_IO_file_jumps"), dlsym(RTLD_NEXT, "_IO_wfile_jumps")};
    void *hooks[SLOTS] = {stream_read, stream_write, stream_seek, stream_close, stream_stat}, *real[SLOTS];
    bool sound = tables[0] && tables[1];
    for (int slot = 0; slot < SLOTS && sound; slot++) {
        real[slot] = dlsym(RTLD_NEXT, SLOT_NAMES[slot]);
        sound = tables[0][READ_SLOT + slot] == real[slot] && tables[1][READ_SLOT + slot] == real[slot];
    }
    if (sound)
        real_read = real[0], real_write = real[1], real_seek = real[2], real_close = real[3],
        real_stat = real[4];
    for (int slot = 0; slot < SLOTS && sound; slot++)
        sound = replace(tables[0] + READ_SLOT + slot, hooks[slot]) &&
                replace(tables[1] + READ_SLOT + slot, hooks[slot]);
    table_is_hooked = sound;
    if (!sound) note_unseen("streams_estimated");
}

/* The streams of popen have a table of their own, which is not exported. Its address follows each FILE. */
void hook_pipe_stream(void *stream) {
    static bool is_done;
    if (!table_is_hooked || __atomic_exchange_n(&is_done, true, __ATOMIC_RELAXED)) return;
    void **slots = *(void ***)((FILE *)stream + 1) + READ_SLOT;
    if (slots[0] == real_read) replace(slots, stream_read);
    if (slots[1] == real_write) replace(slots + 1, stream_write);
}

static int flags_of(const char *mode) {
    size_t letters = strcspn(mode, ",");
    int access = memchr(mode, '+', letters) ? O_RDWR : *mode == 'r' ? O_RDONLY : O_WRONLY;
    int creation = *mode == 'w' ? O_CREAT | O_TRUNC : *mode == 'a' ? O_CREAT | O_APPEND : 0;
    return access | creation | (memchr(mode, 'x', letters) ? O_EXCL : 0);
}

#define OPENING(path, real_call, mode)                                                                       \
    struct call call = on_path(AT_FDCWD, path);                                                              \
    opening = true;                                                                                          \
    FILE *opened = real_call;                                                                                \
    opening = false;                                                                                         \
    note_opened(&call, opened ? opened->_fileno : -1, flags_of(mode), 0666);                                 \
    return opened

#define OPEN(name)                                                                                           \
    HOOK(FILE *, name, const char *path, const char *mode) { OPENING(path, REAL(name)(path, mode), mode); }
WITH_64(OPEN, fopen)

#define TEMPORARY(name)                                                                                      \
    HOOK(FILE *, name, void) { OPENING(P_tmpdir, REAL(name)(), "w+"); }
WITH_64(TEMPORARY, tmpfile)

/* freopen flushes, and then puts the new file behind the old descriptor. */
static void before_reopening(FILE *stream) {
    int saved = errno;
    if (tracing() && __fpending(stream)) fflush(stream);
    errno = saved;
    forget_descriptors((unsigned)stream->_fileno, (unsigned)stream->_fileno);
}

#define REOPEN(name)                                                                                         \
    HOOK(FILE *, name, const char *path, const char *mode, FILE *stream) {                                   \
        before_reopening(stream);                                                                            \
        OPENING(path, REAL(name)(path, mode, stream), mode);                                                 \
    }
WITH_64(REOPEN, freopen)

/* Without the table, a stream counts as one transfer from its start to where it is closed. */
HOOK(int, fclose, FILE *stream) {
    __auto_type real = REAL(fclose);
    if (table_is_hooked) return real(stream);
    struct call call = on_closing(stream->_fileno);
    if (call.start) {
        int64_t length = KERNEL(lseek, call.descriptor, 0, SEEK_CUR) + (int64_t)__fpending(stream);
        note_transfer(&call, __fwriting(stream) ? Kind_Write : Kind_Read, 0, (size_t)length, length,
                      Style_Stream);
    }
    int result = real(stream);
    NOTE(call, Close, outcome(result));
    return result;
}
