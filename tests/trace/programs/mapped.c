/* Uses a file of 8 MiB through a mapping. */
#include "common.h"
#include <sys/mman.h>

enum { MIB = 1 << 20, SIZE = 8 * MIB };
static char *bytes;

static void *pass(void *half) {
    for (long at = 0; at < SIZE / 2; at += 64) (void)((volatile char *)bytes)[(long)half * SIZE / 2 + at];
    return NULL;
}

int main(int argc, char **argv) {
    assert(argc == 2);
    const char *way = argv[1];
    int is_new = !strcmp(way, "write"), writes = is_new || !strcmp(way, "update");
    int file = is_new ? create("output") : open("input", O_RDWR);
    if (is_new) assert(!ftruncate(file, SIZE));
    int flags = MAP_SHARED | (strcmp(way, "populate") ? 0 : MAP_POPULATE);
    bytes = mmap(NULL, SIZE, PROT_READ | (writes ? PROT_WRITE : 0), flags, file, 0);
    assert(bytes != MAP_FAILED);
    close(file);
    if (writes) {
        if (!is_new) pass(0), pass((void *)1), madvise(bytes, SIZE, MADV_NORMAL);
        memset(bytes, 1, SIZE);
        assert(!msync(bytes, SIZE, MS_SYNC));
    } else if (!strcmp(way, "scatter")) {
        madvise(bytes, SIZE, MADV_RANDOM);
        for (const char *digit = "5172"; *digit; digit++) {
            (void)((volatile char *)bytes)[(*digit - '0') * MIB];
            madvise(bytes, SIZE, MADV_RANDOM); /* A scan knows the order from one such call to the next. */
        }
    } else if (!strcmp(way, "backwards")) {
        for (long at = SIZE - 1; at >= 0; at -= 64) (void)((volatile char *)bytes)[at];
    } else if (!strcmp(way, "thread")) {
        pthread_t thread;
        pthread_create(&thread, NULL, pass, (void *)1);
        pthread_join(thread, NULL);
        pass(0);
    } else if (!strcmp(way, "fork")) {
        pid_t child = fork();
        if (!child) pass((void *)1), _exit(0);
        await(child);
        pass(0);
    } else if (!strcmp(way, "copy")) {
        assert(write(create("output"), bytes, SIZE) == SIZE);
    }
}
